"""Tells what was said from the names and notes that are written around it."""

import re
from collections import Counter
from dataclasses import replace

from lessonlens.linking.spelling import frequency
from lessonlens.linking.words import fold
from lessonlens.perception.readers.files import tidy
from lessonlens.perception.transcript import Piece

LABEL = re.compile(r"(?:- ?|>> ?)?([^:：?!\"]{1,60})(?::(?: |$|(?=[^\W\d]))|：)(.*)")
_BRACKETED_LABEL = re.compile(r"^\[((?:speaker|spk)[ _]?\w+)\]:? ", re.IGNORECASE)
_COMMON_WORD = 4.5  # on the Zipf scale
_NOT_NAMES = re.compile(
    r"(remember|note|question|answer|example|problem|step|hint|first|second|third|next|okay|ok|so|now|look|listen|rule"
    r"|reminder|homework|learning target|objective|goal|title|topic|date|number|part|summary|keywords|attendees"
    r"|speakers|participants|duration|length|time|subject|grade|school|lesson|location|recorded|transcriber|https?"
    r"|action items|recuerden|recuerda|nota|pregunta|respuesta|ejemplo|paso|ojo|fecha|tema|resumen|asistentes)s?( \d+)?"
)
_TIMED_NOTE = re.compile(r"\s*[\[(](?:[a-z][a-z ]{0,30} )?\d{1,2}:\d\d(?::\d\d)?\]|\s*\([a-z ]{1,30} \d\d:\d\d:\d\d\)")
_NOTE = re.compile(r"\[[^\]]*\]|\([^)]*\)|[♪♫ ]+")


def is_a_note(text: str) -> bool:
    """Such as [Music] or (bell rings)."""
    return bool(_NOTE.fullmatch(text))


def without_notes(text: str) -> str:
    """Without a transcriber's timed notes, such as [crosstalk 00:00:38]."""
    return tidy(_TIMED_NOTE.sub("", text))


def could_be_a_name(label: str) -> bool:
    words = re.sub(r"\(.*\)", "", label).split()
    return not _NOT_NAMES.fullmatch(fold(label)) and 0 < len(words) <= 5 and any(map(str.isalpha, label))


def _label(line: str) -> re.Match[str] | None:
    return LABEL.fullmatch(_BRACKETED_LABEL.sub(r"\1: ", line))


def labelled(cues: list[Piece]) -> list[Piece]:
    """Splits "Name: text". A cue with no name continues the speaker before it."""
    found = [match for cue in cues for line in cue.text.split("\n") if (match := _label(tidy(line)))]
    uses = Counter(match[1] for match in found)
    # Where few cues carry a name, a lone "Word: and so on" is likelier part of a sentence.
    sparse = len(found) < 0.8 * len(cues) and sum(not match[2][:1].islower() for match in found) > len(found) / 2
    nameless = len(found) < 0.05 * len(cues) and max(uses.values(), default=0) < 2

    def is_name(label: str, speech: str) -> bool:
        if nameless or not could_be_a_name(label):
            return False
        words = re.sub(r"\(.*\)", "", label).split()
        looks_proper = len(words) == 1 or not (words[0][0].islower() or words[-1][0].islower())
        in_a_sentence = sparse and speech[:1].islower() and frequency(words[0].lower()) > _COMMON_WORD
        return (uses[label] > 1 and (looks_proper or not sparse)) or (looks_proper and not in_a_sentence)

    pieces: list[Piece] = []
    speaker, turn = None, None
    for cue in cues:
        parts: list[Piece] = []
        for line in map(tidy, cue.text.split("\n")):
            match = _label(line)
            could_start = not parts or line.startswith(("-", ">>")) or not parts[-1].text[-1:].isalnum()
            if match and is_name(match[1], match[2]) and (could_start or uses[match[1]] > 1):
                speaker, turn, line = match[1].strip(), f"{len(pieces)}.{len(parts)}", match[2]
            elif line.startswith(">>"):  # captioners' mark for another speaker
                speaker, turn, line = None, f"{len(pieces)}.{len(parts)}", line[2:]
            elif is_a_note(line):
                continue
            elif parts:
                parts[-1].text += f" {line}"
                continue
            parts.append(replace(cue, speaker=speaker, text=line, turn_label=turn))
        for part in parts:
            part.text, part.end = without_notes(part.text), cue.end if len(parts) == 1 else None
        pieces += parts
    return pieces
