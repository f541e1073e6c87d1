"""A lesson: who was there, what was looked for, and its facts."""

import datetime
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from lessonlens.schema.facts import Fact, PredicateName, Probability, Role, Seconds


class Person(BaseModel):
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    name: str = Field(min_length=1)
    role: Role = "unknown"
    group: str | None = None
    id: str | None = Field(default=None, description="What facts call them; needed only when two people share a name")

    @property
    def key(self) -> str:
        return self.id or self.name


class Carries(BaseModel):
    """What a transcript gives for every turn. What it lacks stays null in the facts."""

    names: bool
    starts: bool
    ends: bool
    words: bool
    typed: bool = Field(description="A chat, and not speech")


class LessonHeader(BaseModel):
    """The first line of a fact file."""

    model_config = ConfigDict(extra="allow", populate_by_name=True, serialize_by_alias=True, coerce_numbers_to_str=True)

    lesson: str = Field(min_length=1, max_length=300)
    title: str | None = None
    date: datetime.date | None = None
    class_name: str | None = Field(default=None, alias="class")
    duration: Seconds | None = None
    people: list[Person] = []
    observed: list[PredicateName] = []
    everyone_listed: bool = Field(default=True, description="False when `people` holds only those who spoke")
    misses: dict[PredicateName, Probability] = Field(
        default={}, description="For each predicate, the chance that a turn holds one that left no fact at all"
    )
    carries: Carries | None = None

    @model_validator(mode="after")
    def _people_are_distinct(self) -> Self:
        for key, count in Counter(person.key for person in self.people).items():
            if count > 1:
                raise ValueError(f"two people are called {key!r}: give each an `id`, and use it in `args`")
        return self


@dataclass(frozen=True)
class Lesson:
    header: LessonHeader
    facts: list[Fact]

    def lines(self) -> Iterator[str]:
        """The lesson as a fact file."""
        header = self.header.model_dump(mode="json")
        header["people"] = [person.model_dump(exclude_none=True) for person in self.header.people]
        yield json.dumps(header, ensure_ascii=False)
        for fact in sorted(self.facts, key=lambda fact: (fact.turn or 0, fact.predicate != "turn")):
            fields = fact.model_dump(exclude={"provenance"})
            fields["provenance"] = fact.provenance.model_dump(exclude_none=True)
            kept = {name: value for name, value in fields.items() if value is not None or name not in _OPTIONAL}
            yield json.dumps(kept, ensure_ascii=False)


_OPTIONAL = {"turn", "last_turn", "language", "unnamed", "kind_confidence"}
