"""Finds who teaches: by the name given, by their label, or by how they talk."""

from collections import Counter, defaultdict
from dataclasses import replace
from statistics import fmean

from lessonlens.linking.names import matching_names
from lessonlens.perception.detector import default_detector
from lessonlens.perception.source import Source
from lessonlens.perception.speakers import Speaker, is_a_stand_in
from lessonlens.perception.transcript import Piece
from lessonlens.perception.turns import join_turns, utterances
from lessonlens.schema.errors import InputError

_SENTENCES_HEARD = 240
_STRETCHES = 3
_TALKS_LIKE_A_TEACHER = 0.75
_FEWEST_SENTENCES = 3
_SECOND_TEACHER = (0.9, 15)
"""How like a teacher's, over how many sentences, another voice must be."""


def settle_teacher(source: Source, given: str | None) -> list[str]:
    """Records the teacher in the source. Returns what the person importing it should check."""
    names = [name for name, keys in source.keys_by_name().items() if keys] if given else []
    meant = matching_names(given, names, near=False) if given else []
    if len(meant) == 1:
        source.roles |= dict.fromkeys(source.keys_by_name()[meant[0]], "teacher")
        return []
    messages = [] if _teachers(source) else _recognise(source)
    if given:
        stand_ins = [name for name in _teachers(source) if is_a_stand_in(name)]
        stand_ins = names if source.transcript.recogniser and len(names) == 1 else stand_ins
        if len(stand_ins) != 1 and source.recordings and (source.transcript.recogniser or not names):
            # Minutes of listening are not thrown away for this.
            return [*messages, f"it can't be told which voice is {given}'s"]
        if meant or len(stand_ins) != 1:
            speakers = ", ".join(names) or "not named"
            raise InputError(f"--teacher {given!r} does not pick out one speaker; the speakers are {speakers}")
        keys = source.keys_by_name()[stand_ins[0]]
        source.roles |= dict.fromkeys(keys, "teacher")
        source.names |= dict.fromkeys(keys, given)
    return messages


def _teachers(source: Source) -> list[str]:
    return [person.name for person in source.attendance().people if person.role == "teacher"]


def _recognise(source: Source) -> list[str]:
    if not source.transcript.pieces:
        return []
    heard = dict(zip(source.keys, zip(source.pieces, source.attendance().speakers, strict=True), strict=True))
    pieces = [replace(piece, speaker=key or None) for piece, key in zip(source.pieces, source.keys, strict=True)]
    has_words = any(piece.text for piece in pieces)
    found = [key for key in (_by_words if has_words else _by_floor)(pieces) if not heard[key][0].role]
    for key in found:
        source.roles[key] = "teacher"
        if heard[key][1].name is None:
            source.names[key] = "Teacher"
    labels = " and ".join(heard[key][0].speaker or "" for key in found)
    return [f"{labels} is taken for the teacher, from {'how' if has_words else 'how much'} they talk"] if found else []


def _by_words(pieces: list[Piece]) -> list[str]:
    if len({piece.speaker for piece in pieces}) < 2:
        return []
    sentences = utterances(join_turns(pieces, [Speaker(piece.speaker, "unknown") for piece in pieces]))
    if len(sentences) > _SENTENCES_HEARD:
        starts = range(0, len(sentences), len(sentences) // _STRETCHES + 1)
        sentences = [sentence for at in starts for sentence in sentences[at : at + _SENTENCES_HEARD // _STRETCHES]]
    likeness = defaultdict(list)
    for sentence, chance in zip(sentences, default_detector().chances(sentences)["role"][:, 1], strict=True):
        likeness[sentence.speaker].append(float(chance))
    first, *others = sorted(likeness, key=lambda key: -sum(likeness[key]))

    def passes(key: str, least: float, fewest: int) -> bool:
        return fmean(likeness[key]) >= least and len(likeness[key]) >= fewest

    if not (first and passes(first, _TALKS_LIKE_A_TEACHER, _FEWEST_SENTENCES)):
        return []
    return [first, *(key for key in others if key and passes(key, *_SECOND_TEACHER))]


def _by_floor(pieces: list[Piece]) -> list[str]:
    """With no words: the voice that, in a class, both talks and takes the floor far more than any other."""
    turns = join_turns(pieces, [Speaker(piece.speaker, "unknown") for piece in pieces])
    time: dict[str | None, float] = defaultdict(float)
    for piece in pieces:
        time[piece.speaker] += (piece.end or 0) - (piece.start or 0)
    taken = Counter(turn.speaker.name for turn in turns)
    first, *others = sorted(time, key=lambda key: -time[key])
    leads = all(time[first] >= 2 * time[other] and taken[first] >= 1.5 * taken[other] for other in others)
    return [first] if first and len(others) >= 2 and leads else []
