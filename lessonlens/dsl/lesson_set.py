"""Lessons as the tables that operators work on.

A set is divided into parts, and a program gives a value for each. Either all the lessons are one part, or each is.
"""

import copy
import datetime
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, Self, TypeVar

import polars as pl

from lessonlens.archive.store import Read
from lessonlens.dsl.fact_table import IS_ACTIVITY, IS_TURN, fact_table, stored_columns
from lessonlens.dsl.people import people_table
from lessonlens.linking.topics import TopicIndex
from lessonlens.runtime.processors import cores
from lessonlens.schema.errors import InputError
from lessonlens.schema.facts import COUNTS_FROM
from lessonlens.schema.lessons import LessonHeader
from lessonlens.schema.vocabulary import VOCABULARY, Vocabulary, extended

MOST_FACTS = 12_000_000
_LESSONS_AT_ONCE = 175
Found = TypeVar("Found")
_PREDICATE = pl.col("predicate")


class Activity(NamedTuple):
    row: int
    label: str
    at: float | None
    until: float | None
    counts: bool


@dataclass(frozen=True)
class Reach:
    """What some programs can read. A large set loads no more."""

    predicates: frozenset[str] | None = None
    columns: frozenset[str] | None = None

    def __or__(self, other: "Reach") -> "Reach":
        pairs = ((self.predicates, other.predicates), (self.columns, other.columns))
        return Reach(*(None if own is None or more is None else own | more for own, more in pairs))


