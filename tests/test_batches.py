import csv
import json
import random
import threading
import time

import openpyxl
import polars as pl
import pytest
from builders import EXTRA, PEOPLE, SCRIPT, Scripted, lesson, write_facts
from reference import Reference, random_lesson

from lessonlens import InputError
from lessonlens.workflows import loading
from lessonlens.workflows.batches import study
from lessonlens.workflows.batches.codebook import read_codebook

HELP, TURNS = "help_request | by students | who", "turn | by students | count"


def rows_for(lens, folder, programs, **options):
    with (folder / "book.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["Question", "Program"], *([program, program] for program in programs)])
    lens.study(folder / "book.csv", folder / "rows.jsonl", **{"jobs": 1, **options})
    return [json.loads(line) for line in (folder / "rows.jsonl").read_bytes().splitlines()]


def assert_as_when_alone(lens, rows):
    for row in rows:
        alone = lens.asker.run(row["program"], row["lesson"])
        assert (row["status"], row["reason"], row["value"]) == (alone.status, alone.reason, alone.value), row
        if alone.status == "answered":
            assert (row["support"], row["reading"], row["possibly"]) == (alone.support, alone.reading, alone.possibly)
            assert (row["low"], row["high"]) == (alone.range or (None, None))
            assert (row["evidence"], row["evidence_total"]) == ([e.fact for e in alone.evidence], alone.evidence_total)
            assert (row["note"] or "") == " ".join(alone.notes)


@pytest.fixture
def school(empty, tmp_path):
    """Two classes, each with a Will, over two months."""
    other = [{"name": "Mr. Adeyemi", "role": "teacher"}, *PEOPLE[1:]]
    for name, day, turns in (("a1", "09-07", 4), ("a2", "09-14", 7), ("a3", "10-05", 10), ("b1", "09-08", 3)):
        script, people = SCRIPT[:turns], PEOPLE
        if name == "b1":
            script, people = [("Mr. Adeyemi", *SCRIPT[0][1:]), ("Will", 20, 21, "Yes"), ("Will", 30, 31, "No")], other
        header = {"lesson": name, "class": f"5{name[0].upper()}", "date": f"2026-{day}", "people": people}
        empty.import_files(write_facts(tmp_path, lesson(script, EXTRA, **header)))
    return empty


@pytest.mark.parametrize("seed", range(4))
def test_a_row_is_what_the_lesson_gives_alone(empty, tmp_path, seed):
    chance = random.Random(seed)
    lessons = [random_lesson(chance, f"lesson-{n}") for n in range(4)]
    reference = Reference(lessons, chance)
    for lines in lessons[:2]:
        lines[0]["misses"] = {"help_request": 0.02, "claim": 0.05}
        for fact in lines[1:]:
            fact["confidence"] = 1 if fact["predicate"] == "turn" else chance.choice([1, 0.99, 0.9, 0.7, 0.3])
    for fact in lessons[2][1:]:
        fact |= {"args": [], "unnamed": "student"} if fact["args"] == ["Will"] else {}
    empty.import_files(*(write_facts(tmp_path, lines) for lines in lessons))
    rows = rows_for(empty, tmp_path, list({reference.program()[0]: 0 for _ in range(25)}))
    assert {row["status"] for row in rows} == {"answered", "deferred"}
    assert_as_when_alone(empty, rows)


def test_rules_reports_and_the_policy_hold_lesson_by_lesson(cases, tmp_path):
    rows = rows_for(cases, tmp_path, ["confused", "no_chance", "summary", "difficulty", "defer policy"])
    confused = {row["lesson"]: row["reason"] for row in rows if row["program"] == "confused"}
    assert (confused["triangle-proof"], confused["triangle-proof-no-video"]) == (None, "policy")
    assert_as_when_alone(cases, rows)


def test_names_and_topics_are_resolved_in_each_lesson(empty, tmp_path):
    said = [
        "The clouds are low",
        "Creo que las nubes están llenas porque el agua sube",
        "A denominater",
        "A denominator",
    ]
    said += ["We keep farming here", "Agriculture came first", "Les nuages sont très gris aujourd'hui"]
    for number, text in enumerate(said):
        people = [PEOPLE[0], {"name": ["Alexander", "Alexa Ruiz"][number % 2], "role": "student"}]
        people += [{"name": "Alexandra", "role": "student"}] * (number == 2)
        lines = lesson(
            [("Ms. Tanaka", 0, 1, text), (people[1]["name"], 2, 3, text)], lesson=f"n{number}", people=people
        )
        lines[1]["language"] = lines[2]["language"] = {1: "es", 6: "fr"}.get(number, "en")
        empty.import_files(write_facts(tmp_path, lines))
    topics = ["cloud", "denominater", "agriculture", "low clouds"]
    programs = [f'turn | {step} "{topic}" | count' for topic in topics for step in ("about", "after")]
    rows = rows_for(empty, tmp_path, [*programs, 'turn | by "Alex" | count'])
    assert [row["value"] for row in rows if row["program"] == programs[0]][:3] == [2, 2, 0]
    assert_as_when_alone(empty, rows)


def test_an_absent_student_is_not_taken_for_one_with_a_like_name(empty, tmp_path):
    for day, names in (("monday", ["Ana", "Anabel"]), ("tuesday", ["Anabel"])):
        people = [PEOPLE[0], *({"name": name, "role": "student"} for name in names)]
        empty.import_files(write_facts(tmp_path, lesson([("Anabel", 0, 1, "Hi")], lesson=day, people=people)))
    rows = rows_for(empty, tmp_path, ['turn | by "Ana" | count'])
    assert [(row["value"], row["reason"]) for row in rows] == [(0, None), (None, "unknown_name")]


def test_many_lessons_loaded_narrowly_give_the_same_answers(cases, monkeypatch):
    programs = [*cases.asker.library.questions, "wait | average time", 'turn | about "triangle"', "praise | recipient"]
    whole = [cases.asker.run(program, None) for program in programs]
    monkeypatch.setattr(loading, "_LOADED_WHOLE", 1)
    monkeypatch.setattr("lessonlens.dsl.lesson_set._LESSONS_AT_ONCE", 5)
    for program, expected in zip(programs, whole, strict=True):
        cases.loader.forget()
        found = cases.asker.run(program, None)
        assert (found.value, found.reason, found.evidence) == (expected.value, expected.reason, expected.evidence)


def test_a_question_is_read_once_and_its_program_runs_again_with_no_model(school, tmp_path):
    school.backends = [model := Scripted(HELP, "defer policy")]
    questions = ["Which kids needed help in each lesson?", "=Who is the cleverest?", "Which lesson was longest?"]
    first, again, saved = tmp_path / "first.jsonl", tmp_path / "again.jsonl", tmp_path / "programs.xlsx"
    summary = school.study(questions, first, saved)
    assert [text for text, _ in model.requests] == ["which kids needed help?", "=who is the cleverest?"]
    assert [item.reason for item in summary.items] == [None, "policy", "unsupported"]
    assert summary.statuses == {"answered": 4, "deferred": 8}
    school.study(saved, again)
    assert len(model.requests) == 2 and again.read_bytes() == first.read_bytes()
    assert first.stat().st_mode & 0o077 == 0 and not list(tmp_path.glob("*.unfinished"))


@pytest.mark.parametrize(
    ("filters", "lessons"),
    [
        ([], ["a1", "a2", "a3", "b1"]),
        (["--class", "5b"], ["b1"]),
        (["--teacher", "tanaka", "--from", "2026-09-08"], ["a2", "a3"]),
        (["--class", "5A", "--class", "5 B", "--to", "2026-09-08"], ["a1", "b1"]),
    ],
)
def test_filters_choose_the_lessons(school, command, tmp_path, filters, lessons):
    (tmp_path / "book.csv").write_text(f"Question;Program\nTurns?;{TURNS}\n")
    assert command("batch", tmp_path / "book.csv", "--out", tmp_path / "rows.parquet", *filters)[0] == 0
    assert pl.read_parquet(tmp_path / "rows.parquet")["lesson"].to_list() == lessons


def test_an_unknown_class_is_named_with_those_that_exist(school, tmp_path):
    with pytest.raises(InputError, match="class '6C'; they have 5A and 5B"):
        school.study(["Who spoke?"], tmp_path / "rows.csv", classes=["6C"])


def test_spreadsheets_hold_numbers_as_numbers_and_text_as_text(empty, tmp_path):
    people = [PEOPLE[0], {"name": "=1+1", "role": "student"}]
    empty.import_files(
        write_facts(tmp_path, lesson([("=1+1", 0, 5, "Help", "help_request")], people=people, lesson="{=A1}"))
    )
    rows_for(empty, tmp_path, [HELP, "(turn | count) | minus 3", "praise | any", "praise | who"])
    for name in ("rows.csv", "rows.xlsx"):
        empty.study(tmp_path / "book.csv", tmp_path / name)
    with (tmp_path / "rows.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["value"] for row in csv.DictReader(file)] == ["'=1+1", "-2", "no", "(none)"]
    header, *rows = openpyxl.load_workbook(tmp_path / "rows.xlsx").active.rows
    assert [row[[cell.value for cell in header].index("value")].value for row in rows] == ["=1+1", -2, "no", "(none)"]
    assert all(cell.data_type != "f" for row in rows for cell in row)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Who spoke, and when?\nWho asked?"),
        ("a.txt", "\ufeffOur codebook\nQuestions:\r\n\r\n1. Who spoke, and when?\r\n# later\r\n- Who asked?\r\n"),
        ("a.txt", "Part A\n1. Who spoke,\n   and when?\n2. Who asked?\n"),
        ("a.csv", "Who spoke, and when?\nWho asked?\n"),
        ("a.csv", 'Question\n"Who spoke, and when?"\n\nWho asked?\n'),
        ("a.csv", "QUESTION\nWho spoke, and when?\nWho asked?\n"),
        ("a.csv", "Our codebook;\n\nTheme;Question\ntalk;Who spoke, and when?\n;\nhelp;Who asked?\n"),
    ],
)
def test_a_list_may_be_typed_in_the_usual_ways(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    found = [(item.id, item.question) for item in read_codebook(tmp_path / name)]
    assert found == [("q1", "Who spoke, and when?"), ("q2", "Who asked?")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,Who spoke?\nb,Who asked?\n", "none is headed Question"),
        ("Id,Question\na,Who spoke?\na,Who asked?\n", "two questions have the id 'a'"),
        ("Question,Program,Confidence\nWho?,turn,high\n", "row 2: the confidence 'high'"),
        ("Id,Question\n", "0 questions"),
    ],
)
def test_an_unclear_list_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "a.csv").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_codebook(tmp_path / "a.csv")


