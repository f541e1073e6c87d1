"""WebVTT and SRT.

The caption libraries skip a broken cue in silence, give no line numbers, and misread Teams' unpadded times.
"""

import datetime
import html
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path

from lessonlens.perception.readers.files import read_text, tidy
from lessonlens.perception.readers.spoken_text import could_be_a_name, is_a_note, labelled
from lessonlens.perception.readers.timing import in_order, shift
from lessonlens.perception.transcript import Piece, Transcript
from lessonlens.schema.errors import InputError

_TIME = r"(?:(\d+):)?(\d{1,2}):(\d{1,2})(?:[.,](\d{1,3}))?"
TIMING = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}(?:\s.*)?")
_VOICE = re.compile(r"<v(?:\.[^\s>]*)?\s([^<>]*)>", re.IGNORECASE)
_TAG = re.compile(r"</?(?:v|c|b|i|u|font|lang|ruby|rt)(?:[.\s][^<>]*)?>|<[\d:.]+>|\{\\an\d\}", re.IGNORECASE)
_WORD_TIME = re.compile(r"<[\d:.]+><c>")
_JUST_PAST_THE_HOUR = 300
_TIME_OF_DAY_FROM = 6 * 3600


def read_captions(path: Path) -> Transcript:
    return parse_captions(path, read_text(path))


def parse_captions(path: Path, text: str) -> Transcript:
    cues = list(_cues(path, text.split("\n")))
    warnings = _from_zero(cues)
    cues = _without_highlights(cues) if text.count("<u>") > len(cues) / 3 else cues
    if _WORD_TIME.search(text) or _is_rolling(cues):
        return Transcript(_unrolled(cues), warnings)
    pieces = [piece for cue in cues for piece in _voices(cue)]
    if not any(piece.speaker for piece in pieces):
        pieces = labelled(_names_from_first_lines(pieces))
    for piece in pieces:
        piece.text = tidy(piece.text)
    spoken = [piece for piece in pieces if piece.text and (piece.speaker or not is_a_note(piece.text))]
    return Transcript(in_order(spoken), warnings)


def _from_zero(cues: list[Piece]) -> list[str]:
    """Video editors start their clock at one hour, or at ten, and some tools write the time of day."""
    first = min(cue.start or 0 for cue in cues)
    zero = first - first % 3600 if first % 3600 <= _JUST_PAST_THE_HOUR else first * (first > _TIME_OF_DAY_FROM)
    shift(cues, -zero)
    return [f"its clock starts at {datetime.timedelta(seconds=int(zero))}, which is taken as zero"] if zero else []


def _names_from_first_lines(cues: list[Piece]) -> list[Piece]:
    """Older Teams documents give the name a line of its own, and Meet's captions put that in brackets."""
    split = [cue.text.partition("\n") for cue in cues]
    firsts = {name for name, _, _ in split}
    always = all(speech and ":" not in name for name, _, speech in split) and len(firsts) < len(cues)
    always = always and sum(map(_is_a_bare_name, firsts)) >= len(firsts) / 2
    for cue, (name, _, speech) in zip(cues, split, strict=True):
        bracketed = re.fullmatch(r"\((.*)\)", name.strip())
        if always or (bracketed and speech and _is_a_bare_name(bracketed[1])):
            cue.text = f"{bracketed[1] if bracketed else name.strip()}: {tidy(speech)}"
    return cues


def _is_a_bare_name(line: str) -> bool:
    return could_be_a_name(line) and not re.search(r"[:?!]|[.,]$", line) and line.istitle()


def _without_highlights(cues: list[Piece]) -> list[Piece]:
    """Whisper can repeat a caption for each of its words, with that word underlined."""
    runs = [list(run) for _, run in groupby(cues, key=lambda cue: _plain(cue.text))]
    return [replace(run[0], end=run[-1].end) for run in runs]