class LessonSet:
    def __init__(
        self,
        headers: Sequence[LessonHeader],
        read: Read,
        known: Vocabulary = VOCABULARY,
        apart: bool = False,
        reach: Reach = Reach(),
    ) -> None:
        self.headers = sorted(headers, key=lambda header: (header.date or datetime.date.min, header.lesson))
        self.ids = [header.lesson for header in self.headers]
        self.apart = apart
        self.parts = [[header] for header in self.headers] if apart else [self.headers]
        self.part_of = {lesson: rank * apart for rank, lesson in enumerate(self.ids)}
        self.part = (pl.col("rank") * apart).alias("part")
        self.vocabulary = {**extended(predicate for header in headers for predicate in header.observed), **known}
        self.people = people_table(self.parts)
        self.people = self.people.with_columns(lesson=pl.Series(self.ids).gather(self.people["rank"]))
        self._read, self._has_texts = read, apart or reach.columns is None or "text" in reach.columns
        self.lessons, self.facts = self._loaded(reach)
        self.underived: dict[str, dict[str, str]] = {}
        """For each rule that has fired, the lessons in which it can't tell, and why."""
        self.selections: dict[object, dict[str, pl.Series]] = {}
        """The columns that the latest jobs took, by which facts they took."""
        self._stored_rows = self.facts.height
        self._remembered: dict[object, Any] = {}

    def _loaded(self, reach: Reach) -> tuple[pl.DataFrame, pl.DataFrame]:
        lessons, tables, rows = [], [], 0
        stated = _stated(self.headers).iter_slices(_LESSONS_AT_ONCE)
        with ExitStack() as stack:
            # Small files keep Polars' own threads idle, so two chunks are worked on at once.
            stack.callback((threads := ThreadPoolExecutor(2)).shutdown, cancel_futures=True)
            each = threads.map if cores() > 1 and len(self.ids) > _LESSONS_AT_ONCE else map
            for measured, facts in each(partial(self._chunk, reach=reach), stated):
                lessons.append(measured)
                tables.append(facts.with_columns(pl.col("order") + rows).with_row_index("row", rows))
                if (rows := rows + facts.height) > MOST_FACTS:
                    raise InputError(
                        f"that is over the limit of {MOST_FACTS:,} facts; choose a class or dates, or use `batch`"
                    )
        return pl.concat(lessons), pl.concat(tables, rechunk=False)

    def _chunk(self, stated: pl.DataFrame, reach: Reach) -> tuple[pl.DataFrame, pl.DataFrame]:
        stored = self._read(stated["lesson"].to_list(), stored_columns(reach.columns))
        if reach.predicates is not None and not self.apart:
            stored = stored.filter(_PREDICATE.is_in([*reach.predicates, "turn", "activity"]) | pl.col("turn").is_null())
        measured = _measured(stated, stored)
        people = self.people.filter(pl.col("rank").is_between(*stated["rank"][[0, -1]])).drop("member")
        facts = fact_table(stored, people.with_row_index("member"), measured, reach.columns)
        if not self._has_texts:
            facts = facts.with_columns(text=pl.when(IS_ACTIVITY).then("text").cast(pl.Categorical), turn_text=None)
        return measured, facts

    def quoted(self, facts: pl.DataFrame) -> pl.DataFrame:
        """Some of the facts, with their texts even if the set was loaded without."""
        if self._has_texts or facts.is_empty():
            return facts
        stored = self._read(facts["lesson"].unique().to_list(), ["lesson", "id", "predicate", "turn", "text"])
        turns = stored.filter(IS_TURN).select("lesson", pl.col("turn").cast(pl.Int32), turn_text="text")
        facts = facts.drop("text", "turn_text").join(
            stored.select("lesson", "id", "text"), ["lesson", "id"], "left", maintain_order="left"
        )
        return facts.join(turns, ["lesson", "turn"], "left", maintain_order="left")

    @property
    def stored(self) -> pl.DataFrame:
        return self.facts.head(self._stored_rows)

    @property
    def reachable(self) -> pl.Expr:
        """Stored facts that have a rule's name reach a program only through that rule, and so through the policy."""
        if not self.underived:
            return pl.lit(True)
        return (pl.col("row") >= self._stored_rows) | ~_PREDICATE.is_in(list(self.underived))

    def holding(self, facts: pl.DataFrame) -> Self:
        other = copy.copy(self)
        other.facts, other.selections = facts, {}
        return other

    def with_derived(self, predicate: str, derived: pl.DataFrame, unobserved: dict[str, str]) -> Self:
        other = self.holding(pl.concat([self.facts, derived.select(self.facts.columns).cast(self.facts.schema)]))
        other.vocabulary = {**extended([predicate]), **self.vocabulary}
        other.underived = {**self.underived, predicate: unobserved}
        return other

    def remembered(self, key: object, find: Callable[[], Found]) -> Found:
        """For what no derived fact changes."""
        if key not in self._remembered:
            self._remembered[key] = find()
        found: Found = self._remembered[key]
        return found

    @property
    def topics(self) -> TopicIndex:
        is_detected_activity = IS_ACTIVITY & pl.col("kind_confidence").is_not_null()
        has_own_text = (IS_TURN | (pl.col("turn").is_null() & ~is_detected_activity)) & pl.col("text").is_not_null()
        columns = ("row", "rank", "lesson", "turn", "role", "predicate", "confidence", "at", "text", "language")
        texts = self.stored.lazy().filter(has_own_text).select(*columns, self.part)
        return self.remembered("topics", lambda: TopicIndex(texts.collect(engine="in-memory")))

    @cached_property
    def recognition(self) -> list[float]:
        """For each part, the chance that a spoken word is written as it was said."""
        turns, heard = self.facts.lazy().filter(IS_TURN), pl.col("kind_confidence")
        doubted = turns.filter(heard.is_not_null()).select(self.part).unique().collect()["part"]
        shares = turns.filter(self.part.is_in(doubted.implode())).group_by(self.part)
        found = dict(
            shares.agg((heard.fill_null(1).dot("words") / pl.col("words").sum()).fill_nan(1)).collect().iter_rows()
        )
        return [found.get(part) or 1.0 for part in range(len(self.parts))]

    @property
    def activities(self) -> dict[str, list[Activity]]:
        return self.remembered("activities", self._activities)

    def _activities(self) -> dict[str, list[Activity]]:
        found = defaultdict(list)
        columns = "lesson", "row", "text", "at", "until", pl.col("confidence") >= COUNTS_FROM
        for lesson, *fields in (
            self.facts.lazy().filter(IS_ACTIVITY).select(columns).sort("at", "row").collect().iter_rows()
        ):
            found[lesson].append(Activity(*fields))
        return found

    def lacking(self, column: str, predicates: Collection[str]) -> set[str]:
        """The lessons in which some fact of these has no value there."""

        def gaps(facts: pl.DataFrame) -> Iterable[tuple[str, str]]:
            found = (
                facts.lazy()
                .filter(pl.col(column).is_null())
                .select("predicate", "rank")
                .unique()
                .collect(engine="in-memory")
            )
            return [(predicate, self.ids[rank]) for predicate, rank in found.iter_rows()]

        derived = gaps(self.facts.slice(self._stored_rows)) if self.underived else ()
        stored = self.remembered(("lacking", column), lambda: gaps(self.stored))
        return {lesson for found in (stored, derived) for predicate, lesson in found if predicate in predicates}


def _stated(headers: Sequence[LessonHeader]) -> pl.DataFrame:
    def teachers(header: LessonHeader) -> str:
        return " and ".join(sorted(person.name for person in header.people if person.role == "teacher"))

    rows = [(h.lesson, h.class_name, teachers(h) or None, h.date, h.duration) for h in headers]
    schema = {"lesson": pl.String, "class": pl.String, "teacher": pl.String, "date": pl.Date, "duration": pl.Float64}
    return pl.DataFrame(rows, schema, orient="row").with_row_index("rank")


def _measured(stated: pl.DataFrame, stored: pl.DataFrame) -> pl.DataFrame:
    if not (stated["duration"].has_nulls() or stored["start"].has_nulls()):
        return stated.with_columns(timed=True)
    is_open_ended = (IS_TURN & pl.col("end").is_null()).any()
    measured = (
        stored.lazy()
        .filter(IS_TURN | IS_ACTIVITY)
        .group_by("lesson")
        .agg(timed=pl.col("start").is_not_null().all(), last_end=pl.when(~is_open_ended).then(pl.col("end").max()))
    )
    joined = stated.join(measured.collect(), on="lesson", how="left", maintain_order="left")
    return joined.with_columns(pl.col("timed").fill_null(True), duration=pl.coalesce("duration", "last_end")).drop(
        "last_end"
    )
