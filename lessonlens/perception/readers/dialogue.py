"""Layouts with a turn on each line: "Name: text", with or without a time, as people type it and Meet saves it."""

import re
from pathlib import Path

from lessonlens.perception.readers.clock import CLOCK, seconds
from lessonlens.perception.readers.files import tidy
from lessonlens.perception.readers.spoken_text import LABEL, could_be_a_name, labelled
from lessonlens.perception.readers.timing import rescale
from lessonlens.perception.transcript import Piece, Transcript

_SPAN = rf"(?P<start>{CLOCK})(?: ?(?:-->|[-–]) ?(?P<end>{CLOCK}))?"
_TIMED = (
    re.compile(rf"[(\[]?{_SPAN}[)\]]?(?: [-–|])?(?: (?P<rest>.*))?"),
    re.compile(rf"(?P<name>[^:?!]{{1,60}}?):? ?[(\[]{_SPAN}[)\]]:? (?P<rest>.*)"),
)
_IN_COLUMNS = re.compile(rf"^([^\t:]{{1,60}}?):?(?:\t| {{3,}})({CLOCK})(?:\t| {{3,}})(?=\S)")
_CAPITALISED = r"((?:[A-ZÀ-Þ][\w.'-]{0,20} ){0,3}[A-ZÀ-Þ\d][\w'-]{0,20})"
_OTHER_LABELS = (re.compile(rf"^{_CAPITALISED}()$"), re.compile(rf"^{_CAPITALISED} [-–—] (.+)$"))
_NUMBER = re.compile(r"^\d{1,4}[.)]? (?=\D)")
_SENTENCES_OF_PLAIN_TALK = 20


def read_dialogue(path: Path, lines: list[str]) -> Transcript | None:
    cues: list[Piece] = []
    block_times: dict[int, float | None] = {}
    lines = [tidy(_IN_COLUMNS.sub(r"\1 (\2): ", line)) for line in lines]
    for number, line in enumerate(_with_colons(_without_numbers(_without_heading_block(lines))), 1):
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
    # Meeting notes have headings with colons too, but none comes twice.
    if (
        "Summary" in lines
        and named
        and len({p.speaker for p in pieces if p.speaker}) == len({p.turn_label for p in pieces if p.speaker})
    ):
        return None
    opening = next(i for i, piece in enumerate(pieces) if (piece.speaker if named else piece.start is not None))
    pieces = _joined(pieces[opening:])
    rescale(pieces, on_a_clock=False)
    return Transcript(pieces)


def _without_heading_block(lines: list[str]) -> list[str]:
    """Such as "Teacher: Ms. Reyes", "Class: 4B" and "Date: Monday", set off above the talk."""
    first = next((index for index, line in enumerate(lines) if line), 0)
    last = next((index for index in range(first, len(lines)) if not lines[index]), 0)
    block = [LABEL.fullmatch(line) for line in lines[first:last]]
    fields = [match for match in block if match]
    is_heading = any(not could_be_a_name(field[1]) or field[1].lower() in ("class", "observer") for field in fields)
    is_talk = any(field[2].endswith((".", "?", "!")) and len(field[2].split()) > 3 for field in fields)
    return (
        [""] * last + lines[last:] if is_heading and not is_talk and len(block) <= 12 and any(lines[last:]) else lines
    )


def _without_numbers(lines: list[str]) -> list[str]:
    """Researchers number their lines."""
    numbered = sum(bool(_NUMBER.match(line)) for line in lines) > 0.7 * sum(map(bool, lines))
    return [_NUMBER.sub("", line) for line in lines] if numbered else lines


def _with_colons(lines: list[str]) -> list[str]:
    """Where names stand on lines of their own, or before a dash, in place of a colon."""
    filled = sum(map(bool, lines))
    if sum(bool(LABEL.fullmatch(line) or re.search(f"{CLOCK}$", line)) for line in lines) >= filled / 5:
        return lines
    for pattern in _OTHER_LABELS:
        names = [match[1] for line in lines if (match := pattern.fullmatch(line)) and could_be_a_name(match[1])]
        if len(names) > filled / 3 and len(set(names)) < len(names):
            return [pattern.sub(r"\1: \2", line).strip() if pattern.fullmatch(line) else line for line in lines]
    return lines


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
