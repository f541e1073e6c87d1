"""The HTTP API, over a real socket."""

import csv
import io
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from builders import EXTRA, SCRIPT, TOKEN, lesson, write_facts
from test_perception import transcript

from lessonlens.schema.lessons import Lesson, LessonHeader

HELP = "help_request | by students | who"
SMALL = {"id": "small"}


@pytest.fixture
def client(lens, serve):
    with httpx.Client(base_url=serve(lens), headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60) as client:
        yield client


def run(client, program, lesson="small"):
    return client.post("/api/run", json={"program": program, "lesson": lesson}).raise_for_status().json()


def patch(client, path, lesson="small", **body):
    client.patch(f"/api/lesson{path}", params={"id": lesson}, json=body).raise_for_status()


def uploaded(client, name, content, **details):
    number = client.post("/api/imports", params={"name": name, **details}, content=content).json()["id"]
    while (job := client.get("/api/imports").json()[number - 1])["status"] in ("waiting", "running"):
        time.sleep(0.05)
    return job


def test_every_page_and_call_needs_the_token(client):
    paths = [*client.get("/openapi.json").json()["paths"], "/", "/lesson", "/docs", "/openapi.json", "/static/main.js"]
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Cookie": f"lessonlens-{client.base_url.port}={TOKEN}"}):
        with httpx.Client(base_url=client.base_url, headers=headers) as stranger:
            assert {stranger.request(how, path).status_code for path in paths for how in ("GET", "POST")} == {401}
    with httpx.Client(base_url=client.base_url, follow_redirects=True) as browser:
        reply = browser.get("/lesson", params={"id": "small", "token": TOKEN})
        assert (reply.status_code, reply.url.query) == (200, b"id=small")


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "school.example"},
        {"Host": "127.0.0.1.school.example"},
        {"Origin": "https://school.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_foreign_hosts_and_origins_are_refused(client, headers):
    assert client.delete("/api/lesson", params=SMALL, headers=headers).status_code == 403
    assert len(client.get("/api/lessons").json()) == 1


def test_bad_and_oversized_requests_get_a_message(client):
    for body, status, words in [
        ({"question": "x" * 1001}, 422, "at most 1000"),
        ({"question": "x" * 2**19}, 413, "256 KB"),
        ({"question": " "}, 400, "1 to 1000"),
        ({"question": "Who?", "lesson": "smal"}, 400, "did you mean"),
    ]:
        reply = client.post("/api/ask", json=body)
        assert reply.status_code == status and words in reply.json()["detail"]
    unannounced = client.post(
        "/api/ask", content=iter([b" " * 2**17] * 3), headers={"Content-Type": "application/json"}
    )
    assert unannounced.status_code == 413


def test_an_uploads_name_is_never_a_path(client, tmp_path):
    job = uploaded(client, f"../../{tmp_path}/..\\out.txt", b"T: Hello.\nAl: Hi.")
    assert (job["status"], job["lesson"]) == ("imported", "out") and not list(tmp_path.glob("out*"))
    assert uploaded(client, "out.txt", b"T: Another.\nAl: Hi.")["lesson"] == "out-2"
    assert uploaded(client, "bad.vtt", b"WEBVTT")["messages"][0].startswith("bad.vtt, line 1")


def test_corrections_change_answers_and_survive_a_reimport(client, lens, tmp_path):
    patch(client, "/fact", fact=run(client, HELP)["evidence"][0]["fact"], holds=False)
    patch(client, "/turn", turn=2, acts={"help_request": True})
    assert run(client, HELP)["value"] == ["Odile", "Renée"]
    earlier = [("Kwame", 0, 0, "Here."), *SCRIPT]
    lens.import_files(write_facts(tmp_path, lesson(earlier, EXTRA)), replace=True)
    assert [(e["speaker"], e["turn"]) for e in run(client, HELP)["evidence"]] == [("Odile", 3), ("Renée", 9)]
    client.delete("/api/lesson/marks", params=SMALL)
    patch(client, "/turn", turn=5, speaker="Kwame")
    assert run(client, HELP)["value"] == ["Kwame", "Renée"]


def test_a_turn_given_to_another_speaker_is_perceived_afresh_and_stays_so(client, lens, tmp_path):
    lens.import_files(transcript(tmp_path))
    patch(client, "/turn", "talk", turn=6, speaker="Oli")
    patch(client, "/people", "talk", names={"Oli": "Oliver"})
    lens.import_files(transcript(tmp_path), replace=True)
    assert run(client, "praise | recipient | who", "talk")["value"] == ["Oliver"]


def test_an_absent_student_is_never_silent(client):
    silent = "turn | by students | who_not"
    assert run(client, silent)["value"] == ["Kwame"]
    client.put("/api/lesson/roster", params={**SMALL, "name": "a.txt"}, content=b"Kwame\nYara\n").raise_for_status()
    patch(client, "/people", absent=["Yara"])
    assert run(client, silent)["value"] == ["Kwame"]
    assert "can't be absent" in client.patch("/api/lesson/people", params=SMALL, json={"absent": ["Will"]}).text


def test_opting_out_hides_a_student_in_every_lesson_of_the_class_and_can_be_undone(client, lens, tmp_path):
    share = "turn | of_which | by students | share words"
    before = run(client, share)["value"]
    lens.import_files(write_facts(tmp_path, lesson(SCRIPT, lesson="old")), class_name="4B")
    patch(client, "", **{"class": "4B"})
    client.post("/api/chat", params={"class": "4B"}, json={"question": "Help?", "program": "help_request"})
    patch(client, "/people", opted_out={"Will": True})
    lens.import_files(write_facts(tmp_path, lesson(SCRIPT, lesson="new")), class_name="4B")
    for name in ("small", "old", "new"):
        for path in ("/lesson", "/report", "/people", "/api/lesson/facts"):
            assert "entiendo" not in client.get(path, params={"id": name}).raise_for_status().text
    assert "entiendo" not in client.get("/ask", params={"class": "4B"}).raise_for_status().text
    assert (run(client, share)["value"], run(client, "turn | by students | who_not")["value"]) == (before, ["Kwame"])
    patch(client, "/people", opted_out={"Will": False})
    assert run(client, HELP, "new")["value"] == ["Renée", "Will"]


def test_an_opt_out_follows_the_child_and_no_other(client):
    def shown(name):
        return "secret" in client.get("/api/lesson/facts", params={"id": name}).text

    def add(name, label):
        uploaded(client, f"{name}.txt", f"T: Well?\n{label}: My secret.\nBen: Hi.", **{"class": "4B"})

    add("a", "Speaker 2")
    add("b", "Speaker 2")
    patch(client, "/people", "a", opted_out={"Speaker 2": True})
    assert (shown("a"), shown("b")) == (False, True)
    patch(client, "/people", "b", names={"Speaker 2": "ana"}, opted_out={"Speaker 2": True})
    client.put("/api/lesson/roster", params={"id": "b", "name": "a.txt"}, content=b"Ana Lopez\nBen Kim")
    assert not shown("b")
    for name in "ab":
        client.delete("/api/lesson", params={"id": name})
    add("c", "ANA")
    add("d", "Speaker 2")
    patch(client, "/people", "d", names={"Speaker 2": "Ana"})
    assert (shown("c"), shown("d")) == (False, False)
    patch(client, "/people", "d", names={"Ana": "Ben", "Ben": "Ana"})
    assert (shown("c"), shown("d")) == (False, True)


def test_an_added_act_stays_with_its_words_when_turns_join_and_all_can_be_undone(client):
    uploaded(client, "a.txt", "T: Well?\nCara: Four.\nT: Yes.\nBen: Yes.")
    patch(client, "/turn", "a", turn=3, acts={"praise": True})
    patch(client, "/turn", "a", turn=2, speaker="T")
    assert [(fact["speaker"], fact["turn"]) for fact in run(client, "praise", "a")["evidence"]] == [("T", 1)]
    client.delete("/api/lesson/marks", params={"id": "a"})
    assert run(client, "turn | count", "a")["value"] == 4


def test_a_class_chat_follows_on_and_keeps_to_its_class(client, lens, tmp_path):
    lens.import_files(write_facts(tmp_path, lesson(SCRIPT, lesson="other")), class_name="5A")
    for question, value in [("How many turns did Odile take?", 3), ("What about Renée?", 2)]:
        said = client.post("/api/chat", params={"class": "5A"}, json={"question": question}).json()
        assert said["answer"]["value"] == value
    assert {fact["lesson"] for fact in said["answer"]["evidence"]} == {"other"}
    client.post(f"/api/answers/{said['id']}/pin").raise_for_status()
    assert client.get("/api/pins").json()[0]["program"] == 'turn | by "Renée" | count'
    client.delete("/api/lesson", params={"id": "other"})
    assert [each["answer"]["status"] for each in client.get("/api/chat", params={"class": "5A"}).json()] == [
        "deferred"
    ] * 2


def test_text_stays_text_in_a_spreadsheet(client, lens, tmp_path):
    people = [{"name": "@Al", "role": "student"}]
    lens.import_files(write_facts(tmp_path, lesson([("@Al", 0, 1, "=1+1")], lesson="-x", people=people)))
    said = client.post("/api/chat", params={"lesson": "-x"}, json={"question": "+?", "program": "turn"}).json()
    rows = list(csv.reader(io.StringIO(client.get(f"/api/answers/{said['id']}/csv").content.decode("utf-8-sig"))))
    assert rows[-1][:4] == ["Evidence", "'@Al", "'=1+1", "'-x"]
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row)


def test_twenty_clients_get_their_own_answers_during_an_import(client, tmp_path):
    turns = {"Odile": 3, "Will": 1, "Renée": 2, "Kwame": 0}
    client.post("/api/imports", params={"name": "long.txt"}, content=(transcript(tmp_path).read_text() + "\n") * 10)

    def ask(name):
        body = {"question": f"How many turns did {name} take?", "lesson": "small"}
        return client.post("/api/ask", json=body).json()["value"]

    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(ask, [*turns] * 5)) == [*turns.values()] * 5


def test_the_lesson_list_comes_a_page_at_a_time(empty, serve):
    for number in range(25):
        empty.archive.store(Lesson(LessonHeader(lesson=f"n{number:02}", date=f"2026-10-{number + 1:02}"), []), "")
    with httpx.Client(base_url=serve(empty), headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False) as client:
        first, second, found = (client.get("/", params=query).text for query in ({}, {"skip": 20}, {"q": "N03"}))
    assert "1 to 20 of 25" in first and "n24" in first and "n04" not in first
    assert "21 to 25 of 25" in second and "n04" in second and "Older" not in second
    assert "n03" in found and "n04" not in found
