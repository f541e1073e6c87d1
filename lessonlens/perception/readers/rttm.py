"""RTTM: who spoke when, with no words."""

from pathlib import Path

from lessonlens.perception.readers.clock import seconds
from lessonlens.perception.readers.files import read_lines
from lessonlens.perception.readers.timing import in_order
from lessonlens.perception.transcript import Piece, Transcript
from lessonlens.schema.errors import InputError


def read_rttm(path: Path) -> Transcript:
    pieces, recordings = [], set()
    for number, fields in enumerate(map(str.split, read_lines(path)), 1):
        if not fields or fields[0].upper() != "SPEAKER":
            continue
        start, length = map(seconds, fields[3:5]) if len(fields) >= 8 else (None, None)
        if start is None or length is None:
            raise InputError(f"{path}, line {number}: it needs a start, a duration and a speaker in fields 4, 5 and 8")
        recordings.add(fields[1])
        name = " ".join(fields[7 : max(8, len(fields) - 2)])
        pieces.append(Piece(None if name == "<NA>" else name, "", start, round(start + length, 3), f"line {number}"))
    if len(recordings) > 1:
        raise InputError(f"{path}: it holds {len(recordings)} recordings; save each as a file of its own")
    return Transcript(in_order(pieces))