def test_a_bad_program_or_a_damaged_lesson_spoils_only_its_own_rows(school, tmp_path):
    (school.archive.folder / "lessons" / school.archive.entry("a2").file).write_bytes(b"broken")
    rows = rows_for(school, tmp_path, [TURNS, "turn | cuont"])
    assert [row["value"] for row in rows[::2]] == [2, None, 6, 2]
    assert "'a2' are damaged" in rows[2]["note"] and "did you mean count" in rows[1]["note"]
    assert [row["status"] for row in rows].count("error") == 5


def test_an_interrupted_batch_goes_on_and_notices_what_changed(school, tmp_path, monkeypatch):
    answer_shard, done = study.answer_shard, []

    def counted(lens, shard):
        done.append(shard.lessons[0][0])
        if done == ["a1", "a2", "a3"]:
            raise KeyboardInterrupt
        return answer_shard(lens, shard)

    monkeypatch.setattr(study, "_LESSONS_IN_A_SHARD", 1)
    monkeypatch.setattr(study, "answer_shard", counted)
    with pytest.raises(KeyboardInterrupt):
        rows_for(school, tmp_path, [HELP])
    assert not (tmp_path / "rows.jsonl").exists()
    school.correct_speakers("a2", {"Will": "Bill"})
    assert [row["value"] for row in rows_for(school, tmp_path, [HELP])] == [["Will"], ["Bill"], ["Renée", "Will"], []]
    assert done[3:] == ["a2", "a3", "b1"]


