"""The people of some lessons, with labels that tell namesakes apart."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache

import polars as pl

from lessonlens.linking.words import fold
from lessonlens.schema.lessons import LessonHeader

LABEL = pl.Categorical()
"""The type of every name and key: it is joined, grouped and sent to the sandbox several times faster than text."""
ROLE = pl.Enum(["teacher", "student", "unknown"])
_COLUMNS = pl.Schema({"rank": pl.UInt32(), "key": pl.String(), "person": LABEL, "role": ROLE, "group": LABEL})
_STAFF = "teacher"
"""In place of a class: a teacher is one person in all of theirs."""
_Identity = tuple[str | None, str, str]
"""Class, key and name."""
_Attendance = tuple[str | None, tuple[tuple[str, str, str, str | None], ...]]
"""A class, and each person's key, name, role and group."""


def people_table(parts: Iterable[Sequence[LessonHeader]]) -> pl.DataFrame:
    """Labels hold within a part. `rank` numbers the lessons, and `member` the rows."""
    labelled = cache(_labelled)  # a class has the same people from one lesson to the next
    lessons = (people for headers in parts for people in labelled(tuple(map(_attendance, headers))))
    rows = [(rank, *person) for rank, people in enumerate(lessons) for person in people]
    return pl.DataFrame(list(zip(*rows, strict=True)), _COLUMNS, orient="col").with_row_index("member")


def _attendance(header: LessonHeader) -> _Attendance:
    return header.class_name, tuple((p.id or p.name, p.name, p.role, p.group) for p in header.people)


def _labelled(lessons: tuple[_Attendance, ...]) -> list[list[tuple[str, str, str, str | None]]]:
    identities = {lesson: _identities(lesson) for lesson in dict.fromkeys(lessons)}
    names = _labels(identity for found in identities.values() for identity in found)
    groups = _labels((of_class, group, group) for of_class, people in identities for *_, group in people if group)
    labelled = {
        lesson: [
            (key, names[identity], role, group and groups[lesson[0], group, group])
            for (key, _, role, group), identity in zip(lesson[1], found, strict=True)
        ]
        for lesson, found in identities.items()
    }
    return [labelled[lesson] for lesson in lessons]


def _identities(lesson: _Attendance) -> list[_Identity]:
    """Within a lesson, Jose and José are two people; across lessons they are one, spelled two ways."""
    class_name, people = lesson
    twins = Counter(fold(key) for key, *_ in people)
    keys = (key if twins[fold(key)] == 1 else ascii(key) + key.swapcase() for key, *_ in people)
    return [
        (_STAFF if role == "teacher" else class_name, key, name)
        for key, (_, name, role, _) in zip(keys, people, strict=True)
    ]


def _labels(identities: Iterable[_Identity]) -> dict[_Identity, str]:
    """Namesakes in a class, or in different classes, are told apart."""
    distinct = dict.fromkeys(identities)
    spelling: dict[tuple[str | None, str], str] = {}
    for group, key, name in distinct:
        spelling.setdefault((group, fold(key)), name)
    in_archive = Counter(fold(name) for name in spelling.values())
    in_class = Counter((group, fold(name)) for (group, _), name in spelling.items())
    labels = {}
    for group, key, name in distinct:
        shown = spelling[group, fold(key)]
        namesakes = in_class[group, fold(shown)]
        details = [key] * (namesakes > 1) + [group or "no class"] * (in_archive[fold(shown)] > namesakes)
        labels[group, key, name] = f"{shown} ({', '.join(details)})" if details else shown
    return labels
