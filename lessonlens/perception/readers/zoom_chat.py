"""Zoom's saved chat. Only what was sent to everyone is read."""

import re
from pathlib import Path

from lessonlens.linking.words import fold
from lessonlens.perception.readers.clock import CLOCK, seconds
from lessonlens.perception.readers.files import tidy
from lessonlens.perception.readers.timing import from_time_of_day
from lessonlens.perception.transcript import Piece, Transcript
from lessonlens.schema.errors import InputError

_STAMP = rf"(?:\d{{4}}-\d\d-\d\d )?(?P<time>{CLOCK})"
_SAVED = re.compile(rf"{_STAMP}\s+(?:From|De|Von|Da|Van)\s+(?P<who>[^:]{{1,200}}?)\s*:(?P<text>.*)")
_CLOUD = re.compile(rf"{_STAMP}\t(?P<who>[^:\t]{{1,200}}):(?:\t(?P<text>.*))?")
_ANY_HEADING = re.compile(rf"{_STAMP}\s.*:\s*")
_TO = re.compile(r"(.+?)\s+(?:[Tt]o|a|para|à|an|aan|naar)\s+(.+)")
_EVERYONE = re.compile(
    r"(everyone|all|all panelists and attendees|todos|tout le monde|tous|alle|tutti|iedereen)( ?\((in|en) .*\))?"
)
_PRIVATE = re.compile(r"\(.*(priva|prive|direct|direkt|diret).*\)")
_REPLY = re.compile(r"(Replying to|Respondiendo a|Respondendo a|Réponse à|Antwort auf) [\"“«„].*")
_REACTION = re.compile(
    r"(Reacted to|Removed an? \S+ reaction from|Se ha reaccionado a|Reaccionó a|Reagiu a|A réagi à|Hat auf)"
    r" [\"“«„].*"
)


def read_zoom_chat(path: Path, lines: list[str]) -> Transcript | None:
    pattern = max((_SAVED, _CLOUD), key=lambda layout: sum(map(bool, map(layout.fullmatch, lines))))
    headings = [index for index, line in enumerate(lines) if re.match(rf"{_STAMP}\s", line)]
    if sum(bool(pattern.fullmatch(lines[index])) for index in headings) <= len(headings) / 2:
        if any(_ANY_HEADING.fullmatch(lines[i]) and "".join(lines[i + 1 : i + 2]).startswith("\t") for i in headings):
            raise InputError(f"{path}: its private messages can't be told in this language; save the chat in English")
        return None
    pieces, private = [], 0
    for index, following in zip(headings, [*headings[1:], len(lines)], strict=True):
        heading = pattern.fullmatch(lines[index])
        if heading is None:
            raise InputError(f"{path}, line {index + 1}: this is not the start of a chat message")
        who = tidy(heading["who"])
        addressed = _TO.fullmatch(who)
        if _PRIVATE.search(fold(who)) or (addressed and not _EVERYONE.fullmatch(fold(addressed[2]))):
            private += 1
            continue
        body = [said for line in (heading["text"] or "", *lines[index + 1 : following]) if (said := tidy(line))]
        body = body[1:] if body and _REPLY.fullmatch(body[0]) else body
        if body and not _REACTION.fullmatch(body[0]):
            place = f"line {index + 1}"
            pieces.append(
                Piece(addressed[1] if addressed else who, " ".join(body), seconds(heading["time"]), None, place)
            )
    if pattern is _SAVED:
        from_time_of_day(pieces)
    return Transcript(pieces, [f"private messages are left out ({private})"] if private else [], typed=True)