@pytest.mark.parametrize("name", ["requests.jsonl", "questions.txt"])
def test_a_model_server_gets_requests_at_once_within_the_limit(lens, command, mock_server, tmp_path, name):
    inside, most, lock = [], [0], threading.Lock()

    def hold():
        with lock:
            inside.append(1)
            most.append(len(inside))
        deadline = time.monotonic() + 5
        while max(most) < 3 and time.monotonic() < deadline:
            time.sleep(0.01)
        time.sleep(0.05)
        inside.pop()

    mock_server.on_request, mock_server.replies = hold, ["turn | count"] * 9
    questions = [f"How many turns were there{'?' * number}" for number in range(1, 10)]
    lines = [json.dumps({"id": f"q{n}", "question": text, "lesson": "small"}) for n, text in enumerate(questions, 1)]
    (tmp_path / name).write_text("\n".join(lines if "jsonl" in name else questions))
    model = ["--base-url", f"{mock_server.url}/v1", "--model", "m", "--concurrency", 3]
    assert command("batch", tmp_path / name, "--out", tmp_path / "rows.parquet", *model)[0] == 0
    assert pl.read_parquet(tmp_path / "rows.parquet").select("id", "number").rows() == [
        (f"q{n}", 10) for n in range(1, 10)
    ]
    assert max(most) == 3


