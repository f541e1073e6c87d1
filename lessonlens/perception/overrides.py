"""What a teacher says of a lesson, laid over what was perceived. The archive keeps these as JSON."""

import re
from collections.abc import Collection, Iterator
from typing import Any, Self

from pydantic import BaseModel

from lessonlens.linking.names import matching_names
from lessonlens.schema.errors import InputError
from lessonlens.schema.facts import ERASED, OPTED_OUT, Fact, Provenance, Role
from lessonlens.schema.lessons import Lesson
from lessonlens.schema.vocabulary import QUESTIONS, extended

_QUOTED = 80


class Mark(BaseModel):
    """That an act did or did not happen. It is tied to words and a time, since ids and turn numbers can change."""

    predicate: str
    holds: bool
    start: float | None
    offset: int | None
    """How many characters of speech come before its turn; None for an event outside any turn."""
    opening: str = ""
    """The first words of its turn."""
    sentence: str | None = None
    """Where it is about one sentence of the turn."""
    actor: str | None = None

    @classmethod
    def on_turn(cls, lesson: Lesson, number: int, predicate: str, holds: bool, sentence: str | None = None) -> Self:
        turn = turn_numbered(lesson, number)
        offset = next(offset for other, offset, _ in _spans(lesson) if other is turn)
        opening = str(turn.value or "")[:_QUOTED]
        return cls(
            predicate=predicate, holds=holds, start=turn.start, offset=offset, opening=opening, sentence=sentence
        )

    def its_turn(self, lesson: Lesson) -> Fact | None:
        """Joining or splitting turns moves no offset; in an edited file, the nearest turn with those words is it."""
        if (offset := self.offset) is None:
            return None
        spans = [span for span in _spans(lesson) if self.opening in str(span[0].value or "")]
        same_time = [span for span in spans if self.start is not None and span[0].start == self.start]
        nearest = min(same_time or spans, key=lambda span: max(span[1] - offset, offset + 1 - span[2], 0), default=None)
        return nearest[0] if nearest else None


def _spans(lesson: Lesson) -> Iterator[tuple[Fact, int, int]]:
    offset = 0
    for turn in sorted((fact for fact in lesson.facts if fact.predicate == "turn"), key=lambda fact: fact.turn or 0):
        start, offset = offset, offset + len(str(turn.value or "")) + 1
        yield turn, start, offset


class Overrides(BaseModel):
    marks: list[Mark] = []
    absent: list[str] = []
    opted_out: list[str] = []
    """In this lesson, whatever its class's list says."""

    def applied(self, perceived: Lesson, hidden_names: Collection[str] = ()) -> Lesson:
        lesson = Lesson(perceived.header.model_copy(deep=True), [fact.model_copy() for fact in perceived.facts])
        for number, mark in enumerate(self.marks, 1):
            _apply(mark, f"h{number}", lesson)
        header = lesson.header
        heard = {fact.args[0] for fact in lesson.facts if fact.args}
        absent = {person.key for person in header.people if person.name in self.absent and person.key not in heard}
        hidden = {person.key: person.role for person in header.people if person.name in hidden_names}
        header.people = [person for person in header.people if person.key not in {*absent, *hidden}]
        for seat in header.seating:
            seat.person = _marker(seat.person) if seat.person in hidden else seat.person
        return Lesson(header, list(_without(hidden, lesson.facts)))


def could_be_one_person(name: str, other: str) -> bool:
    """Ana, ANA and Ana Lopez: for an opt-out, hiding too much is the safer mistake."""
    return bool(matching_names(name, [other], near=False) or matching_names(other, [name], near=False))


def mark_on_fact(lesson: Lesson, fact_id: str, holds: bool) -> Mark:
    fact = next((fact for fact in lesson.facts if fact.id == fact_id and fact.predicate != "turn"), None)
    if fact is None:
        raise InputError(f"{fact_id!r} is not a marked moment of this lesson; reload the page")
    sentence = fact.value if isinstance(fact.value, str) else None
    if fact.turn and fact.predicate != "activity":
        return Mark.on_turn(lesson, fact.turn, fact.predicate, holds, sentence)
    actor = next(iter(fact.args), None)
    return Mark(predicate=fact.predicate, holds=holds, start=fact.start, offset=None, sentence=sentence, actor=actor)


def turn_numbered(lesson: Lesson, number: int) -> Fact:
    turn = next((fact for fact in lesson.facts if fact.predicate == "turn" and fact.turn == number), None)
    if turn is None:
        raise InputError(f"the lesson has no turn {number}")
    return turn


def _apply(mark: Mark, new_id: str, lesson: Lesson) -> None:
    turn = mark.its_turn(lesson)
    human = Provenance(detector="teacher", modality="human", source=turn.provenance.source if turn else None)

    def is_meant(fact: Fact) -> bool:
        in_place = fact.turn == turn.turn if turn else mark.offset is None and fact.start == mark.start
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
        added["kind_confidence"] = None
        lesson.facts.append(turn.model_copy(update=added))


def blank(text: Any) -> Any:
    return text and " ".join("_" for _ in re.findall(r"\S*\w\S*", text))


def _marker(key: str | None) -> str:
    return ERASED if key == ERASED else OPTED_OUT


def _without(hidden: dict[str, Role], facts: list[Fact]) -> Iterator[Fact]:
    """Their turns keep only their times and a blank for each word, so that everyone else's figures stay true."""
    for fact in facts:
        if role := hidden.get(fact.args[0]) if fact.args else None:
            if fact.predicate != "turn":
                continue
            fact.value = blank(fact.value)
            if fact.args[0] == ERASED and fact.value:
                fact = fact.model_copy(update={"value": "", "word_count": len(fact.value.split())})
            (fact.model_extra or {}).pop("words", None)
            fact.unnamed, fact.language = role, fact.language and "und"
        fact.args = [_marker(arg) if arg in hidden else arg for arg in fact.args]
        yield fact
