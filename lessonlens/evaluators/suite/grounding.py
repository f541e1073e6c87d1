"""Levels 1 and 2: the words, voices and events that were perceived, and the facts that were grounded."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import jiwer
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate

from lessonlens.linking.words import words
from lessonlens.perception.speakers import is_a_stand_in
from lessonlens.schema.facts import COUNTS_FROM, Fact
from lessonlens.schema.lessons import Lesson
from lessonlens.schema.vocabulary import VOCABULARY

Row = dict[str, Any]
_SAME_MOMENT = 3
"""Seconds."""


def turns_of(lesson: Lesson) -> list[Fact]:
    return sorted((fact for fact in lesson.facts if fact.predicate == "turn"), key=lambda fact: fact.turn or 0)


def _is_timed(lesson: Lesson) -> bool:
    return bool(turns := turns_of(lesson)) and all(turn.start is not None and turn.end is not None for turn in turns)


def same_turns(detected: Lesson, coded: Lesson) -> dict[int | None, Fact]:
    """For each detected turn, the coded one that it overlaps most; with no times, the one with its number."""
    truth = turns_of(coded)
    if not (_is_timed(detected) and _is_timed(coded)) or [t.start for t in truth] == [
        t.start for t in turns_of(detected)
    ]:
        return {turn.turn: turn for turn in truth}

    def overlap(one: Fact, other: Fact) -> float:
        return min(one.end or 0, other.end or 0) - max(one.start or 0, other.start or 0)

    return {turn.turn: max(truth, key=lambda other: overlap(turn, other)) for turn in turns_of(detected)}


def names_by_overlap(detected: Lesson, coded: Lesson) -> dict[str, str]:
    """What a teacher would call each numbered voice."""
    same, heard = same_turns(detected, coded), Counter[tuple[str, str]]()
    for turn in turns_of(detected):
        if turn.args and is_a_stand_in(turn.args[0]) and turn.turn in same and same[turn.turn].args:
            heard[turn.args[0], same[turn.turn].args[0]] += len(str(turn.value))
    return {voice: name for (voice, name), _ in reversed(heard.most_common()) if voice != name}


def perception(detected: Lesson, coded: Lesson) -> Row:
    truth, heard = (
        " ".join(w for turn in turns_of(one) for w in words(str(turn.value or ""))) for one in (coded, detected)
    )
    row: Row = {"word_error_rate": float(jiwer.wer(truth, heard)) if truth else None, "diarization_error": None}
    if _is_timed(detected) and _is_timed(coded):
        spans = Annotation(), Annotation()
        for annotation, lesson in zip(spans, (coded, detected), strict=True):
            for turn in turns_of(lesson):
                annotation[Segment(turn.start, turn.end), turn.id] = next(iter(turn.args), "unnamed")
        whole = Timeline([(spans[0].get_timeline() | spans[1].get_timeline()).extent()])
        row["diarization_error"] = float(DiarizationErrorRate(collar=0.5)(*spans, uem=whole))
    return row


def matched_facts(detected: Lesson, coded: Lesson) -> Iterator[Row]:
    """A row for each act that either has. A turn holds an act or doesn't; a silent event may be three seconds off."""
    shared = (set(detected.header.observed) & set(coded.header.observed) & VOCABULARY.keys()) - {"turn", "activity"}
    same = same_turns(detected, coded)
    sides: dict[object, list[Fact | None]] = defaultdict(lambda: [None, None])
    for side, lesson in enumerate((coded, detected)):
        for fact in (fact for fact in lesson.facts if fact.predicate in shared and fact.confidence >= COUNTS_FROM):
            place: object = (same[fact.turn].turn if side and fact.turn in same else fact.turn) or (side, fact.id)
            if side and fact.turn is None:
                near = (
                    (0, true.id)
                    for true, found in sides.values()
                    if true
                    and not found
                    and (true.predicate, true.args, true.turn) == (fact.predicate, fact.args, None)
                    if abs((true.start or 0) - (fact.start or 0)) <= _SAME_MOMENT
                )
                place = next(near, place)
            sides[fact.predicate, place][side] = fact
    for true, found in sides.values():
        either = true or found
        assert either
        yield {
            "predicate": either.predicate,
            "silent": either.turn is None,
            "coded": true is not None,
            "found": found is not None,
            "same_arguments": true.args == found.args[: len(true.args)] if true and found else None,
        }