@pytest.mark.parametrize(
    ("program", "value"),
    [
        ("turn | for_each class | count", {"5A": 21, "5B": 3}),
        ("turn | for_each teacher | count | per_lesson", {"Mr. Adeyemi": 3, "Ms. Tanaka": 7}),
        ("turn | for_each week | count", {"2026-09-07": 7, "2026-09-14": 7, "2026-10-05": 10}),
        ("turn | for_each month | of_which | by teacher | share count", {"2026-09": 0.428571, "2026-10": 0.4}),
        ('lessons "class:5A"; turn | per lesson | count | trend', 3),
        ("turn | for_each month | count | trend", None),
        ('turn | by "Will (5A)" | for_each day | count', {"2026-09-07": 1, "2026-09-14": 1, "2026-10-05": 1}),
        ('lessons "class:5B"; turn | by "Will" | per lesson | count', {"b1": 2}),
    ],
)
def test_trends_and_comparisons(school, program, value):
    answer = school.run(program)
    assert (answer.status, answer.value) == ("answered", value)


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("How many turns did students take in each class?", {"5A": 12, "5B": 2}),
        ("How many help requests were there per lesson, by month?", {"2026-09": 0.666667, "2026-10": 2}),
        ("Which class had the most help requests?", ["5A"]),
        ("How many turns did Will take in each lesson in 5A?", {"a1": 1, "a2": 1, "a3": 1}),
        ("How many turns did Will take in class 5B?", 2),
        ("How many turns did Will (5B) take?", 2),
        ("How many help requests were there in Ms. Tanaka's lessons?", 4),
        ("How many questions did each teacher ask?", {"Mr. Adeyemi": 1, "Ms. Tanaka": 5}),
        ("How many turns were there in 5A and 5B?", {"5A": 21, "5B": 3}),
        ("What is the average number of help requests per lesson in each class?", {"5A": 1.333333, "5B": 0}),
        ("How many turns were there up to September 8?", 7),
        ("How many turns were there in the week of September 7?", 7),
        ("How many turns were there before October?", 14),
        ("How many turns were there between September and October?", 24),
    ],
)
def test_trends_can_be_asked_for_in_words(school, question, value):
    assert school.ask(question).value == value


