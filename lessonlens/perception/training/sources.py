"""Coded lessons from each kind of source."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from lessonlens.perception.acts import HEADS, NONE, Utterance
from lessonlens.perception.labels import Labels, sheet_labels
from lessonlens.perception.readers.coded_text import line_labels, read_coded_text
from lessonlens.perception.readers.files import read_text, tidy
from lessonlens.perception.readers.tables import read_table
from lessonlens.perception.speakers import identify
from lessonlens.perception.training.network import UNKNOWN, Coded
from lessonlens.perception.transcript import Piece
from lessonlens.perception.turns import join_turns, utterances

WRITTEN_LESSONS = Path(__file__).with_name("lessons")
_MARKS = Path(__file__).with_name("marks")
_MOVES = {"teacher_move", "student_move"}
_STUDENT_ERRORS = ("guess", "right-idea", "diagnose", "careless", "misinterpret", "imprecise")
_SCARCE = 2


def _coded(sentences: Sequence[Utterance], labels: Iterable[Labels], repeats: int = 1) -> Coded:
    table = np.full((len(sentences), len(HEADS)), UNKNOWN)
    for row, (sentence, given) in enumerate(zip(sentences, labels, strict=True)):
        role = {"teacher": {"role": "teacher"}, "student": {"role": NONE}}.get(sentence.role, {})
        for column, (name, head) in enumerate(HEADS.items()):
            if (label := (given | role).get(name)) and head.role in (None, sentence.role):
                table[row, column] = head.labels.index(label)
    return Coded(list(sentences), table, repeats)


def _lesson(pieces: list[Piece], labels: dict[int, Labels], repeats: int) -> Coded:
    turns = join_turns(pieces, identify(pieces, []).speakers)
    rows = (sentence.first.row or 0 for turn in turns for sentence in turn.sentences)
    return _coded(utterances(turns), (labels.get(row, {}) for row in rows), repeats)


def coded_lesson(path: Path) -> Coded:
    if path.suffix.lower() == ".txt":
        return _lesson(*read_coded_text(path), _SCARCE)
    labels = sheet_labels(path)
    for excerpt in _marks().get(path.stem, []):
        labels |= {row: marked | labels.get(row, {}) for row, marked in excerpt.items()}
    return _lesson(read_table(path).pieces, labels, 1)


def marked_excerpts(path: Path) -> list[Coded]:
    """The marked stretches of a TalkMoves lesson on their own, so that their rare acts are seen twice an epoch."""
    pieces = read_table(path).pieces if path.stem in _marks() else []
    return [_lesson([p for p in pieces if p.row in excerpt], excerpt, 1) for excerpt in _marks().get(path.stem, [])]


@cache
def _marks() -> dict[str, list[dict[int, Labels]]]:
    """Model-labelled codes for what TalkMoves leaves out, by lesson, excerpt and row."""
    marks = defaultdict(list)
    for file in sorted(_MARKS.glob("*.txt")):
        for excerpt in read_text(file).split("== ")[1:]:
            heading, *lines = excerpt.strip().split("\n")
            name, _, rows = heading.rpartition(" | ")
            first, last = map(int, rows.split("-"))
            coded = {int(row): codes for row, *codes in map(str.split, filter(None, lines))}
            labels = {row: line_labels(coded.get(row, []), str(file)) for row in range(first, last + 1)}
            marks[name].append(
                {row: {head: given[head] for head in given.keys() - _MOVES} for row, given in labels.items()}
            )
    return dict(marks)


def uptake_exchanges(path: Path) -> list[Coded]:
    """The exchanges of Demszky and others (2021) on which most raters saw high uptake, or none."""
    ratings = {"0.0": NONE, "2.0": "uptake"}
    return [
        _coded(
            [Utterance(tidy(row["student_text"]), 1, "student"), Utterance(tidy(row["teacher_text"]), 2, "teacher")],
            [{}, {"uptake": ratings[row["uptake_majority"]]}],
        )
        for row in csv.DictReader(io.StringIO(read_text(path)))
        if row["uptake_majority"] in ratings
    ]


def bridge_errors(path: Path) -> list[Coded]:
    """Bridge's tutoring exchanges, in which the student's last message is a mistake."""
    exchanges = []
    for exchange in json.loads(read_text(path)):
        before, reply = exchange["c_h"], exchange["c_r"]
        if exchange["e"] in _STUDENT_ERRORS and before[-1]["user"] == "student":
            sentences: list[Utterance] = []
            for message in before + reply:
                role = "student" if message["user"] == "student" else "teacher"
                turn = sentences[-1].turn + (role != sentences[-1].role) if sentences else 1
                sentences.append(Utterance(tidy(message["text"]), turn, role))
            labels: list[Labels] = [{} for _ in sentences]
            labels[len(before) - 1] = {"attempt": "failed_attempt"}
            exchanges.append(_coded(sentences, labels))
    return exchanges
