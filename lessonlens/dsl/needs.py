"""Unknown is not zero: what a program needs, and which lessons' sources don't carry it."""

from collections.abc import Iterator

import polars as pl

from lessonlens.dsl.checker import Call, Literal
from lessonlens.dsl.declarations import Choice
from lessonlens.dsl.lesson_set import LessonSet

_BY_CHOICE = {
    "time": ("ends",),
    "words": ("words",),
    "student": ("names", "roles"),
    "group": ("groups",),
    "role": ("roles",),
    "activity": ("place", "activities"),
}
_BY_SOURCE = {"wait": ("ends", "roles"), "pause": ("ends",), "students": ("roles",), "teacher": ("roles",)}
_COLUMNS = {
    "starts": ["start"],
    "ends": ["start", "end"],
    "place": ["at"],
    "words": ["words"],
    "language": ["language"],
}
_MISSING = {
    "starts": "it has no times",
    "ends": "it doesn't say when each turn starts and ends",
    "place": "it has no times to put these in order",
    "words": "it has no words for these",
    "language": "it doesn't record which language was spoken",
    "duration": "it doesn't say how long the lesson was",
    "names": "it doesn't name the students",
    "roles": "it doesn't say who the teacher is; name them with `lessonlens speakers LESSON --teacher NAME`",
    "groups": "it has no groups; import it again with --roster FILE --replace",
    "roster": "it lists only those who spoke; import it again with --roster FILE --replace",
}


def recorded_predicates(call: Call, lessons: LessonSet) -> set[str]:
    return {part for name in call.predicates() for part in lessons.vocabulary[name].recorded}


def unobserved(predicate: str, lessons: LessonSet) -> dict[str, str]:
    if predicate in lessons.underived:
        return lessons.underived[predicate]
    entry = lessons.vocabulary[predicate]
    why = f"nothing was looking for {entry.plural}; that takes {entry.recorded_by}"
    return {header.lesson: why for header in lessons.headers if predicate not in header.observed}


def unanswerable(call: Call, lessons: LessonSet) -> dict[str, str]:
    """Each lesson that can't answer, and why."""
    reasons: dict[str, str] = {}
    for predicate in sorted(recorded_predicates(call, lessons), key=lambda name: name == "turn"):
        reasons = unobserved(predicate, lessons) | reasons
    for need, predicates in sorted(set(_needs(call, lessons)), key=lambda pair: pair[0] != "roles"):
        if need == "activities":
            reasons = unobserved("activity", lessons) | reasons
        else:
            reasons = dict.fromkeys(_lacking(need, predicates, lessons), _MISSING[need]) | reasons
    return reasons


def _needs(call: Call, lessons: LessonSet) -> Iterator[tuple[str, frozenset[str]]]:
    for step in call.walk():
        needs = set(step.operator.needs)
        names = set(step.type.predicates)
        for argument in step.arguments:
            if isinstance(argument, Call):
                names |= argument.type.predicates
            elif isinstance(argument, Literal) and isinstance(argument.parameter, Choice):
                needs.update(_BY_CHOICE.get(argument.written, ()))
            elif step.operator_id in ("facts_of", "people_in_role"):
                needs.update(_BY_SOURCE.get(argument.written, ()))
        parts = (
            (name,) if name == "lesson" else ("turn",) if name == "wait" else lessons.vocabulary[name].recorded
            for name in names
        )
        predicates = frozenset(part for group in parts for part in group)
        yield from ((need, predicates) for need in needs)


def _lacking(need: str, predicates: frozenset[str], lessons: LessonSet) -> set[str]:
    if need in _COLUMNS:
        gaps = (lessons.lacking.get((column, predicate), ()) for column in _COLUMNS[need] for predicate in predicates)
        return set().union(*gaps)
    if need == "duration":
        return set(lessons.lessons.filter(pl.col("duration").is_null())["lesson"])
    lacking = set()
    for header in lessons.headers:
        roles = {person.role for person in header.people}
        has = {
            "names": bool(roles - {"teacher"}),
            "roles": "teacher" in roles or roles == {"student"},
            "groups": need == "groups" and any(person.group for person in header.people),
            "roster": header.everyone_listed,
        }
        if not has[need]:
            lacking.add(header.lesson)
    return lacking
