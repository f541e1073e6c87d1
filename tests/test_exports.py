"""One exchange, as each tool exports it."""

import json

import docx
import pytest
from test_readers import turns_of, written

from lessonlens import InputError
from lessonlens.perception.readers import READERS
from lessonlens.perception.readers.plan import read_plan
from lessonlens.perception.readers.roster import read_roster

FIRST, SECOND = "Look up. Remember: we stop at 10:30, right?", "Yes."
WITH_ENDS = {
    "editor.srt": f"1\n01:00:02,000 --> 01:01:10,000\nMs. Ito: {FIRST}\n\n2\n01:01:10,100 --> 01:01:10,900\n[Music]\n\n"
    "3\n01:01:11,000 --> 01:01:13,000\nZoë: Yes.\n",
    "youtube.sbv": f"0:00:02.000,0:01:10.000\nMs. Ito: {FIRST}\n\n0:01:11.000,0:01:13.000\nZoë: Yes.\n",
    "whisper.tsv": f"start\tend\tspeaker\ttext\n2000\t70000\tMs. Ito\t{FIRST}\n71000\t73000\tZoë\tYes.\n",
    "lengths.csv": f'Sprecher;Beginn;Dauer;Äußerung\nMs. Ito;2,0;68;"{FIRST}"\nZoë;71;2,0;Yes.\n',
    "console.txt": f"[00:02.000 --> 01:10.000]  Ms. Ito: {FIRST}\n[01:11.000 --> 01:13.000]  Zoë: Yes.\n",
    "whisperx.json": json.dumps(
        {
            "segments": [
                {"start": 2, "end": 70, "text": f" {FIRST}", "speaker": "Ms. Ito"},
                {"start": 71, "end": 73, "text": "Yes.", "words": [{"word": "Yes.", "speaker": "Zoë"}]},
            ]
        }
    ),
    "cpp.json": json.dumps(
        {
            "transcription": [
                {"offsets": {"from": 2000, "to": 70000}, "text": FIRST, "speaker": "Ms. Ito"},
                {"offsets": {"from": 70000, "to": 71000}, "text": " [BLANK_AUDIO]"},
                {"offsets": {"from": 71000, "to": 73000}, "text": "Yes.", "speaker": "Zoë"},
            ]
        }
    ),
    "tiers.eaf": '<ANNOTATION_DOCUMENT VERSION="3.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" '
    'xsi:noNamespaceSchemaLocation="x"><HEADER/><TIME_ORDER>'
    + "".join(f'<TIME_SLOT TIME_SLOT_ID="ts{n}" TIME_VALUE="{s}000"/>' for n, s in enumerate((2, 70, 71, 73), 1))
    + "</TIME_ORDER>"
    + "".join(
        f'<TIER TIER_ID="{tier}" PARTICIPANT="{who}"><ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a{len(text)}" '
        f'TIME_SLOT_REF1="ts{slot}" TIME_SLOT_REF2="ts{slot + 1}"><ANNOTATION_VALUE>{text}</ANNOTATION_VALUE>'
        "</ALIGNABLE_ANNOTATION></ANNOTATION></TIER>"
        for tier, who, slot, text in [
            ("Zoë", "", 3, SECOND),
            ("gesture", "Zoë", 1, "waves"),
            ("A", "Ms. Ito", 1, FIRST),
        ]
    )
    + "</ANNOTATION_DOCUMENT>",
}
WITH_STARTS = {
    "otter.txt": "Tuesday maths\nTue, Mar 10, 2026 9:15AM • 1:13\n\nSUMMARY KEYWORDS\nstop, look\n\nSPEAKERS\n"
    f"Ms. Ito, Zoë\n\nMs. Ito  0:02  \n{FIRST}\n\nZoë  1:11  \nYes.\n\nTranscribed by https://otter.ai\n",
    "rev.txt": "Ms. Ito (00:02):\nLook up. [inaudible 00:00:04]\n\n(00:30)\nRemember: we stop at 10:30, right?\n\n"
    "Zoë (01:11):\nYes.\n",
    "word.txt": f"Audio file\nmaths.m4a\nTranscript\n00:00:02 Ms. Ito\n{FIRST}\n00:01:11 Zoë\nYes.\n",
    "typed.txt": f"[0:02] Ms. Ito: {FIRST}\n[1:11] Zoë: Yes.\n",
    "cloud_chat.txt": f"00:00:02\tMs. Ito:\t{FIRST}\n00:01:11\tZoë:\tYes.\n",
    "chat.sbv": f"00:00:02.000,00:00:05.000\nMs. Ito: {FIRST}\n\n00:01:11.000,00:01:14.000\nZoë: Yes.\n",
}
UNTIMED = {
    "numbered.txt": f"Teacher: Ms. Ito\nClass: 4B\n\n1. Ms. Ito (She/Her): {FIRST}\n2. Zoë:Yes.\n",
    "plain.txt": "Date: Tuesday\nTopic: stopping\n\nMs. Ito: Look up.\n"
    "Remember: we stop at 10:30, right?\n\nZoë:\nYes.\n",
    "meet.txt": "Notes\nSummary\nLooking Up: the class was asked to.\n\nMaths - Transcript\n00:00:00\n \n"
    f"Ms. Ito: {FIRST}\nZoë: Yes.\n \nTranscription ended after 00:01:13\n",
}


