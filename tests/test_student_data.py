"""Erasure, exports and the audit log."""

import json

import polars as pl
import pytest
from builders import EXTRA, PEOPLE, SCRIPT, Scripted, lesson, write_facts
from test_perception import transcript
from test_readers import written

from lessonlens import InputError, LessonLens
from lessonlens.archive.notes import Notes
from lessonlens.archive.records import Records
from lessonlens.linking.redaction import Redactor
from lessonlens.linking.words import fold
from lessonlens.workflows.conversation import Conversation, pin
from lessonlens.workflows.correcting import revising
from lessonlens.workflows.exporting import write_with_pseudonyms

FIGURES = [
    "turn | per student | count",
    "turn | per student | total words",
    "turn | of_which | per student | share words",
    "help_request | per student | count",
    "praise | recipient | per student | count",
    "turn | preceded_by (turn | by teacher) | per student | count",
    "peer_response | per student | count",
]


def everything(folder):
    """Every byte, and every compressed cell."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    cells = [pl.read_parquet(path).write_json() for path in files if path.suffix == ".parquet"]
    return fold(" ".join([*cells, *(path.name + path.read_bytes().decode(errors="ignore") for path in files)]))


def figures(lens, lesson, but):
    tables = [lens.run(program, lesson) for program in FIGURES]
    return [{name: n for name, n in (table.value or {}).items() if name != but} for table in tables]


@pytest.fixture
def used(empty, tmp_path):
    """Sanaa is in a transcript, its roster, others' turns, a file's name, chats, a pin, corrections and the log."""
    roster = written(tmp_path, "class.csv", "Name,Group\nOli,A\nWill,A\nSanaa Qureshi,B\nRocío,B\nYara,B")
    path = transcript(tmp_path)
    path.write_text(
        path.read_text() + "\n[11:00] Oli: SANAA's idea helped.\n[12:00] Ms. Varga: Well done, sanaa Qureshi!"
    )
    empty.import_files(path, roster=roster, class_name="4B")
    empty.import_files(written(tmp_path, "with_Sanaa.txt", "Ms. Varga: Where is Sanaa today?\nOli: She is away."))
    with revising(empty.archive, "talk") as draft:
        draft.mark_turn(6, "help_request", True)
        draft.mark_turn(12, "help_request", True)
        draft.reassign(12, "Will")
    for chat in (Conversation(empty, "talk"), Conversation(empty)):
        pin(empty, chat.ask("How many turns did Sanaa take?"))
        chat.ask("How many turns did Zebedee take?")
        chat.ask("Who asked for help?")
    return empty


def test_erasing_leaves_no_byte_of_the_name_and_changes_nobody_elses_figures(used):
    before, teacher = (
        figures(used, "talk", "Sanaa Qureshi"),
        used.run("turn | of_which | by teacher | share words", "talk"),
    )
    assert all(before[:4])
    erased = used.erase("sanaa")
    assert (erased.lessons, erased.mentioned_in) == (1, 1)
    assert not any(trace in everything(used.archive.folder) for trace in ("sanaa", "qureshi", "four pieces"))
    assert figures(used, "talk", None) == before
    assert used.run(teacher.program, "talk").value == teacher.value
    (placeholder,) = (fact for fact in used.facts("talk").facts if fact.turn == 6 and fact.predicate != "activity")
    assert (placeholder.args, placeholder.value, placeholder.start) == (["(erased)"], "", 300)
    assert used.run("turn | by students | who_not", "talk").value == ["Yara"]
    assert [exchange.question for exchange in Conversation(used, "talk").history(9)] == [
        "How many turns did Zebedee take?",
        "Who asked for help?",
    ]
    assert [header.lesson for header in used.lessons()] == ["talk", "with_[name]"]


def test_a_lesson_can_still_be_corrected_exported_and_erased_from_again(used, tmp_path):
    used.erase("Sanaa Qureshi")
    assert [
        p.name for p in used.correct_speakers("talk", roles={"Ms. Varga": "teacher"}).people if p.role == "student"
    ] == [*("Oli", "Will", "Rocío", "Yara")]
    assert used.run("help_request | by students | who", "talk").value == ["Rocío", "Will"]
    before = figures(used, "talk", "Rocío")
    used.erase("Rocio")
    assert figures(used, "talk", None) == before
    assert "rocio" not in everything(used.archive.folder)
    used.import_files(written(tmp_path, "copy.jsonl", "\n".join(used.facts("talk").lines())), id="copy")
    assert figures(used, "copy", None) == before


def test_erasing_from_a_recording_deletes_its_copy(heard):
    heard.correct_speakers("spoken", {"Speaker 2": "Benedict"})
    heard.erase("Benedict")
    assert not any(trace in everything(heard.archive.folder) for trace in ("benedict", "stuck", ".webm"))


def test_only_one_person_is_ever_erased(empty, tmp_path):
    for name in ("4A", "4B"):
        people = [*PEOPLE, {"name": "Sam Lee", "role": "student"}, {"name": "Sam Ortiz", "role": "student"}]
        empty.import_files(write_facts(tmp_path, lesson(SCRIPT, EXTRA, lesson=name, people=people, **{"class": name})))
    for name, message in [("Odile", "--class"), ("Odil", "did you mean"), ("Sam", "in full"), ("Tanaka", "a teacher")]:
        with pytest.raises(InputError, match=message):
            empty.erase(name)
    untouched = list(empty.facts("4B").lines())
    for name in ("Odile", "Sam Lee"):
        empty.erase(name, "4A")
    assert [person.name for person in empty.lessons()[0].people] == [
        "Ms. Tanaka",
        "Will",
        "Renée",
        "Kwame",
        "Sam Ortiz",
    ]
    assert list(empty.facts("4B").lines()) == untouched


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("Will Ng", "Will, you will go. will ng did.", "X, you will go. X X did."),
        ("José", "JOSE's and Jose\u0301's, not Josefa's", "X's and X's, not Josefa's"),
        ("Ana-Li O'Neil", "ana li, Ana-Li, ONeil banana", "X X, X-X, X banana"),
        ("Ben", "Bens notes_ben2.txt NotesOnBen bench", "X notes_X2.txt X bench"),
        ("小明", "请小明回答", "请X回答"),
        ("Speaker 2", "Speaker 2 and speaker 21 had 2", "X X and speaker 21 had 2"),
    ],
)
def test_a_name_is_found_however_it_is_written(name, text, expected):
    assert Redactor({name: "X"})(text) == expected


def test_a_students_export_has_their_data_and_no_classmates_name(used):
    data = used.export_student("Sanaa")
    talk = next(one for one in data["lessons"] if one["lesson"] == "talk")
    assert "four pieces" in talk["facts"][0]["value"]
    assert any(fact["value"] == "SANAA's idea helped." for fact in talk["mentioned_in"])
    assert (len(data["lessons"]), len(data["pins"])) == (2, 1)
    assert data["exchanges"] and data["audit"]
    assert not any(name in json.dumps(data, ensure_ascii=False) for name in ("Oli", "Rocío", "Yara"))


def test_an_export_has_the_alerts_that_the_policy_shows_and_no_others(cases):
    lessons = cases.export_student("Theo")["lessons"]
    assert {one["lesson"]: one["constructs"][0]["rule"] for one in lessons if one["constructs"]} == {
        "triangle-proof": "confusion_candidate"
    }


def test_pseudonyms_keep_the_figures_and_no_name(used, tmp_path):
    write_with_pseudonyms(used.archive, tmp_path / "out")
    assert not any(
        name in everything(tmp_path / "out") for name in ("sanaa", "qureshi", "varga", 'oli"', "rocio", "4b")
    )
    other = LessonLens(tmp_path / "other")
    other.sandbox = used.sandbox
    other.import_files(tmp_path / "out")
    for ours, theirs in zip(figures(used, "talk", None), figures(other, "lesson-1", None), strict=True):
        assert sorted(ours.values()) == sorted(theirs.values())
    write_with_pseudonyms(used.archive, tmp_path / "mute", keep_words=False)
    assert "pieces" not in everything(tmp_path / "mute")


def test_the_log_has_question_program_decision_and_model(lens):
    lens.backends = [Scripted("turn | count")]
    lens.ask("How many turns?", "small")
    lens.run("confused", "small")
    asked, ran = Records(lens.archive).events()
    assert (asked.question, asked.program, asked.model, asked.decision) == (
        "How many turns?",
        "turn | count",
        "scripted",
        "answered",
    )
    assert (ran.action, ran.decision) == ("run", "deferred: policy; alert withheld")


@pytest.fixture
def school(empty, tmp_path):
    def add(name, class_name, *lines):
        empty.import_files(
            written(tmp_path, f"{name}.txt", "\n".join(["Ms. Roy: Hello.", *lines])), class_name=class_name
        )

    add("a", "4B", "Ana Price: My own words.", "Tom: Ana is right.", "Ana Price: Yes.", "Lee: So?", "Tom: Yes.")
    add("b", "4B", "Ana: My other words.", "Tom: I copied Ana Price.")
    add("c", "5A", "Ana: A secret.", "Max: What is the price? Ana Price knows.")
    add("d", None, "Ana: Another child's words.", "Max: Yes.")
    for name, who in (("c", "Ana"), ("b", "Tom")):
        with revising(empty.archive, name) as draft:
            draft.set_opted_out(empty.archive, who, True)
    Conversation(empty, "c").put("Is Ana here?", 'turn | by "Max" | count')
    return empty


def test_a_namesake_keeps_her_words_her_chat_and_her_opt_out(school):
    assert school.erase("Ana Price").maybe_also_in == ["c", "d"]
    stored = everything(school.archive.folder)
    assert not any(trace in stored for trace in ("ana price", "my own words", "my other words"))
    assert all(kept in stored for kept in ("another child's words", "what is the price?", "is ana here?"))
    assert Notes(school.archive).all_opt_outs() == {("5A", "Ana"), ("4B", "Tom")}


def test_an_export_holds_nothing_of_a_namesake_or_of_whoever_opted_out(school):
    exported = json.dumps(school.export_student("Ana Price"))
    assert all(own in exported for own in ("My own words", "My other words", "Ana Price knows"))
    assert not any(other in exported for other in ("secret", "Another child", "I copied", "Is Ana here", "Max"))


def test_two_erased_students_stay_two_turns_after_a_correction(school):
    for name in ("Ana Price", "Lee"):
        school.erase(name)
    school.correct_speakers("a", roles={"Ms. Roy": "teacher"})
    assert school.run("turn | count", "a").value == 6


def test_a_reply_to_an_erased_student_is_still_a_reply(school):
    school.erase("Ana Price")
    assert school.run('peer_response | by "Lee" | count', "a").value == 1


def test_a_name_is_erased_from_a_class_list_a_key_and_what_outlives_its_lesson(empty, tmp_path):
    roster = written(tmp_path, "class.csv", "Name\nOli\nBenedict Cho")
    empty.import_files(transcript(tmp_path), roster=roster)
    empty.import_files(write_facts(tmp_path, lesson(SCRIPT, levels={"Kwame": "plan", "Will": 2})))
    empty.run('turn | by "Odile" | count')
    for name in ("Benedict Cho", "Kwame"):
        empty.erase(name)
    assert empty.lessons()[0].model_extra == {"levels": {"Will": 2}}
    empty.delete("small")
    empty.erase("Odile")
    assert not any(name in everything(empty.archive.folder) for name in ("benedict", "kwame", "odile"))
