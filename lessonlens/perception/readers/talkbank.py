"""CHAT, the format of TalkBank and CLAN."""

import re
from pathlib import Path

from lessonlens.perception.readers.files import read_text, tidy
from lessonlens.perception.transcript import Piece, Transcript
from lessonlens.schema.errors import InputError

_BULLET = re.compile("\x15[^\x15]*?(\\d+)_(\\d+)\x15")
_NOT_WORDS = re.compile(r"(?<!\S)(xxx|yyy|www|&=\S+|\+[<^+,\"])(?!\S)")
_TERMINATOR = re.compile(r"\+[./\"!]*([.?])$")
_TITLE = re.compile(r"^(Mr|Mrs|Ms|Mx|Dr|Sr|Sra|Srta|Prof)_")  # CHAT has no spaces or full stops in a name
_ROLES = {"Teacher": "teacher", "Target_Child": "student", "Child": "student", "Student": "student"}
_OTHER_ADULTS = ("Investigator", "Visitor", "Adult", "Media", "Environment")


def read_talkbank(path: Path) -> Transcript:
    from pylangacq import CHAT

    text = read_text(path)
    if "@Begin" in text and "@End" not in text:
        raise InputError(f"{path}: it has no @End; the file looks cut off")
    try:
        chat = CHAT.from_strs([text], strict=False)
    except ValueError as error:
        raise InputError(f"{path}: this is not a whole CHAT file ({error})") from error
    cast = {person.code: person for person in chat.participants()}
    pieces = []
    for number, utterance in enumerate((u for u in chat.utterances() if u.participant and u.tiers), 1):
        code = utterance.participant or ""
        said = _TERMINATOR.sub(r"\1", tidy(_NOT_WORDS.sub("", utterance.audible or "")))
        said = re.sub(r"(?<=\w)[+_](?=\w)", " ", re.sub(r" ([,.?!])", r"\1", said))
        bullets = _BULLET.findall((utterance.tiers or {})[code])
        start, end = (int(bullets[0][0]) / 1000, int(bullets[-1][1]) / 1000) if bullets else (None, None)
        if not re.search(r"\w", said):
            if "xxx" not in (utterance.audible or ""):
                continue
            said = "[unintelligible]"
        name, role = (cast[code].name, cast[code].role) if code in cast else ("", "")
        name = tidy(_TITLE.sub(r"\1. ", name).replace("_", " "))
        piece = Piece(name or code, said, start, end, f"utterance {number}", is_sentence=True)
        piece.role = _ROLES.get(role) or (role if role in _OTHER_ADULTS else None)
        pieces.append(piece)
    return Transcript(pieces)
