"""What a teacher says of a lesson, laid over what was perceived. The archive keeps these as JSON."""

from collections.abc import Iterator
from typing import Self

from pydantic import BaseModel

from lessonlens.schema.errors import InputError
from lessonlens.schema.facts import Fact, Provenance
from lessonlens.schema.lessons import Lesson, Person
from lessonlens.schema.vocabulary import QUESTIONS, extended

OPTED_OUT = "(opted out)"
_QUOTED = 80


class Mark(BaseModel):
    """That an act did or did not happen. It is tied to words and a time, since ids and turn numbers can change."""

    predicate: str
    holds: bool
    start: float | None
    turn: int | None
    opening: str = ""
    """The first words of its turn."""
    sentence: str | None = None
    """Where it is about one sentence of the turn."""
    actor: str | None = None
    """For an event outside any turn."""

    @classmethod
    def on_turn(cls, turn: Fact, predicate: str, holds: bool, sentence: str | None = None) -> Self:
        opening = str(turn.value or "")[:_QUOTED]
        return cls(
            predicate=predicate, holds=holds, start=turn.start, turn=turn.turn, opening=opening, sentence=sentence
        )

    def its_turn(self, lesson: Lesson) -> Fact | None:
        def distance(turn: Fact) -> float:
            timed = self.start is not None and turn.start is not None
            return abs((turn.start or 0) - (self.start or 0)) if timed else abs((turn.turn or 0) - (self.turn or 0))

        turns = (fact for fact in lesson.facts if fact.predicate == "turn" and self.opening in str(fact.value or ""))
        return min(turns, key=distance, default=None) if self.turn else None


class Overrides(BaseModel):
    marks: list[Mark] = []
    absent: list[str] = []
    opted_out: list[str] = []

    def applied(self, perceived: Lesson) -> Lesson:
        lesson = Lesson(perceived.header.model_copy(deep=True), [fact.model_copy() for fact in perceived.facts])
        for number, mark in enumerate(self.marks, 1):
            _apply(mark, f"h{number}", lesson)
        header = lesson.header
        heard = {fact.args[0] for fact in lesson.facts if fact.args}
        absent = {person.key for person in header.people if person.name in self.absent and person.key not in heard}
        hidden = {person.key for person in header.people if person.name in self.opted_out}
        header.people = [person for person in header.people if person.key not in absent | hidden]
        header.people += [Person(name=OPTED_OUT)] if hidden & heard else []
        return Lesson(header, list(_without(hidden, lesson.facts)))


def mark_on_fact(lesson: Lesson, fact_id: str, holds: bool) -> Mark:
    fact = next((fact for fact in lesson.facts if fact.id == fact_id and fact.predicate != "turn"), None)
    if fact is None:
        raise InputError(f"{fact_id!r} is not a marked moment of this lesson; reload the page")
    turn = turn_numbered(lesson, fact.turn) if fact.turn and fact.predicate != "activity" else None
    sentence = fact.value if isinstance(fact.value, str) else None
    if turn:
        return Mark.on_turn(turn, fact.predicate, holds, sentence)
    actor = next(iter(fact.args), None)
    return Mark(predicate=fact.predicate, holds=holds, start=fact.start, turn=None, sentence=sentence, actor=actor)


def turn_numbered(lesson: Lesson, number: int) -> Fact:
    turn = next((fact for fact in lesson.facts if fact.predicate == "turn" and fact.turn == number), None)
    if turn is None:
        raise InputError(f"the lesson has no turn {number}")
    return turn


def _apply(mark: Mark, new_id: str, lesson: Lesson) -> None:
    turn = mark.its_turn(lesson)
    human = Provenance(detector="teacher", modality="human", source=turn.provenance.source if turn else None)

    def is_meant(fact: Fact) -> bool:
        in_place = fact.turn == turn.turn if turn else not mark.turn and fact.start == mark.start
        by_them = mark.actor is None or mark.actor in fact.args[:1]
        return fact.predicate == mark.predicate and in_place and by_them and mark.sentence in (None, fact.value)

    meant = sorted(filter(is_meant, lesson.facts), key=lambda fact: -fact.confidence)
    for fact in meant[:1] if mark.holds else meant:
        fact.confidence, fact.provenance = float(mark.holds), human
        if mark.predicate in QUESTIONS:
            fact.kind_confidence = 1.0
    if mark.holds and turn and not meant:
        family = extended([mark.predicate])[mark.predicate].family
        added = {"id": new_id, "family": family, "predicate": mark.predicate, "confidence": 1.0, "provenance": human}
        lesson.facts.append(turn.model_copy(update=added))


def _without(hidden: set[str], facts: list[Fact]) -> Iterator[Fact]:
    """Their turns keep only their times, so that everyone else's wait times and shares of talk stay true."""
    for fact in facts:
        is_theirs = bool(hidden.intersection(fact.args[:1]))
        if fact.predicate == "turn" or not is_theirs:
            fact.args = [OPTED_OUT if arg in hidden else arg for arg in fact.args]
            fact.value = "…" if is_theirs else fact.value
            yield fact
