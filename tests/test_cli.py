import json
import subprocess
import sys

import pytest
from builders import SCRIPT, lesson, write_facts


def test_import_list_print_and_delete(command, tmp_path):
    assert command("import", write_facts(tmp_path, lesson(SCRIPT)))[:2] == (0, "Imported “small”: 10 turns\n")
    assert "10 turns" in command("lessons")[1]
    turns = [fact["turn"] for fact in map(json.loads, command("facts", "small")[1].splitlines()[1:])]
    assert turns == sorted(turns)
    assert command("delete", "small", "--yes")[0] == 0
    assert command("lessons", "--json")[1] == "[]\n"


@pytest.mark.parametrize(
    "arguments",
    [
        ("facts", "nowhere"),
        ("import", "missing.vtt"),
        ("run", "turn |"),
        ("ask", " "),
        ("ask", "why " * 500),
        ("ask", "Who spoke?", "--lesson", "nowhere"),
        ("ask", "Who spoke?", "--base-url", "localhost", "--model", "m"),
        ("batch", "missing.jsonl", "--out", "out.jsonl"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(lens, command, arguments):
    status, out, error = command(*arguments)
    assert (status, out, error.count("\n")) == (2, "", 1)


def test_an_answer_is_shown_with_quotes_and_markup_stays_text(empty, command, tmp_path):
    empty.import_files(write_facts(tmp_path, lesson([("Will", 61, 62, "[bold]Hi\x1b[2J", "claim")])))
    status, out, _ = command("run", "claim | who")
    assert (status, out.splitlines()[2]) == (0, "  [1:01, turn 1] Will: “[bold]Hi [2J”")
    status, out, _ = command("run", "revoicing | count", "--json")
    assert (status, json.loads(out)["reason"]) == (0, "not_observed")


def test_batch_answers_the_good_lines_and_marks_the_bad(lens, command, tmp_path, mock_server):
    requests = [
        {"id": 1, "question": "How many turns?", "lesson": None},
        {"id": "b"},
        {"id": 3, "question": "x", "lesson": "y"},
    ]
    (tmp_path / "in.jsonl").write_text("{oops\n" + "\n".join(map(json.dumps, requests)))
    mock_server.replies = ["turn | count"]
    model = ("--base-url", mock_server.url, "--model", "m")
    assert command("batch", tmp_path / "in.jsonl", "--out", tmp_path / "out.jsonl", *model)[0] == 2
    answers = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text(encoding="utf-8").splitlines()]
    assert [(a["id"], a["status"], a["value"]) for a in answers] == [
        (None, "error", None),
        (1, "answered", 10),
        ("b", "error", None),
        (3, "error", None),
    ]


def test_light_commands_never_import_torch(lens):
    script = """
import sys
from lessonlens.cli.main import app
for arguments in (["--help"], ["facts", "small"], ["run", "turn | count"]):
    app(arguments, standalone_mode=False)
assert not {"torch", "transformers", "langgraph"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
