"""Tells what was said from the names and notes that are written around it."""

import re
from collections import Counter
from dataclasses import replace

from lessonlens.linking.spelling import frequency
from lessonlens.linking.words import fold
from lessonlens.perception.readers.files import tidy
from lessonlens.perception.transcript import Piece

LABEL = re.compile(r"(?:- ?|>> ?)?([^:：?!\"]{1,70})(?::(?: |$|(?<=\D:)(?=[\w¿¡]))|：)(.*)")
_VOICE_NUMBER = re.compile(r"^[\[(]((?:speaker|spk)[ _]?[\w?]+)[\])]:? ", re.IGNORECASE)
_MARKED_UP_NAME = re.compile(r"^(?:- ?)?(?:\*\*(.{1,60}?):?\*\*:?|\[((?:[A-Z][\w.'-]* ?){1,4})\]:?) (?=\S)")
_COMMON_WORD = 4.5  # on the Zipf scale
_SENTENCE_WORD = 5.5
_IN_NAMES = re.compile(r"\(.*\)|\b(s?he|they)/\w+|\b(de|del|la|los|las|el|al|van|von|da|s)\b")
_NOT_NAMES = re.compile(
    r"(remember|note|question|answer|example|problem|step|hint|first|second|third|next|okay|ok|so|now|look|listen|rule"
    r"|reminder|homework|learning target|objective|goal|title|topic|date|number|part|summary|keywords|attendees"
    r"|speakers|participants|duration|length|time|subject|grade"
    r"|school|lesson|location|recorded|class (code|period)|transcriber|https?"
    r"|action items|recuerden|recuerda|nota|pregunta|respuesta|ejemplo|paso|ojo|fecha|tema|resumen|asistentes)s?( \d+)?"
)
_TIMED_NOTE = re.compile(
    r" ?#[\d:-]{8,12}#| ?\[SPEAKER_TURN\]"
    r"| ?[\[(](?:[a-z][a-z ]{0,30} )?\d{1,2}:\d\d(?::\d\d)?\]| ?\([a-z ]{1,30} \d\d:\d\d:\d\d\)"
)
_NOTE = re.compile(r"\[[^\]]*\]|\([^)]*\)|[♪♫ ]+")


def is_a_note(text: str) -> bool:
    """Such as [Music] or (bell rings)."""
    return bool(_NOTE.fullmatch(text))


def without_notes(text: str) -> str:
    """Without a transcriber's timed notes, such as [crosstalk 00:00:38]."""
    return tidy(_TIMED_NOTE.sub("", text))


def could_be_a_name(label: str) -> bool:
    """Also a pupil's number, or the number of a phone that dialled in."""
    words = _IN_NAMES.sub("", label).split()
    is_worded = any(map(str.isalpha, label)) or sum(map(str.isdigit, label)) > 4
    return not _NOT_NAMES.fullmatch(fold(label)) and 0 < len(words) <= 5 and is_worded


def _label(line: str) -> re.Match[str] | None:
    return LABEL.fullmatch(
        _MARKED_UP_NAME.sub(r"\1\2: ", _VOICE_NUMBER.sub(lambda voice: f"{voice[1].strip(' ?')}: ", line))
    )


def labelled(cues: list[Piece]) -> list[Piece]:
    """Splits "Name: text". A cue with no name continues the speaker before it."""
    found = [match for cue in cues for line in cue.text.split("\n") if (match := _label(tidy(line)))]
    uses = Counter(match[1] for match in found)
    # Where few cues carry a name, a lone "Word: and so on" is likelier part of a sentence.
    sparse = len(found) < 0.8 * len(cues) and sum(not match[2][:1].islower() for match in found) > len(found) / 2
    nameless = len(found) < 0.12 * len(cues) and max(uses.values(), default=0) < 2
    # A recogniser that numbers its voices leaves a cue bare when it can't tell.
    numbered = sum(bool(_VOICE_NUMBER.match(cue.text)) for cue in cues) > 0.7 * len(cues)

    def is_name(label: str, speech: str) -> bool:
        if nameless or not could_be_a_name(label):
            return False
        words = _IN_NAMES.sub("", label).replace(" - ", " ").split()
        looks_proper = len(words) == 1 or not (words[0][0].islower() or words[-1][0].islower())
        looks_proper |= all(
            frequency(word.lower()) < (_COMMON_WORD if sparse else _SENTENCE_WORD) for word in words[-2:]
        )
        looks_proper &= not words[0].islower() or frequency(words[0]) < _SENTENCE_WORD or len(words) == 1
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
            elif line.startswith(">>") or (line.startswith("- ") and "\n-" in cue.text) or (numbered and not parts):
                # Captioners' marks for another speaker.
                speaker, turn, line = None, f"{len(pieces)}.{len(parts)}", re.sub("^(>>|- )", "", line)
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
