import datetime
import zipfile

import openpyxl
import pytest

from lessonlens import InputError
from lessonlens.perception.readers import READERS, files
from lessonlens.perception.readers.roster import read_roster
from lessonlens.perception.speakers import identify
from lessonlens.perception.turns import join_turns

TURNS = [("Ms. Ito", 1.5, 70.0, "Look up. Remember: 2 < 3, right?"), ("Zoë", 71.0, 72.07, "Yes.")]
LAYOUTS = {
    "zoom.vtt": "WEBVTT\r\n\r\n1\r\n00:00:01.500 --> 00:00:03.000\r\nMs. Ito: Look up.\r\n\r\n2\r\n"
    "00:00:04.000 --> 00:01:10.000\r\nRemember: 2 < 3, right?\r\n\r\n3\r\n00:01:11.000 --> 00:01:12.070\r\n"
    "Zoë: Yes.\r\n",
    "teams.vtt": "WEBVTT\n\nNOTE made up\n\nab/1-0\n0:0:1.500 --> 0:1:10.0\n"
    "<v Ms. Ito>Look up. Remember:\n2 &lt; 3, right?</v>"
    "\n\nab/2-0\n0:1:11.0 --> 0:1:12.70\n<v Zo&#235;>Yes.</v>\n",
    "film.SRT": "\ufeff1\n00:00:01,500 --> 00:01:10,000\nMs. Ito: Look up.\n<i>Remember: 2 < 3, right?</i>\n"
    "2\n00:01:11,000 --> 00:01:12,070\nZoë: Yes.",
    "plain.csv": 'Speaker,Start,End,Text\nMs. Ito,1.5,70,"Look up. Remember: 2 < 3, right?"\nZoë,71,72.07,Yes.\n',
    "europe.csv": "Clase 4;;;\n\nHABLANTE; Inicio (s) ;Fin;Texto\nMs. Ito;1,5;3;Look up.\n;;;\n"
    ";4;70;Remember: 2 < 3, right?\n Zoe\u0308 ;0:01:11;72,07;Yes.\n",
    "sorted_by_speaker.tsv": "name\tstart_ms\tend_ms\tutterance\nZoë\t71000\t72070\tYes.\n"
    "Ms. Ito\t1500\t70000\tLook up. Remember: 2 < 3, right?\n",
}


def turns_of(path, roster=()):
    pieces = READERS[path.suffix.lower()](path).pieces
    attendance = identify(pieces, list(roster))
    people, turns = attendance.people, join_turns(pieces, attendance.speakers)
    return [(t.speaker.name, t.pieces[0].start, t.pieces[-1].end, t.text) for t in turns], people


