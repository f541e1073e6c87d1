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


class Seat(BaseModel):
    """A place in a camera's picture where somebody stays."""

    number: int
    box: tuple[float, float, float, float] = Field(description="Left, top, right and bottom, as shares of the picture")
    seen_at: Seconds = Field(description="A time in the recording at which somebody is there")
    person: str | None = None

    @property
    def label(self) -> str:
        return f"Seat {self.number}"

    @property
    def where(self) -> str:
        left, top, right, bottom = self.box
        return f"{(left + right) / 2:.0%} from the left, {(top + bottom) / 2:.0%} from the top"


class Recording(BaseModel):
    file: str
    key: str = Field(description="From a hash of the file")
    offset: float = Field(default=0, allow_inf_nan=False, description="The lesson's time when the recording starts")
    duration: Seconds
    has_sound: bool
    has_picture: bool
    gives_the_times: bool = Field(default=False, description="The turns were timed by it, so its offset is fixed")
    most_in_view: int | None = Field(default=None, description="People in the picture at once")
    seats: list[Seat] = []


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
    recorded_with: list[Recording] = Field(default=[], exclude_if=lambda recordings: not recordings)

    @property
    def seating(self) -> list[Seat]:
        return [seat for recording in self.recorded_with for seat in recording.seats]

    @model_validator(mode="after")
    def _people_are_distinct(self) -> Self:
        for key, count in Counter(person.key for person in self.people).items():
            if count > 1:
                raise ValueError(f"two people are called {key!r}: give each an `id`, and use it in `args`")
        return self


@dataclass(frozen=True, slots=True)
class Listed:
    """A lesson as the archive's index has it."""

    lesson: str
    title: str | None
    class_name: str | None
    date: datetime.date | None
    duration: float | None
    teachers: list[str]
    students: int
    turns: int
    file: str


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