def test_namesakes_in_two_classes_are_never_added_up(school):
    answer = school.ask("How many turns did Will take?")
    assert answer.reason == "ambiguous" and len(answer.readings) == 2


@pytest.mark.parametrize(
    "question",
    [
        "Has Odile's participation gone up since September?",
        "Which class improved the most in wait time?",
        "How many help requests were there in the first half of October?",
        "How many help requests were there in the last lesson of each class?",
        "How many help requests were there in each class in each month?",
        "How many help requests were there in the last two semesters?",
        "How many questions were asked on Mondays?",
        "How many help requests were there in second period?",
        "Which teacher gives the most praise?",
        "Did 5B ask for help more than 5A?",
        "How many correct answers did students give?",
        "How many turns were in the last third of the lesson?",
        "Who spoke second most?",
        "How many different words did students use?",
        "How many student turns were 5 to 10 words long?",
    ],
)
def test_a_question_that_would_be_read_as_a_simpler_one_is_deferred(school, question):
    assert school.ask(question).status == "deferred"


def test_a_sample_hides_no_teacher_predicate_or_name(school, tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "_LOADED_WHOLE", 1)
    monkeypatch.setattr(loading, "_SAMPLED", 1)
    people = [PEOPLE[0], {"name": "Ana Long", "role": "student"}]
    school.import_files(
        write_facts(tmp_path, lesson(SCRIPT[:1], people=people, observed=["turn", "sneeze"], lesson="z"))
    )
    school.backends = [model := Scripted("defer unsupported", "defer unsupported")]
    school.ask("Did Ms. Tanaka sneeze?")
    model.is_remote = True
    school.ask("who spoke after ana long this lesson", "a1")
    assert [text for text, _ in model.requests] == ["did person1 act1?", "who spoke after person1 this lesson"]


def test_unnamed_students_are_not_counted_as_none(given):
    run = given([("Ms. Tanaka", 0, 1, "Well?"), (None, 2, 3, "Four")])
    assert run("turn | by students | headcount").reason == "not_observed"


def test_a_saved_question_that_is_edited_does_not_keep_its_old_program(school, tmp_path):
    school.backends = [Scripted(HELP, HELP)]
    school.study(
        ["Which kids needed help?", "Which children needed help?"], save_programs=(saved := tmp_path / "p.csv")
    )
    header, first, second = saved.read_text(encoding="utf-8").splitlines()
    saved.write_text("\n".join([header, first.replace("needed help?", "spoke?"), second.replace(HELP, TURNS)]), "utf-8")
    edited, rewritten = read_codebook(saved)
    assert edited.program is None and "its question has been changed" in edited.note
    assert (rewritten.program, rewritten.confidence) == (TURNS, 1)


def test_every_sheet_of_a_workbook_is_read(tmp_path):
    workbook = openpyxl.Workbook()
    for sheet, question in ((workbook.active, "Who spoke?"), (workbook.create_sheet(), "Who asked?")):
        sheet.append(["Theme", "Question"])
        sheet.append(["talk", question])
    workbook.save(tmp_path / "a.xlsx")
    assert [item.question for item in read_codebook(tmp_path / "a.xlsx")] == ["Who spoke?", "Who asked?"]


def test_a_misspelt_lesson_key_is_not_a_question_about_the_whole_archive(school, command, tmp_path):
    (tmp_path / "r.jsonl").write_text('{"id": 1, "question": "Who spoke?", "lesson_id": "a1"}')
    status, _, errors = command("batch", tmp_path / "r.jsonl", "--out", tmp_path / "a.jsonl")
    assert status == 2 and "'lesson_id' should be 'lesson'" in errors