def _cues(path: Path, lines: list[str]) -> Iterator[Piece]:
    starts = [i for i, line in enumerate(lines) if TIMING.fullmatch(line) or _looks_timed(line)]
    if not starts:
        raise InputError(f"{path}, line 1: there are no captions (lines such as 00:01:02.000 --> 00:01:05.000)")
    for start, following in zip(starts, [*starts[1:], len(lines)], strict=True):
        where = f"{path}, line {start + 1}"
        timing = TIMING.fullmatch(lines[start])
        if not timing:
            raise InputError(f"{where}: the times {lines[start].strip()[:60]!r} are broken or cut off")
        begin, end = _seconds(*timing.groups()[:4]), _seconds(*timing.groups()[4:])
        if end < begin:
            raise InputError(f"{where}: the caption ends before it starts")
        body = _body(lines[start + 1 : following], is_last=following == len(lines))
        if following == len(lines) and not body and (len(starts) == 1 or len(lines) - start < 3):
            raise InputError(f"{where}: the last caption has no text; the file looks cut off")
        yield Piece(None, body, begin, end, place=f"line {start + 1}")


def _looks_timed(line: str) -> bool:
    return bool(re.fullmatch(r"\s*\d+:[\d:.,]*\s*--?>.*|\d\d:\d\d:\d\d[.,][\d -]*", line))


def _body(lines: list[str], is_last: bool) -> str:
    blocks = re.split(r"\n\s*\n", "\n".join(lines).strip())
    # What stands directly above the next cue's times is that cue's id.
    if not is_last and lines and lines[-1].strip():
        blocks[-1] = blocks[-1].rpartition("\n")[0] if len(blocks) > 1 or lines[-1].strip().isdigit() else blocks[-1]
    extra = [block for block in blocks[1:] if block and not re.match(r"(NOTE|STYLE|REGION)\b|\d+$", block)]
    return "\n".join([blocks[0], *extra])


def _seconds(hours: str | None, minutes: str, whole: str, fraction: str | None) -> float:
    # Older Teams exports pad nothing, so 0:0:3.70 is 3 s and 70 ms.
    unpadded = hours is not None and len(hours) == 1 and (len(minutes) == 1 or len(whole) == 1)
    milliseconds = int((fraction or "") if unpadded and fraction else (fraction or "").ljust(3, "0"))
    return round(int(hours or 0) * 3600 + int(minutes) * 60 + int(whole) + milliseconds / 1000, 3)


def _plain(text: str) -> str:
    return html.unescape(_TAG.sub("", text))


def _voices(cue: Piece) -> Iterator[Piece]:
    before, *voiced = _VOICE.split(cue.text)
    parts = [(None, before), *zip(voiced[::2], voiced[1::2], strict=True)]
    spoken = [(name, _plain(text)) for name, text in parts if _plain(text).strip()]
    for name, text in spoken:
        # Two voices in one cue share its time, and nothing says how.
        end = cue.end if len(spoken) == 1 else None
        yield Piece(tidy(html.unescape(name)) if name else None, text, cue.start, end, cue.place)


def _is_rolling(cues: list[Piece]) -> bool:
    """Most cues start with the line that ended the one before."""
    rolled = sum(a.text.rpartition("\n")[2] == b.text.partition("\n")[0] for a, b in pairwise(cues))
    return rolled > max(2, len(cues) / 2)


def _unrolled(cues: list[Piece]) -> list[Piece]:
    """Automatic captions show each line up to three times, and their ends swallow the pauses."""
    pieces: list[Piece] = []
    shown, turn = "", 0
    for cue in cues:
        line = tidy(_plain(cue.text.rpartition("\n")[2]))
        if line and (line != shown or "\n" in cue.text):
            shown = line
            for index, part in enumerate(line.split(">>")):
                turn += index > 0
                if part.strip() and not is_a_note(part.strip()):
                    pieces.append(Piece(None, part.strip(), cue.start, None, cue.place, turn_label=str(turn)))
    return pieces
