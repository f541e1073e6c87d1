"""Coded lessons as text: a sentence on each line, with its codes after a bar (docs/coding.md)."""

from pathlib import Path

from lessonlens.perception.acts import HEADS, NONE
from lessonlens.perception.labels import CODES, Labels
from lessonlens.perception.readers.files import read_text
from lessonlens.perception.transcript import Piece
from lessonlens.schema.errors import InputError


def read_coded_text(path: Path) -> tuple[list[Piece], dict[int, Labels]]:
    """The sentences, and the labels of each by its line number."""
    first, *lines = read_text(path).split("\n")
    if not first.startswith("teacher: "):
        raise InputError(f"{path}, line 1: a coded lesson starts with “teacher: NAME”")
    teacher = first.removeprefix("teacher: ").partition(" | ")[0]
    pieces: list[Piece] = []
    labels = {}
    speaker, turn = None, 0
    for number, line in enumerate(lines, 2):
        text, _, codes = line.partition(" | ")
        if not line.strip():
            continue
        if not line.startswith(" "):
            speaker, _, text = text.partition(": ")
            turn = number
        labels[number] = line_labels(codes.split(), f"{path}, line {number}")
        piece = Piece(speaker, text.strip(), None, None, f"line {number}", row=number, turn_label=str(turn))
        piece.role, piece.is_sentence = "teacher" if speaker == teacher else "student", True
        pieces.append(piece)
    return pieces, labels


def line_labels(codes: list[str], where: str) -> Labels:
    if unknown := [code for code in codes if code not in CODES]:
        raise InputError(f"{where}: {unknown[0]!r} is not a code")
    return dict.fromkeys(HEADS.keys() - {"role"}, NONE) | dict(CODES[code] for code in codes)