def written(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


def workbook(tmp_path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    return tmp_path / "book.xlsx"


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_turns(tmp_path, name):
    turns, people = turns_of(written(tmp_path, name, LAYOUTS[name]))
    assert turns == TURNS
    assert {person.name: person.role for person in people} == {"Ms. Ito": "teacher", "Zoë": "student"}


def test_minutes_and_seconds_that_a_spreadsheet_took_for_hours_are_mended(tmp_path):
    times = [datetime.time(0, 5), datetime.time(12, 30), datetime.timedelta(hours=45, minutes=10), "1:02:03"]
    rows = [["Time", "Speaker", "Sentence"], *([time, "TS"[n % 2], "a few words"] for n, time in enumerate(times))]
    assert [turn[1] for turn in turns_of(workbook(tmp_path, rows))[0]] == [5, 750, 2710, 3723]


@pytest.mark.parametrize(
    ("times", "starts"),
    [
        ("50:01 59:58 00:07 01:00", [3001, 3598, 3607, 3660]),
        ("1:00 2:00 33:00 4:00 5:00 6:00", [60, 120, None, 240, 300, 360]),
        ("30:00 20:00 10:00 01:00", [None] * 4),
        ("00:00:10 0.000231481481 00:00:30", [10, 20, 30]),
        ("00:30:00 30:00:00 59:50:00 01:00:00 01:00:20", [30, 1800, 3590, 3600, 3620]),
    ],
)
def test_a_time_is_mended_or_left_unknown_but_never_misread(tmp_path, times, starts):
    rows = "".join(f"{time},{'TS'[n % 2]},Hi\n" for n, time in enumerate(times.split()))
    transcript = READERS[".csv"](written(tmp_path, "a.csv", f"Time,Speaker,Text\n{rows}"))
    assert [piece.start for piece in transcript.pieces] == starts
    assert None not in starts or "unknown" in transcript.warnings[0]


def test_a_long_monologue_keeps_its_time_but_a_lone_or_copied_time_does_not(tmp_path):
    def starts(rows):
        return [turn[1] for turn in turns_of(workbook(tmp_path, [["Time", "Speaker", "Text"], *rows]))[0]]

    speech = "word " * 400
    assert starts([["0:05", "T", speech]] * 4 + [["12:00", "Al", "Hi"]]) == [5, 720]
    assert starts([[None, "T", speech], ["45:10", "Al", "Hi"]]) == [None, None]
    copied = [["0:05", who, speech] for who in ("T", "Al", "T", "Al")]
    assert starts([*copied, ["12:00", "T", "Hi"]]) == [5, None, None, None, 720]


def test_placeholders_never_become_students(tmp_path):
    labels = ["T", "S", "SS", "Unknown", "Al and Bo", "al", "Al:", "Al"]
    path = written(tmp_path, "a.csv", "Speaker,Text\n" + "".join(f"{label},Hi\n" for label in labels))
    turns, people = turns_of(path)
    assert [turn[0] for turn in turns] == ["T", None, None, None, None, "Al"]
    assert sorted(person.name for person in people) == ["Al", "T"]


def test_a_roster_adds_groups_and_those_who_never_spoke(tmp_path):
    roster = read_roster(written(tmp_path, "r.csv", 'Student,Group\n"Marsh, Zoe",A\n"Quiet, Quentin",B\nTotal,2\n'))
    _, people = turns_of(written(tmp_path, "a.csv", LAYOUTS["plain.csv"]), roster=roster)
    assert [(person.name, person.group) for person in people[1:]] == [("Zoe Marsh", "A"), ("Quentin Quiet", "B")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.vtt", "", "the file is empty"),
        ("a.vtt", "WEBVTT\n", "no captions"),
        ("a.vtt", b"WEBVTT\n\x89PNG\xff", "line 2: this is not UTF-8"),
        ("a.csv", b"Text\n\x00\x01", "line 2: this is binary"),
        ("a.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\nA: Hi\n\n00:00:03.000 --> 00:", "line 6: the times"),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\n", "line 2: the last caption has no text"),
        ("a.srt", "1\n00:00:05,000 --> 00:00:02,000\nA: Hi", "line 2: the caption ends before"),
        ("a.csv", 'Speaker,Text\nT,"cut off', "line 2: a quoted cell"),
        ("a.csv", "Speaker,Text\nT,Well, well", "row 2: more cells"),
        ("a.csv", "Colour,Size\nred,3", "no column of speech"),
        ("a.xlsx", b"PK\x03\x04 cut", "not a whole Excel workbook"),
        ("a.pdf", "%PDF", "LessonLens reads"),
        ("a.facts.jsonl", '{"lesson": "a"}\n{"id": "f1"', "line 2: Invalid JSON"),
        ("a.facts.jsonl", '{"lesson": "a"}\n{"id": "f1", "family": "NOISE"}', "line 2: family"),
    ],
)
def test_bad_input_names_the_file_and_the_cause_and_stores_nothing(empty, tmp_path, name, content, message):
    with pytest.raises(InputError, match=rf"^\S*{name}\W.*{message}[^\n]*$"):
        empty.import_files(written(tmp_path, name, content))
    assert empty.lessons() == []


def test_oversized_files_are_refused(empty, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 2**20)
    monkeypatch.setattr(files, "MAX_UNPACKED_BYTES", 2**20)
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as package:
        package.writestr("sheet.xml", "0" * 2**21)
    for path in (written(tmp_path, "big.vtt", "x" * 2**21), tmp_path / "packed.xlsx"):
        with pytest.raises(InputError, match="limit of 1 MB"):
            empty.import_files(path)


@pytest.mark.parametrize(
    ("cues", "speakers"),
    [
        (["Ben: Hi.", "Ana: um, I need help."], ["Ben", "Ana"]),
        (["Ms. Lee: Hi.", "ben carter: Hi.", "15551234567: Hi."], ["Ms. Lee", "ben carter", "Speaker 15551234567"]),
        (
            ["Ms. Lee: Hi.", "Al: Hi.", "Bo: Hi.", "Ms. Lee: Hm.", "So here is the thing: it fell."],
            ["Ms. Lee", "Al", "Bo", "Ms. Lee"],
        ),
        (["(Ms. Lee)\nHello?", "(Ben)\nHi."], ["Ms. Lee", "Ben"]),
        (["Ms. Lee: Well?", "- Twelve.\n- Why?"], ["Ms. Lee", None, None]),
        (["Ms. Lee: Hello?\nAna: Yes."], ["Ms. Lee", "Ana"]),
        (["Ms. Lee: Read it.", "Learning Target: We can add."], ["Ms. Lee"]),
        (["Ana (she/her): Hi.", "Ben: Hi.", "Ben (whispering): Psst.", "Ana: What?"], ["Ana", "Ben", "Ana"]),
    ],
)
def test_each_caption_goes_to_its_own_speaker(tmp_path, cues, speakers):
    text = "WEBVTT\n\n" + "".join(f"00:0{n}.000 --> 00:0{n}.900\n{cue}\n\n" for n, cue in enumerate(cues))
    assert [turn[0] for turn in turns_of(written(tmp_path, "a.vtt", text))[0]] == speakers


@pytest.mark.parametrize(
    ("times", "starts"),
    [(["60", "120"], [60, 120]), (["1:05 PM", "1:07 PM"], [0, 120]), (["9500", "60000"], [None, None])],
)
def test_plain_seconds_and_times_of_day_are_never_rescaled(tmp_path, times, starts):
    path = written(tmp_path, "a.csv", f"Time,Speaker,Text\n{times[0]},T,Hi\n{times[1]},Al,Hi\n")
    assert [turn[1] for turn in turns_of(path)[0]] == starts


def test_other_adults_are_not_students(tmp_path):
    rows = "Speaker,Role,Text\nDana,Lead teacher,Hi\nPat,Teaching assistant,Hi\nObserver,,Hi\nAl,,Hi\n"
    assert [p.role for p in turns_of(written(tmp_path, "a.csv", rows))[1]] == [
        "teacher",
        "unknown",
        "unknown",
        "student",
    ]


def test_a_speaker_under_a_nickname_does_not_leave_their_roster_name_silent(tmp_path):
    roster = read_roster(written(tmp_path, "r.csv", "Name\nBenjamin Cole\nSam Ortiz\n"))
    path = written(tmp_path, "a.csv", "Speaker,Text\nT,Hi\nBenjy,Hi\nSam,Hi\nSam Ortiz,Again\n")
    assert [person.name for person in turns_of(path, roster=roster)[1]] == ["T", "Benjy", "Sam Ortiz"]
