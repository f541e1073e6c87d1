"""Layouts with a turn on each line: "Name: text", with or without a time, as people type it and Meet saves it."""

import re
from pathlib import Path

from lessonlens.perception.readers.clock import CLOCK, seconds
from lessonlens.perception.readers.files import tidy
from lessonlens.perception.readers.spoken_text import labelled
from lessonlens.perception.readers.timing import rescale
from lessonlens.perception.transcript import Piece, Transcript

_SPAN = rf"(?P<start>{CLOCK})(?: ?(?:-->|[-–]) ?(?P<end>{CLOCK}))?"
_TIMED = (
    re.compile(rf"[(\[]?{_SPAN}[)\]]?(?: [-–|])?(?: (?P<rest>.*))?"),
    re.compile(rf"(?P<name>[^:?!]{{1,60}}?):? ?[(\[]{_SPAN}[)\]]:? (?P<rest>.*)"),
)
_SENTENCES_OF_PLAIN_TALK = 20


def read_dialogue(path: Path, lines: list[str]) -> Transcript | None:
    cues: list[Piece] = []
    block_times: dict[int, float | None] = {}
    for number, line in enumerate(map(tidy, lines), 1):
        line = re.sub(r"^\*\*(.{1,60}?):?\*\*:?", r"\1:", line)
        timed = next(filter(None, (pattern.fullmatch(line) for pattern in _TIMED)), None)
        if timed and not timed["rest"]:
            block_times[len(cues)] = seconds(timed["start"])
        elif timed:
            text = f"{name}: {timed['rest']}" if (name := timed.groupdict().get("name")) else timed["rest"]
            cues.append(Piece(None, text, seconds(timed["start"]), seconds(timed["end"]), f"line {number}"))
        elif line:
            cues.append(Piece(None, line, None, None, f"line {number}"))
    pieces = labelled(cues)
    named = any(piece.speaker for piece in pieces)
    # A time above a block of several turns, as Meet writes it, is the time of none of them.
    if len(block_times) > (0.8 * len({piece.turn_label for piece in pieces}) if named else 1):
        for index, start in block_times.items():
            for cue in cues[index : index + 1]:
                cue.start = start
        pieces = labelled(cues)
    if not named and all(piece.start is None for piece in pieces):
        return Transcript(pieces) if _is_talk(pieces) else None
    opening = next(i for i, piece in enumerate(pieces) if (piece.speaker if named else piece.start is not None))
    pieces = _joined(pieces[opening:])
    rescale(pieces, on_a_clock=False)
    return Transcript(pieces)


def _is_talk(pieces: list[Piece]) -> bool:
    """Whisper's plain text has neither names nor times, and must not be mistaken for any other text file."""
    text = " ".join(piece.text for piece in pieces)
    return len(re.findall(r"[.?!。](?:\s|$)", text)) >= _SENTENCES_OF_PLAIN_TALK and "?" in text


def _joined(pieces: list[Piece]) -> list[Piece]:
    """A line with neither name nor time is the rest of the one above."""
    groups: list[list[Piece]] = []
    for piece in pieces:
        if groups and piece.start is None and piece.turn_label == groups[-1][0].turn_label:
            groups[-1].append(piece)
        else:
            groups.append([piece])
    for group in groups:
        group[0].text = tidy(" ".join(piece.text for piece in group))
    return [group[0] for group in groups if group[0].text]
