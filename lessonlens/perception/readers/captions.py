"""WebVTT and SRT.

The caption libraries skip a broken cue in silence, give no line numbers, and misread Teams' unpadded times.
"""

import html
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from lessonlens.linking.spelling import frequency
from lessonlens.perception.readers.files import read_text, tidy
from lessonlens.perception.transcript import Piece, Transcript
from lessonlens.schema.errors import InputError

_TIME = r"(?:(\d+):)?(\d{1,2}):(\d{1,2})(?:[.,](\d{1,3}))?"
_TIMING = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}(?:\s.*)?")
_VOICE = re.compile(r"<v(?:\.[^\s>]*)?\s([^<>]*)>", re.IGNORECASE)
_TAG = re.compile(r"</?(?:v|c|b|i|u|font|lang|ruby|rt)(?:[.\s][^<>]*)?>|<[\d:.]+>|\{\\an\d\}", re.IGNORECASE)
_COMMON_WORD = 4.5  # on the Zipf scale
_WORD_TIME = re.compile(r"<[\d:.]+><c>")
_LABEL = re.compile(r"(?:- ?)?([^:：?!\"]{1,60})(?::(?: |$)|：)(.*)")
_NOT_NAMES = re.compile(
    r"(remember|note|question|answer|example|problem|step|hint|first|second|third|next|okay|ok|so|now|look|listen|rule"
    r"|reminder|homework|learning target|objective|goal|title|topic|date|number|part"
    r"|recuerden|recuerda|nota|pregunta|respuesta|ejemplo|paso|ojo)( \d+)?",
    re.IGNORECASE,
)


def read_captions(path: Path) -> Transcript:
    text = read_text(path)
    cues = list(_cues(path, text.split("\n")))
    if _WORD_TIME.search(text):
        return Transcript(_unrolled(cues))
    pieces = [piece for cue in cues for piece in _voices(cue)]
    if not any(piece.speaker for piece in pieces):
        pieces = _labelled(pieces)
    for piece in pieces:
        piece.text = tidy(piece.text)
    return Transcript(pieces)


def _cues(path: Path, lines: list[str]) -> Iterator[Piece]:
    starts = [i for i, line in enumerate(lines) if _TIMING.fullmatch(line) or _looks_timed(line)]
    if not starts:
        raise InputError(f"{path}, line 1: there are no captions (lines such as 00:01:02.000 --> 00:01:05.000)")
    for start, following in zip(starts, [*starts[1:], len(lines)], strict=True):
        where = f"{path}, line {start + 1}"
        timing = _TIMING.fullmatch(lines[start])
        if not timing:
            raise InputError(f"{where}: the times {lines[start].strip()[:60]!r} are broken or cut off")
        begin, end = _seconds(*timing.groups()[:4]), _seconds(*timing.groups()[4:])
        if end < begin:
            raise InputError(f"{where}: the caption ends before it starts")
        body = _body(lines[start + 1 : following], is_last=following == len(lines))
        if following == len(lines) and not body:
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


def _labelled(cues: list[Piece]) -> list[Piece]:
    """Splits "Name: text". A cue with no name continues the speaker before it."""
    found = [match for cue in cues for line in cue.text.split("\n") if (match := _LABEL.fullmatch(tidy(line)))]
    uses = Counter(match[1] for match in found)
    # Where few cues carry a name, a lone "Word: and so on" is likelier part of a sentence.
    sparse = len(found) < 0.8 * len(cues) and sum(not match[2][:1].islower() for match in found) > len(found) / 2

    def is_name(label: str, speech: str) -> bool:
        words = re.sub(r"\(.*\)", "", label).split()
        if _NOT_NAMES.fullmatch(label) or not 0 < len(words) <= 5 or not any(map(str.isalpha, label)):
            return False
        if uses[label] > 1:
            return True
        looks_proper = len(words) == 1 or not (words[0][0].islower() or words[-1][0].islower())
        return looks_proper and not (sparse and speech[:1].islower() and frequency(words[0].lower()) > _COMMON_WORD)

    pieces: list[Piece] = []
    speaker = None
    for cue in cues:
        parts: list[Piece] = []
        for line in map(tidy, cue.text.split("\n")):
            match = _LABEL.fullmatch(line)
            could_start = not parts or line.startswith("-") or not parts[-1].text[-1:].isalnum()
            if match and is_name(match[1], match[2]) and (could_start or uses[match[1]] > 1):
                speaker = match[1].strip()
                parts.append(Piece(speaker, match[2], cue.start, cue.end, cue.place))
            elif parts:
                parts[-1].text += f" {line}"
            else:
                parts.append(Piece(speaker, line, cue.start, cue.end, cue.place))
        for part in parts:
            part.end = cue.end if len(parts) == 1 else None
        pieces += parts
    return pieces


def _unrolled(cues: list[Piece]) -> list[Piece]:
    """Automatic captions show each line up to three times, and their ends swallow the pauses."""
    pieces: list[Piece] = []
    shown, turn = "", 0
    for cue in cues:
        line = tidy(_plain(cue.text.rpartition("\n")[2]))
        if line and line != shown:
            shown = line
            for index, part in enumerate(line.split(">>")):
                turn += index > 0
                if part.strip():
                    pieces.append(Piece(None, part.strip(), cue.start, None, cue.place, turn_label=str(turn)))
    return pieces
