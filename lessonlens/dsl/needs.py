"""Unknown is not zero: what a program needs, and which lessons' sources don't carry it."""

from collections.abc import Iterable, Iterator

import polars as pl

from lessonlens.dsl.checker import Call, Literal
from lessonlens.dsl.declarations import Choice, Kind
from lessonlens.dsl.lesson_set import LessonSet, Reach
from lessonlens.schema.lessons import LessonHeader
from lessonlens.schema.vocabulary import QUESTIONS, Vocabulary

_BY_CHOICE = {
    "time": ("lengths",),
    "words": ("words",),
    "student": ("names", "roles"),
    "group": ("groups",),
    "role": ("roles",),
    "activity": ("place", "activities"),
    "class": ("class",),
    "teacher": ("teacher",),
    **dict.fromkeys(("day", "week", "month"), ("date",)),
}
_BY_SOURCE = {"wait": ("lengths", "roles"), "pause": ("lengths",), "students": ("roles",), "teacher": ("roles",)}
_COLUMNS = {
    "starts": ["start"],
    "ends": ["start", "end"],
    "lengths": ["start", "end"],
    "place": ["at"],
    "words": ["words"],
    "text": ["words"],
    "language": ["language"],
}
_MISSING = {
    "starts": "it has no times",
    **dict.fromkeys(("ends", "lengths"), "it doesn't say when each turn starts and ends"),
    "place": "it has no times to put these in order",
    **dict.fromkeys(("words", "text"), "it has no words for these"),
    "class": "it has no class; import it again with --class NAME --replace",
    "date": "it has no date; import it again with --date --replace",
    "teacher": "it doesn't name the teacher",
    "language": "it doesn't record which language was spoken",
    "duration": "it doesn't say how long the lesson was",
    "names": "it doesn't name the students",
    "roles": "it doesn't say who the teacher is; name them with `lessonlens speakers LESSON --teacher NAME`",
    "groups": "it has no groups; import it again with --roster FILE --replace",
    "roster": "it lists only those who spoke; import it again with --roster FILE --replace",
}
_READ_ALWAYS = "row lesson predicate role could_be_anyones order"
_READ_FOR = {
    "starts": "start",
    "ends": "start end seconds",
    "lengths": "seconds",
    "place": "at until turn",
    "words": "words",
    "names": "person",
    "groups": "person",
    "activities": "label at until start end seconds",
    "wait": "gap seconds turn ends_turn",
    "pause": "gap quiet seconds",
    "matches": "origin person recipient recipient_role seconds",
}


def recorded_predicates(call: Call, vocabulary: Vocabulary) -> set[str]:
    return {part for name in call.predicates() for part in vocabulary[name].recorded}


def columns_read(call: Call, derives: bool = False) -> set[str]:
    uses = {*(need for step in call.walk() for need in _needs_of(step)), *call.predicates() & {"wait", "pause"}}
    if "activity" in call.predicates() or any(text.parameter in (Kind.ACTIVITY, Kind.MARK) for text in call.literals()):
        uses.add("activities")
    # `by students` is told from a fact's role alone.
    given = (
        one for step in call.walk() for one in (step.arguments[:1] if step.operator_id == "by" else step.arguments)
    )
    if any(isinstance(one, Call) and one.operator_id == "people_in_role" for one in (call, *given)):
        uses.add("names")
    groups = [_READ_FOR.get(use, "") for use in [*uses, *["matches"] * derives]]
    groups += [
        _READ_ALWAYS,
        "origin" * (call.type.kind is Kind.FACTS),
        *(step.operator.columns for step in call.walk()),
    ]
    return set(" ".join(groups).split())


def reach_of(calls: Iterable[tuple[Call, bool]], vocabulary: Vocabulary) -> Reach:
    """Each call comes with whether it is a rule's clause."""
    predicates, columns = set[str](), set[str]()
    for call, derives in calls:
        predicates |= {part for name in call.predicates() & vocabulary.keys() for part in vocabulary[name].recorded}
        columns |= columns_read(call, derives)
        shows_moments = call.type.kind is Kind.FACTS and not derives
        if shows_moments or any(
            text.parameter in (Kind.TOPIC, Kind.MARK, Kind.ACTIVITY, Kind.VALUE) for text in call.literals()
        ):
            columns |= {"text", "previous_turn"}
        if shows_moments or predicates.intersection(QUESTIONS):
            predicates.update(QUESTIONS)
    return Reach(frozenset(predicates), frozenset(columns))


def unobserved(predicate: str, lessons: LessonSet) -> dict[str, str]:
    if predicate in lessons.underived:
        return lessons.underived[predicate]
    entry = lessons.vocabulary[predicate]
    why = f"nothing was looking for {entry.plural}; that takes {entry.recorded_by}"
    return lessons.remembered(
        (predicate, why), lambda: {h.lesson: why for h in lessons.headers if predicate not in h.observed}
    )


def unanswerable(call: Call, lessons: LessonSet) -> dict[str, str]:
    """Each lesson that can't answer, and why."""
    reasons: dict[str, str] = {}
    for predicate in sorted(recorded_predicates(call, lessons.vocabulary), key=lambda name: (name == "turn", name)):
        reasons = unobserved(predicate, lessons) | reasons
    for need, predicates in sorted(set(_needs(call, lessons)), key=lambda pair: (pair[0] != "roles", pair[0])):
        if need == "activities":
            reasons = unobserved("activity", lessons) | reasons
        else:
            reasons = dict.fromkeys(sorted(_lacking(need, predicates, lessons)), _MISSING[need]) | reasons
    return reasons


def _needs_of(step: Call) -> set[str]:
    needs = set(step.operator.needs)
    for argument in (argument for argument in step.arguments if isinstance(argument, Literal)):
        if isinstance(argument.parameter, Choice):
            needs.update(_BY_CHOICE.get(argument.written, ()))
        elif step.operator_id in ("facts_of", "people_in_role"):
            needs.update(_BY_SOURCE.get(argument.written, ()))
    return needs


def _needs(call: Call, lessons: LessonSet) -> Iterator[tuple[str, frozenset[str]]]:
    for step in call.walk():
        names = step.type.predicates.union(*(one.type.predicates for one in step.arguments if isinstance(one, Call)))
        parts = (
            (name,) if name == "lesson" else ("turn",) if name == "wait" else lessons.vocabulary[name].recorded
            for name in names
        )
        predicates = frozenset(part for group in parts for part in group)
        yield from ((need, predicates) for need in _needs_of(step))


def _lacking(need: str, predicates: frozenset[str], lessons: LessonSet) -> set[str]:
    if need in _COLUMNS:
        return set().union(*(lessons.lacking(column, predicates) for column in _COLUMNS[need]))
    if need in lessons.lessons.columns:
        return set(lessons.lessons.filter(pl.col(need).is_null())["lesson"])
    return lessons.remembered(need, lambda: {header.lesson for header in lessons.headers if not _has(need, header)})


def _has(need: str, header: LessonHeader) -> bool:
    if need == "roster":
        return header.everyone_listed
    if need == "groups":
        return any(person.group for person in header.people)
    roles = {person.role for person in header.people}
    return bool(roles - {"teacher"}) if need == "names" else "teacher" in roles or roles == {"student"}
