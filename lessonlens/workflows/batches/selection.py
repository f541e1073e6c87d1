"""Which lessons a study covers."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass

from lessonlens.linking.names import matching_names
from lessonlens.linking.words import words
from lessonlens.policy.wording import listed
from lessonlens.schema.errors import InputError
from lessonlens.schema.lessons import Listed
from lessonlens.workflows.api import LessonLens


@dataclass(frozen=True)
class Selection:
    classes: Sequence[str] = ()
    teachers: Sequence[str] = ()
    since: datetime.date | None = None
    until: datetime.date | None = None


def selected(lens: LessonLens, selection: Selection) -> tuple[list[Listed], int]:
    """In order of class and date; and how many had to be left out for having no date."""
    lessons = list(lens.loader.chosen((), None))
    if selection.classes:
        classes = _meant(selection.classes, {one.class_name for one in lessons if one.class_name}, "class")
        lessons = [one for one in lessons if one.class_name in classes]
    if selection.teachers:
        teachers = _meant(selection.teachers, {name for one in lessons for name in one.teachers}, "teacher")
        lessons = [one for one in lessons if teachers.intersection(one.teachers)]
    undated = 0
    if selection.since or selection.until:
        since, until = selection.since or datetime.date.min, selection.until or datetime.date.max
        undated = sum(one.date is None for one in lessons)
        if not (lessons := [one for one in lessons if one.date and since <= one.date <= until]):
            raise InputError("no lesson is within those dates" + f"; {undated} have no date" * bool(undated))
    return sorted(lessons, key=lambda one: (one.class_name or "", one.date or datetime.date.min, one.lesson)), undated


def _meant(typed: Sequence[str], known: set[str], what: str) -> set[str]:
    meant = set()
    for name in typed:
        same = [one for one in known if "".join(words(one)) == "".join(words(name))]
        found = same or matching_names(name, known, near=False)
        if not found:
            raise InputError(f"no lesson has the {what} {name!r}; they have {listed(sorted(known)) or 'none'}")
        if len(found) > 1 and not same:
            raise InputError(f"{name!r} could be the {what} {' or '.join(sorted(found)[:10])}; give the name in full")
        meant.update(found)
    return meant
