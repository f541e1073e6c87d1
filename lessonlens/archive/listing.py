"""An index of the lessons' headers, so that finding a lesson or a name never reads them all."""

import datetime
import json
import sqlite3
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from lessonlens.linking.words import fold, words
from lessonlens.schema.lessons import LessonHeader, Listed
from lessonlens.schema.vocabulary import VOCABULARY

_COLUMNS = "lesson, title, class, day, duration, teachers, students, turns, file"
# A lesson with no date is listed as the newest, so that it is seen and given one.
_UNDATED = "9"
_TAUGHT_BY = "? IN (SELECT value FROM json_each(teachers))"


@dataclass(frozen=True)
class Listing:
    connection: Callable[[], AbstractContextManager[sqlite3.Connection]]
    only: tuple[str, str] | None = None
    """A condition, and its value."""

    def within(self, classes: Collection[str] = (), teacher: str | None = None) -> "Listing":
        if teacher:
            return replace(self, only=(_TAUGHT_BY, teacher))
        return replace(
            self, only=("class IN (SELECT value FROM json_each(?))", json.dumps([*classes])) if classes else None
        )

    def of_teacher(self, teacher: str) -> list[Listed]:
        return self._where(f"{_TAUGHT_BY} ORDER BY lesson", teacher)

    def teachers(self) -> set[str]:
        return {name for (names,) in self._rows("DISTINCT teachers", "1") for name in json.loads(names)}

    def everything(self) -> list[Listed]:
        return self._where("1 ORDER BY lesson")

    def of_class(self, class_name: str | None) -> list[Listed]:
        return self._where("class IS ? ORDER BY lesson", class_name)

    def with_ids(self, ids: Collection[str]) -> list[Listed]:
        return self._where("lesson IN (SELECT value FROM json_each(?)) ORDER BY lesson", json.dumps(list(ids)))

    def named_in(self, folded: str) -> list[Listed]:
        found = "SELECT rowid FROM listing WHERE instr(?, folded_id) OR instr(?, folded_title)"
        return self._where(f"rowid IN ({found})", folded, folded)

    def newest(self, most: int, skipped: int = 0, search: str = "") -> list[Listed]:
        matches, typed = _searched(search)
        return self._where(f"{matches} ORDER BY day DESC, lesson LIMIT ? OFFSET ?", *typed, most, skipped)

    def count(self, search: str = "") -> int:
        matches, typed = _searched(search)
        is_narrowed = typed or self.only
        return int(self._rows("count(*)", matches if is_narrowed else "", *typed)[0][0])

    def classes(self, of_newest: int = -1) -> list[str]:
        return sorted({row[0] for row in self._rows("class", "1 ORDER BY day DESC LIMIT ?", of_newest)} - {None, ""})

    def has_several(self, unit: str) -> bool:
        """Classes, or teachers."""
        return bool(self._rows(f"count(DISTINCT {'class' if unit == 'class' else 'teachers'}) > 1", "1")[0][0])

    def predicates(self) -> list[str]:
        """A school's own, from any lesson."""
        with self.connection() as database:
            return [row[0] for row in database.execute("SELECT DISTINCT name FROM predicates ORDER BY name")]

    def names_with(self, folded_words: Collection[str]) -> set[str]:
        """The names, in any lesson, that have one of these words."""
        asked = "SELECT DISTINCT word, name FROM name_words WHERE word IN (SELECT value FROM json_each(?))"
        with self.connection() as database:
            return {row[1] for row in database.execute(asked, [json.dumps(list(folded_words))])}

    def is_a_name(self, text: str) -> bool:
        return bool(self.with_name_words(words(text)))

    def with_name_words(self, parts: Collection[str]) -> set[str]:
        """The lessons in which each of these folded words is part of somebody's name."""
        having = "WHERE word IN (SELECT value FROM json_each(?)) GROUP BY lesson HAVING count(DISTINCT word) = ?"
        with self.connection() as database:
            rows = database.execute(f"SELECT lesson FROM name_words {having}", [json.dumps([*parts]), len({*parts})])
            return {row[0] for row in rows}

    def _rows(self, columns: str, condition: str, *values: object) -> list[sqlite3.Row]:
        if self.only:
            condition, values = f"{self.only[0]} AND {condition}", (self.only[1], *values)
        with self.connection() as database:
            return database.execute(
                f"SELECT {columns} FROM listing {condition and 'WHERE'} {condition}", values
            ).fetchall()

    def _where(self, condition: str, *values: object) -> list[Listed]:
        return [
            Listed(lesson, title, group, _date(day), duration, json.loads(teachers), *rest)
            for lesson, title, group, day, duration, teachers, *rest in self._rows(_COLUMNS, condition, *values)
        ]


def _date(day: str) -> datetime.date | None:
    return None if day == _UNDATED else datetime.date.fromisoformat(day)


def _searched(search: str) -> tuple[str, list[str]]:
    typed = fold(search.encode(errors="replace").decode()).split()[:20]
    return " AND ".join(["instr(searched, ?)"] * len(typed)) or "1", typed


def _name_words(header: LessonHeader) -> set[tuple[str, str, str]]:
    return {(word, person.name, header.lesson) for person in header.people for word in words(person.name)}


def add_to_index(database: sqlite3.Connection, header: LessonHeader, turns: int, file: str) -> None:
    names = {role: [p.name for p in header.people if p.role == role] for role in ("teacher", "student")}
    about = [header.lesson, header.title, header.class_name, header.date, *(person.name for person in header.people)]
    row = [
        *(header.lesson, header.title, header.class_name, str(header.date or _UNDATED), header.duration),
        *(json.dumps(names["teacher"], ensure_ascii=False), len(names["student"]), turns, file),
        *(fold(header.lesson), fold(header.title or "") or None, fold(" ".join(str(part) for part in about if part))),
    ]
    database.execute(f"INSERT INTO listing VALUES ({', '.join('?' * len(row))})", row)
    database.executemany("INSERT INTO name_words VALUES (?, ?, ?)", _name_words(header))
    own = {*header.observed} - VOCABULARY.keys()
    database.executemany("INSERT INTO predicates VALUES (?, ?)", [(name, header.lesson) for name in own])


def drop_from_index(database: sqlite3.Connection, lesson: str) -> None:
    for table in ("listing", "name_words", "predicates"):
        database.execute(f"DELETE FROM {table} WHERE lesson = ?", [lesson])
