"""Layouts that put a name and a time on one line and the speech under it: Otter, Rev, Teams, Word and Zoom."""

import re
from itertools import pairwise
from pathlib import Path

from lessonlens.perception.readers.clock import CLOCK, seconds
from lessonlens.perception.readers.files import tidy
from lessonlens.perception.readers.spoken_text import LABEL, could_be_a_name, is_a_note, without_notes
from lessonlens.perception.readers.timing import from_time_of_day, rescale
from lessonlens.perception.transcript import Piece, Transcript

_NAME, _TIME = r"(?P<name>[^\s:?!\[][^:?!]{0,60}?)", rf"(?P<time>{CLOCK})"
_ZOOM = re.compile(rf"\[{_NAME}\] +{_TIME}")
_REV = re.compile(rf"{_NAME}:? *[(\[]{_TIME}[)\]]:?")
_HEADINGS = (
    _ZOOM,
    _REV,
    re.compile(rf"{_NAME}(?:\s\s+|\t| [-–|•] ){_TIME}"),  # Otter and Teams
    re.compile(rf"{_NAME}:? {_TIME}"),
    re.compile(rf"[(\[]?{_TIME}[)\]]?\s+(?:[-–] )?(?P<name>[^\s\d:?!][^:?!]{{0,60}}?)(?<![.,]):?"),  # Word
)
_BARE_TIME = re.compile(rf"[(\[]?({CLOCK})[)\]]?:?")
_DATE = re.compile(r".*[ ,/.-]\d{4},?( .*)?|\d{4}-\d\d-\d\d.*|(mon|tue|wed|thu|fri|sat|sun)\w*, .*", re.IGNORECASE)


def read_paragraphs(path: Path, lines: list[str]) -> Transcript | None:
    lines = [line.strip() for line in lines]
    filled = [index for index, line in enumerate(lines) if line]
    pattern, headings = max(((p, _headings(p, lines)) for p in _HEADINGS), key=lambda found: len(found[1]))
    answered = sum(index in headings and after not in headings for index, after in pairwise(filled))
    named_inline = sum(bool((label := LABEL.fullmatch(line)) and could_be_a_name(label[1])) for line in lines)
    if answered <= len(headings) / 2 or named_inline > 2 * len(headings) + 5 * (len(headings) > 1):
        return None
    pieces: list[Piece] = []
    for index in filled:
        line, place = lines[index], f"line {index + 1}"
        if heading := headings.get(index):
            pieces.append(Piece(tidy(heading["name"]), "", seconds(heading["time"]), None, place, turn_label=place))
        elif bare := _BARE_TIME.fullmatch(line):
            # Rev marks a new paragraph of the same speaker so; Otter, a speaker whom it could not name.
            above = pieces[-1] if pieces and pattern is _REV else Piece(None, "", None, None, place, turn_label=place)
            pieces.append(Piece(above.speaker, "", seconds(bare[1]), None, place, turn_label=above.turn_label))
        elif pieces and (untimed := _untimed_heading(line, pieces, after_a_gap=not lines[index - 1])):
            pieces.append(Piece(*untimed, None, None, place, turn_label=place))
        elif pieces and not (pieces[-1].text and is_a_note(line)):
            pieces[-1].text += f" {line}"
    for piece in pieces:
        piece.text = without_notes(piece.text)
    pieces = [piece for piece in pieces if piece.text]
    if pattern is _ZOOM:
        from_time_of_day(pieces)
    rescale(pieces, on_a_clock=False)
    return Transcript(pieces)


def _headings(pattern: re.Pattern[str], lines: list[str]) -> dict[int, re.Match[str]]:
    found = ((index, pattern.fullmatch(line)) for index, line in enumerate(lines) if len(line) < 100)
    return {
        index: match
        for index, match in found
        if match
        and could_be_a_name(match["name"])
        and not _DATE.fullmatch(match["name"].partition("(")[0].strip())
        # "We stop at 10:30" is speech.
        and not (pattern in _HEADINGS[3:] and match["name"].split()[-1].islower())
    }


def _untimed_heading(line: str, pieces: list[Piece], after_a_gap: bool) -> tuple[str, str] | None:
    """The speaker and any words of a turn that was added with no time."""
    if not (after_a_gap and pieces[-1].text):
        return None
    name, colon, said = map(tidy, line.partition(":"))
    is_known = any(piece.speaker == name for piece in pieces[-200:])
    return (name, said) if is_known or (colon and not said and name.istitle() and could_be_a_name(name)) else None