@pytest.mark.parametrize("name", WITH_ENDS | WITH_STARTS | UNTIMED)
def test_each_export_gives_the_same_turns_and_no_time_that_it_lacks(tmp_path, name):
    times = (2, 70, 71, 73) if name in WITH_ENDS else (2, None, 71, None) if name in WITH_STARTS else [None] * 4
    path = written(tmp_path, name, (WITH_ENDS | WITH_STARTS | UNTIMED)[name])
    assert turns_of(path)[0] == [("Ms. Ito", *times[:2], FIRST), ("Zoë", *times[2:], SECOND)]
    assert READERS[path.suffix](path).typed == ("chat" in name)


def test_a_teams_document(tmp_path):
    document = docx.Document()
    for text in [
        "Maths",
        "1m 13s",
        "\nMs. Ito started transcription",
        f"\nMs. Ito   0:02\n{FIRST}",
        "\nZoë   1:11\nYes.",
    ]:
        document.add_paragraph(text)
    document.save(tmp_path / "a.docx")
    assert turns_of(tmp_path / "a.docx")[0] == [("Ms. Ito", 2, None, FIRST), ("Zoë", 71, None, SECOND)]


def test_talkbank_marks_are_not_speech(tmp_path):
    text = (
        "@UTF8\n@Begin\n@Participants:\tTEA Ms_Ito Teacher, CHI Target_Child\n"
        "*TEA:\tlook up &=points (.) , okay ? \x152000_7000\x15\n%act:\tpoints\n*CHI:\t[- spa] sí xxx .\n@End\n"
    )
    turns, people = turns_of(written(tmp_path, "a.cha", text))
    assert turns == [("Ms. Ito", 2, 7, "look up, okay?"), ("CHI", None, None, "sí.")]
    assert [person.role for person in people] == ["teacher", "student"]


def test_zooms_time_of_day_counts_from_the_first_caption_even_past_midnight(tmp_path):
    path = written(tmp_path, "a.txt", "[Ms. Ito] 23:59:50\nLook up.\n\n[Zoë] 00:00:10\nYes.\n")
    assert [turn[1] for turn in turns_of(path)[0]] == [0, 20]


