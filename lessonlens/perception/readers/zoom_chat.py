"""Zoom's saved chat. Only what was sent to everyone is read."""

import re
from pathlib import Path

from lessonlens.perception.readers.clock import seconds
from lessonlens.perception.readers.files import tidy
from lessonlens.perception.readers.privacy import is_everyone, is_marked_private, left_out
from lessonlens.perception.readers.timing import from_time_of_day
from lessonlens.perception.transcript import Piece, Transcript
from lessonlens.schema.errors import InputError

_STAMP = r"(?:\d{4}-\d\d-\d\d )?(?P<time>\d{1,2}:\d\d:\d\d(?: ?[AP]M)?)"
_FROM, _TO = r"\s+(?:From|De|Von|Da|Van)\s+", r"\s+(?:to|To|a|para|à|an|aan|naar)\s+"
_SAVED = (
    re.compile(rf"{_STAMP}{_FROM}(?P<who>.{{1,120}}){_TO}(?P<to>.{{1,120}}):\s*(?P<text>)"),
    re.compile(rf"{_STAMP}{_FROM}(?P<who>[^:]{{1,120}}){_TO}(?P<to>[^:]{{1,120}}):(?P<text>.*)"),
    re.compile(rf"{_STAMP}{_FROM}(?P<who>[^:]{{1,120}}):(?P<text>.*)"),
)
_CLOUD = (re.compile(rf"{_STAMP}\t(?P<who>[^\t]{{1,120}}):(?:\t(?P<text>.*))?"),)
_ADDRESSED = re.compile(r"\d:\d\d:\d\d|\w to \w")
_STAMPED = re.compile(rf"{_STAMP}\s")
_QUOTED = r" [\"“«„](?:.{0,60}?(?:\.\.\.|…) ?[\"”»“]|.{0,200}?[\"”»“])"
_REPLY = re.compile(rf"(Replying to|Respondiendo a|Respondendo a|Réponse à|Antwort auf|In risposta a){_QUOTED}:? ?")
_REACTION = re.compile(
    rf"(Reacted to|Removed an? \S+ reaction from|(Se ha|Ha|A|Hat) [^\"]{{0,30}}(rea[cg]|réag|auf)[^\"]{{0,30}}"
    rf"|Reaccionó a|Reagiu a){_QUOTED}"
)
_REACTED_BELOW = re.compile(r"[^:]+:[^\w\s\x00-\x7f]+")


def read_zoom_chat(path: Path, lines: list[str]) -> Transcript | None:
    starts = [index for index, line in enumerate(lines) if _STAMPED.match(line)]
    found = {layout: [_heading(layout, lines[index]) for index in starts] for layout in (_SAVED, _CLOUD)}
    layout = max(found, key=lambda layout: sum(map(bool, found[layout])))
    if sum(map(bool, found[layout])) <= len(starts) / 2:
        indented = any(lines[i].rstrip().endswith(":") and "".join(lines[i + 1 : i + 2])[:1] == "\t" for i in starts)
        if indented or any(is_marked_private(line[:200]) and _ADDRESSED.search(line[:200]) for line in lines):
            raise InputError(f"{path}: its private messages can't be told apart; use Zoom's “Save chat”, in English")
        return None
    pieces, private = [], 0
    for heading, index, following in zip(found[layout], starts, [*starts[1:], len(lines)], strict=True):
        if heading is None:
            raise InputError(f"{path}, line {index + 1}: this is not the start of a chat message")
        to, body = heading.groupdict().get("to"), lines[index + 1 : following]
        # A heading that was damaged, or that an odd name hides, may be anywhere in the message.
        if (to and not is_everyone(to)) or any(map(is_marked_private, [lines[index], *body])):
            private += 1
        elif said := _said([heading["text"] or "", *body]):
            pieces.append(Piece(tidy(heading["who"]), said, seconds(heading["time"]), None, f"line {index + 1}"))
    if layout is _SAVED:
        from_time_of_day(pieces)
    return Transcript(pieces, left_out(private), typed=True)


def _heading(layout: tuple[re.Pattern[str], ...], line: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.fullmatch(line) for pattern in layout)), None)


def _said(lines: list[str]) -> str:
    first, *rest = [said for line in lines if (said := tidy(line))] or [""]
    text = " ".join([first, *(line for line in rest if not _REACTED_BELOW.fullmatch(line))])
    reply = _REPLY.match(text)
    return "" if _REACTION.match(text) else text[reply.end() if reply else 0 :]
