"""ELAN: a tier for each speaker."""

import re
from pathlib import Path

from lessonlens.linking.words import fold
from lessonlens.perception.readers.files import read_bytes, tidy
from lessonlens.perception.readers.timing import in_order, shift
from lessonlens.perception.transcript import Piece, Transcript
from lessonlens.schema.errors import InputError

_NOT_SPEECH = re.compile(
    r"(?<![a-z])(note|comment|code|coding|move|gesture|gaze|action|activity|phase|event|translation|gloss|noise"
    r"|nota|comentario|gesto|mirada|codigo|actividad|traduccion|commentaire|geste|kommentar)s?(?![a-z])"
)


def read_elan(path: Path) -> Transcript:
    from pympi import Eaf

    read_bytes(path)  # for its checks; the parser takes only a path
    try:
        document = Eaf(path, suppress_version_warning=True)
        slots = {slot: index for index, slot in enumerate(document.timeslots)}
        tiers = [
            (tier, attributes.get("PARTICIPANT", "").strip(), aligned)
            for tier, (aligned, _, attributes, _) in document.tiers.items()
            if aligned and "PARENT_REF" not in attributes
        ]
        tiers = [entry for entry in tiers if not _NOT_SPEECH.search(fold(entry[0]))] or tiers
        placed = [
            (slots[start], participant or tier, tidy(text), document.timeslots[start], document.timeslots[end], name)
            for tier, participant, aligned in tiers
            for name, (start, end, text, _) in aligned.items()
        ]
        origin = sum(int(media.get("TIME_ORIGIN", 0)) for media in document.media_descriptors[:1])
    except Exception as error:  # the parser raises a bare Exception
        raise InputError(f"{path}: this is not a whole ELAN file ({error})") from error
    has_words = any(text for _, _, text, *_ in placed)
    pieces = [
        Piece(tidy(speaker), text, start and start / 1000, end and end / 1000, f"annotation {name}")
        for _, speaker, text, start, end, name in sorted(placed, key=lambda entry: entry[0])
        if text or not has_words
    ]
    shift(pieces, origin / 1000)
    return Transcript(in_order(pieces))