@pytest.mark.parametrize(
    "private",
    [
        "09:00:05 From Zoë to Ms. Ito(Direct Message):\n\tA secret.\n\tMore secret.",
        "09:00:05 From Zoë to Ms. Ito:\n\tA secret.",
        "09:00:05\t From  Zoë  to  Ms. Ito(Privately) : A secret.",
        "09:00:05 From Zoë :) to Ms. Ito(Direct Message):\n\tA secret.",
        "09:00:05 From Zoë to Hosts and panelists:\n\tA secret.",
        "09:00:05 De Zoë a Ms. Ito(Mensaje directo):\n\tA secret.",
    ],
)
def test_private_messages_reach_no_file_of_the_archive(empty, tmp_path, private):
    chat = (
        f"09:00:00 From Ms. Ito to Everyone:\n\tLook up.\n{private}\n"
        '09:00:09 From Zoë to Everyone:\n\tReplying to "Look up."\n\tYes.\n\tAl, Bo:👍\n'
        '09:00:10 From Al to Everyone:\n\tReacted to "Yes." with 👍\n'
    )
    (imported,) = empty.import_files(written(tmp_path, "chat.txt", chat))
    lesson = empty.facts("chat")
    assert [(f.args, f.start, f.value) for f in lesson.facts if f.predicate == "turn"] == [
        (["Ms. Ito"], 0, "Look up."),
        (["Zoë"], 9, "Yes."),
    ]
    assert lesson.header.carries.typed and "private" in imported.messages[0]
    assert "secret" not in empty.archive.source("chat")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "Milk\nEggs\n", "no turns can be told"),
        ("a.txt", "09:00:00 从 李 对 所有人:\n\t你好\n", "private messages can't be told"),
        ("a.txt", "09:00:00 Från Ola till Eva(Privat) : Hej\n", "private messages can't be told"),
        ("a.csv", "From,To,Message\nAl,Ms. Ito,Psst\n", "no speech; private messages are left out"),
        ("a.cha", "@Begin\n*CHI:\tyes", "cut off"),
        ("a.json", '{"segments": [{"start": 1', "not Whisper's JSON"),
        ("a.json", '{"name": "package"}', "not Whisper's JSON"),
        ("a.eaf", "<ANNOTATION_DOCUMENT", "not a whole ELAN file"),
        ("a.docx", "PK cut", "not a whole Word document"),
        ("a.rttm", "SPEAKER a 1 0.4", "line 1: it needs a start"),
        ("a.rttm", "SPEAKER a 1 0 1 <NA> <NA> x\nSPEAKER b 1 0 1 <NA> <NA> x", "2 recordings"),
        ("a.cha", "Hello", "no speech"),
    ],
)
def test_a_bad_export_names_its_cause(empty, tmp_path, name, content, message):
    with pytest.raises(InputError, match=rf"^\S*{name}\W.*{message}[^\n]*$"):
        empty.import_files(written(tmp_path, name, content))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("list.txt", "1. Marsh, Zoë\n\n2. Al Bo\n"),
        ("classroom.csv", "Last Name;First Name;Email\nMarsh;Zoë;z@example.org\nBo;Al;a@example.org\n"),
        ("canvas.csv", 'Student,ID\n  Points Possible,\n"Marsh, Zoë",1\n"Bo, Al",2\n"Student, Test",3\n'),
        ("moodle.csv", "User full name,Event name\nZoë Marsh,Viewed\nAl Bo,Viewed\nZoë Marsh,Viewed\n"),
    ],
)
def test_rosters(tmp_path, name, content):
    assert [person.name for person in read_roster(written(tmp_path, name, content))] == ["Zoë Marsh", "Al Bo"]


@pytest.mark.parametrize(
    ("name", "content", "times"),
    [
        ("a.txt", "Tuesday\n1. Do now (5 min): page 4\n2. Gallery walk - 20 minutes", [(None, 300), (None, 1200)]),
        ("a.txt", "0-5 Do now\n5–25 Gallery walk", [(0, None), (300, None)]),
        ("a.txt", "Duration: 25 minutes\n9:00-9:05 Do now\n9:05-9:25 Gallery walk", [(0, None), (300, None)]),
        ("a.txt", "Do now: problems 1-4 (5 min)\nGallery walk (20-25 min)", [(None, 300), (None, 1200)]),
        ("a.txt", "- Do now\n- Gallery walk", [(None, None), (None, None)]),
        ("a.csv", "Start;Activity\n0:00;Do now\n5:30;Gallery walk", [(0, None), (330, None)]),
        ("a.csv", "Activity,Minutes\nDo now,5\nGallery walk,20\nTotal,25", [(None, 300), (None, 1200)]),
    ],
)
def test_plans(tmp_path, name, content, times):
    plan = read_plan(written(tmp_path, name, content))
    assert [(step.name, step.start, step.length) for step in plan] == [
        ("Do now", *times[0]),
        ("Gallery walk", *times[1]),
    ]
