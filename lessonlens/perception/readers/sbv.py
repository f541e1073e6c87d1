"""SubViewer: Google Meet's chat log, and YouTube's captions."""

import re
from pathlib import Path

from lessonlens.perception.readers.captions import parse_captions
from lessonlens.perception.readers.files import read_text
from lessonlens.perception.transcript import Transcript

_TIMES = re.compile(r"^[ \t]*(\d+:\d+:\d+\.\d+) ?, ?(\d+:\d+:\d+\.\d+)[ \t]*$", re.MULTILINE)


def read_sbv(path: Path) -> Transcript:
    transcript = parse_captions(path, _TIMES.sub(lambda times: times[0].replace(",", " --> "), read_text(path)))
    pieces = transcript.pieces
    lengths = {round(piece.end - (piece.start or 0), 1) for piece in pieces if piece.end is not None}
    # A chat message is shown for a fixed time, which is no talk time.
    if len(lengths) <= 1 and all(piece.speaker for piece in pieces):
        transcript.typed = True
        for piece in pieces:
            piece.end = None
    return transcript
