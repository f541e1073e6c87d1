"""How a program's strings were understood in each part, and which lessons it has to leave out."""

from dataclasses import dataclass, field
from math import prod
from typing import NamedTuple

import polars as pl

from lessonlens.dsl.declarations import Kind
from lessonlens.dsl.lesson_set import LessonSet
from lessonlens.linking.topics import Guesses
from lessonlens.schema.answers import Deferral, Reason


class SeveralMeanings(NamedTuple):
    text: str
    meanings: list[str]


class Meaning(NamedTuple):
    label: str
    certainty: float = 1.0
    column: str | None = None
    """For a name: "person" or "group"."""


class Understanding(NamedTuple):
    """One part's meanings, each with its kind's name and its text."""

    meanings: tuple[tuple[tuple[str, str], Meaning], ...] = ()

    @property
    def labels(self) -> dict[tuple[str, str], str]:
        return {string: meaning.label for string, meaning in self.meanings}

    @property
    def certainty(self) -> float:
        """That the strings were understood as they were meant."""
        return prod(meaning.certainty for _, meaning in self.meanings)

    def named(self, column: str) -> list[str]:
        return [meaning.label for _, meaning in self.meanings if meaning.column == column]


@dataclass
class Bindings:
    lessons: LessonSet
    meanings: dict[tuple[str, str], dict[int, Meaning]] = field(default_factory=dict)
    found: dict[tuple[str, str], pl.Series] = field(default_factory=dict)
    left_out: dict[str, tuple[Reason, str]] = field(default_factory=dict)
    failed: dict[int, Deferral | SeveralMeanings] = field(default_factory=dict)

    @property
    def reads_texts(self) -> bool:
        return any(kind != "NAME" for kind, _ in self.found)

    def leave_out(self, lessons: dict[str, str], reason: Reason) -> None:
        self.left_out = {lesson: (reason, why) for lesson, why in lessons.items()} | self.left_out

    def covers(self, lesson: str) -> bool:
        return lesson not in self.left_out and self.lessons.part_of[lesson] not in self.failed

    def open_parts(self) -> list[int]:
        """Those that still have a lesson to answer from."""
        parts = {part for lesson, part in self.lessons.part_of.items() if lesson not in self.left_out}
        return sorted(parts - self.failed.keys())

    def pick(self, kind: Kind, text: str, facts: pl.Expr, label: str) -> None:
        self.found[kind.name, text] = self.lessons.facts.select(pl.col("row").filter(facts)).to_series()
        self.meanings[kind.name, text] = dict.fromkeys(range(len(self.lessons.parts)), Meaning(label))

    def understanding(self, part: int) -> Understanding:
        return Understanding(tuple((string, found[part]) for string, found in self.meanings.items() if part in found))


def topic_label(text: str, guesses: Guesses) -> str:
    return " or ".join(f"“{form}”" for form in (text, *guesses.words))
