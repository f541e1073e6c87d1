"""Lessons as the tables that operators work on."""

import copy
import datetime
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple, Self

import polars as pl

from lessonlens.linking.topics import TopicIndex
from lessonlens.linking.words import fold
from lessonlens.schema.facts import A_STUDENT, COUNTS_FROM, ERASED, HIDDEN
from lessonlens.schema.lessons import LessonHeader
from lessonlens.schema.vocabulary import QUESTIONS, VOCABULARY, Vocabulary, extended

LANGUAGE = pl.col("language").str.to_lowercase().str.extract("^([a-z]+)")
"""A fact's tag, without its region or script."""
_TURN = ["lesson", "turn"]
_PREDICATE = pl.col("predicate")
_IS_TURN, _IS_ACTIVITY = _PREDICATE == "turn", _PREDICATE == "activity"
_ANSWERS_THE_TURN_BEFORE = ("praise", "revoicing", "restating", "uptake", "peer_reference")


class Activity(NamedTuple):
    row: int
    label: str
    at: float | None
    until: float | None
    counts: bool


class LessonSet:
    def __init__(self, headers: Sequence[LessonHeader], stored: pl.DataFrame, known: Vocabulary = VOCABULARY) -> None:
        self.headers = sorted(headers, key=lambda header: (header.date or datetime.date.min, header.lesson))
        self.vocabulary = {**extended(predicate for header in headers for predicate in header.observed), **known}
        self.people = _people(self.headers)
        self.lessons = _lessons(self.headers, stored)
        self.facts = _prepared(stored, self.people, self.lessons)
        self.underived: dict[str, dict[str, str]] = {}
        """For each rule that has fired, the lessons in which it can't tell, and why."""
        self._rest = stored["rest"]

    @property
    def stored(self) -> pl.DataFrame:
        return self.facts.head(len(self._rest))

    @property
    def reachable(self) -> pl.Expr:
        """Stored facts that have a rule's name reach a program only through that rule, and so through the policy."""
        return (pl.col("row") >= len(self._rest)) | ~_PREDICATE.is_in(list(self.underived))

    def provenance(self, rows: pl.Series) -> pl.DataFrame:
        fields = pl.Struct({"provenance": pl.Struct({"modality": pl.String, "detector": pl.String})})
        return self._rest.gather(rows).str.json_decode(fields).struct.field("provenance").struct.unnest()

    def holding(self, facts: pl.DataFrame) -> Self:
        other = copy.copy(self)
        other.facts = facts
        vars(other).pop("lacking", None)
        return other

    def with_derived(self, predicate: str, derived: pl.DataFrame, unobserved: dict[str, str]) -> Self:
        other = self.holding(pl.concat([self.facts, derived.select(self.facts.columns)]))
        other.vocabulary = {**extended([predicate]), **self.vocabulary}
        other.underived = {**self.underived, predicate: unobserved}
        return other

    @cached_property
    def topics(self) -> TopicIndex:
        is_detected_activity = _IS_ACTIVITY & pl.col("kind_confidence").is_not_null()
        has_own_text = _IS_TURN | (pl.col("turn").is_null() & ~is_detected_activity)
        counted = self.stored.filter(has_own_text, pl.col("text").is_not_null())
        return TopicIndex(
            counted.select("row", "lesson", "turn", "role", "predicate", "confidence", "at", "text", "language")
        )

    @cached_property
    def recognition(self) -> float:
        """The chance that a spoken word is written as it was said."""
        words = pl.col("kind_confidence").fill_null(1).dot("words") / pl.col("words").sum()
        return float(self.facts.filter(_IS_TURN).select(words.fill_nan(1)).item() or 1)

    @cached_property
    def activities(self) -> dict[str, list[Activity]]:
        found = defaultdict(list)
        columns = pl.col("row", "label", "at", "until"), pl.col("confidence") >= COUNTS_FROM
        for lesson, *fields in self.facts.filter(_IS_ACTIVITY).sort("at").select("lesson", *columns).iter_rows():
            found[lesson].append(Activity(*fields))
        return found

    @cached_property
    def lacking(self) -> dict[tuple[str, str], set[str]]:
        """For each column and predicate, the lessons in which some fact has no value there."""
        columns = ["start", "end", "at", "words", "language"]
        gaps = self.facts.group_by("lesson", "predicate").agg(pl.col(columns).is_null().any())
        lacking = defaultdict(set)
        for column in columns:
            for lesson, predicate in gaps.filter(column).select("lesson", "predicate").iter_rows():
                lacking[column, predicate].add(lesson)
        return lacking


def _labels(identities: Iterable[tuple[str | None, str, str]]) -> dict[tuple[str | None, str, str], str]:
    """From class, key and name to a label. Namesakes in a class, or in different classes, are told apart."""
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


def _people(headers: Sequence[LessonHeader]) -> pl.DataFrame:
    present = [(header, person) for header in headers for person in header.people]
    # Within a lesson, Jose and José are two people; across lessons they are one, spelled two ways.
    twins = Counter((header.lesson, fold(person.key)) for header, person in present)
    keys = [p.key if twins[h.lesson, fold(p.key)] == 1 else ascii(p.key) + p.key.swapcase() for h, p in present]
    people = _labels((h.class_name, key, p.name) for (h, p), key in zip(present, keys, strict=True))
    groups = _labels((h.class_name, p.group, p.group) for h, p in present if p.group)
    rows = [
        (h.lesson, p.key, people[h.class_name, key, p.name], p.role, p.group and groups[h.class_name, p.group, p.group])
        for (h, p), key in zip(present, keys, strict=True)
    ]
    return pl.DataFrame(rows, dict.fromkeys(["lesson", "key", "person", "role", "group"], pl.String), orient="row")


def _lessons(headers: Sequence[LessonHeader], stored: pl.DataFrame) -> pl.DataFrame:
    stated = pl.DataFrame(
        [(header.lesson, header.class_name or "", header.duration, rank) for rank, header in enumerate(headers)],
        {"lesson": pl.String, "class": pl.String, "duration": pl.Float64, "rank": pl.Int64},
        orient="row",
    )
    measured = (
        stored.filter(_IS_TURN | _IS_ACTIVITY)
        .group_by("lesson")
        .agg(
            timed=pl.col("start").is_not_null().all(),
            last_end=pl.when(pl.col("end").filter(_IS_TURN).is_not_null().all()).then(pl.col("end").max()),
        )
    )
    return stated.join(measured, on="lesson", how="left").select(
        "lesson", "class", "rank", pl.col("timed").fill_null(True), duration=pl.coalesce("duration", "last_end")
    )


def _prepared(stored: pl.DataFrame, people: pl.DataFrame, lessons: pl.DataFrame) -> pl.DataFrame:
    whole_lessons = lessons.select("lesson", predicate=pl.lit("lesson"), start=0.0, end="duration", confidence=1.0)
    erased = pl.when(pl.col("args").list.first() == ERASED).then("rest")
    stored = stored.with_columns(word_count=erased.str.json_path_match("$.word_count").cast(pl.UInt32, strict=False))
    facts = pl.concat([stored.drop("rest"), whole_lessons], how="diagonal").with_row_index("row").lazy()
    who = people.lazy().select("lesson", "key", "person", "role")
    facts = (
        facts.with_columns(
            key=pl.col("args").list.get(0, null_on_oob=True), to=pl.col("args").list.get(1, null_on_oob=True)
        )
        .join(who, on=["lesson", "key"], how="left")
        .join(
            who.rename({"key": "to", "person": "recipient", "role": "recipient_role"}), on=["lesson", "to"], how="left"
        )
        .join(lessons.lazy().select("lesson", "rank", "timed"), on="lesson")
        .with_columns(
            recipient_role=pl.when(pl.col("to") == A_STUDENT).then(pl.lit("student")).otherwise("recipient_role"),
            role=pl.coalesce(
                "role", "unnamed", pl.when(~pl.col("family").is_in(["CONTEXT", "POLICY"])).then(pl.lit("unknown"))
            ),
        )
    )
    return _placed(_with_neighbours(facts.collect().lazy())).sort("row").collect()


def _with_neighbours(facts: pl.LazyFrame) -> pl.LazyFrame:
    """Adds what a fact takes from its own turn and from the turns beside it."""
    turns = facts.filter(_IS_TURN, pl.col("confidence") >= COUNTS_FROM).sort(_TURN)
    beside = {
        f"{side}_{column}": pl.col(column).shift(step).over("lesson")
        for side, step in (("previous", 1), ("next", -1))
        for column in ("turn", "person", "role")
    }
    own = {f"own_{column}": column for column in ("start", "end", "language", "text", "person", "role")}
    gap = (pl.col("start").shift(-1).over("lesson") - pl.col("end")).clip(0).round(6)
    # After an aside inside a longer turn, the room is not yet quiet.
    quiet = (pl.col("start").shift(-1) - pl.col("end").cum_max()).over("lesson").clip(0).round(6)
    spoken = pl.col("turn").is_not_null() & ~_IS_ACTIVITY
    in_turns = facts.filter(spoken).join(
        turns.select(*_TURN, gap=gap, quiet=quiet, **beside, **own), on=_TURN, how="left"
    )
    speakerless = pl.col("key").is_null() & pl.col("unnamed").is_null()
    in_turns = in_turns.with_columns(
        start=pl.coalesce("start", "own_start"),
        end=pl.coalesce("end", pl.when(pl.col("start").is_null()).then("own_end")),
        language=pl.coalesce("language", "own_language"),
        person=pl.when(speakerless).then("own_person").otherwise("person"),
        role=pl.when(speakerless).then(pl.coalesce("own_role", "role")).otherwise("role"),
    )
    silent = facts.filter(~spoken).sort("start")
    for side, strategy in (("previous", "backward"), ("next", "forward")):
        named = {f"{side}_{column}": column for column in ("turn", "person", "role")}
        silent = silent.join_asof(
            turns.select("lesson", "start", **named).drop_nulls("start").sort("start"),
            on="start",
            by="lesson",
            strategy=strategy,  # type: ignore[arg-type]
            allow_exact_matches=side == "next",
            check_sortedness=False,
        )
    return pl.concat([in_turns, silent], how="diagonal")


def _placed(facts: pl.LazyFrame) -> pl.LazyFrame:
    """Adds `at` and `until`: seconds in a timed lesson, and turn numbers in one without times."""
    is_instant = pl.col("turn").is_null() & ~_PREDICATE.is_in(["activity", "lesson"])
    facts = facts.with_columns(
        end=pl.coalesce("end", pl.when(is_instant).then("start")),
        at=pl.when(pl.col("timed") | (_PREDICATE == "lesson")).then("start").otherwise("turn"),
    )
    counted_at = pl.when(pl.col("confidence") >= COUNTS_FROM).then("at")
    next_activity = (
        counted_at.shift(-1).backward_fill().over("lesson", "predicate", order_by="at").fill_null(float("inf"))
    )
    stated_end = pl.when("timed").then("end").otherwise(pl.when(~_IS_ACTIVITY).then("turn").otherwise("last_turn") + 1)
    # As a mark, text on a board is the moment when it appears.
    stated_end = pl.when(_PREDICATE != "board_text").then(stated_end)
    said, turn_text = pl.col("text"), pl.col("own_text")
    # With no sentence of its own, a question ends its turn unless the turn visibly goes on after one.
    is_last_sentence = pl.when(said.is_not_null() & turn_text.str.contains(said, literal=True)).then(
        turn_text.str.ends_with(said)
    )
    ends_turn = is_last_sentence.otherwise(~turn_text.str.contains(r"\?[^?]*\w[^?]*$")).fill_null(True)
    # Wait time is exact to the punctuation, so that a detector's doubt about "Tell me more." can't move it.
    ends_turn &= ~(pl.col("kind_confidence").is_not_null() & said.str.contains("[.!]$")).fill_null(False)
    backward, addressed = _PREDICATE.is_in(_ANSWERS_THE_TURN_BEFORE), pl.col("to").is_not_null()
    recipients = {
        name: pl.when(addressed).then(name).when(backward).then(f"previous_{column}").otherwise(f"next_{column}")
        for name, column in (("recipient", "person"), ("recipient_role", "role"))
    }
    position = pl.when(pl.col("turn").is_not_null()).then("row").otherwise(0)
    taught_in = LANGUAGE.filter(_IS_TURN & (pl.col("role") == "teacher")).drop_nulls().mode().min().over("lesson")
    return facts.select(
        *("row", "id", "lesson", "family", "predicate", "person", "role", "start", "end", "at", "gap", "quiet"),
        *("language", "text", "previous_turn", "next_turn", "confidence", "kind_confidence"),
        origin="row",
        turn=pl.when(~_IS_ACTIVITY).then("turn"),
        turn_text=turn_text,
        until=pl.coalesce(stated_end, pl.when(_IS_ACTIVITY).then(next_activity).otherwise("at")),
        order=pl.struct("rank", "at", "turn", position).rank("dense"),
        seconds=(pl.col("end") - pl.col("start")).round(6),
        words=pl.coalesce("word_count", pl.coalesce(said, turn_text).str.count_matches(r"\S*\w\S*")),
        label=pl.when(_IS_ACTIVITY).then(said),
        sort=pl.when(_PREDICATE.is_in(QUESTIONS)).then(pl.lit("question")).otherwise(_PREDICATE),
        ends_turn=ends_turn,
        addressed=addressed,
        could_be_anyones=pl.col("person").is_null() & ~pl.col("key").is_in(HIDDEN).fill_null(False),
        speaker="person",
        value_code=pl.when(pl.col("turn").is_null()).then(said.str.to_lowercase().hash()),
        other_language=(taught_in != LANGUAGE).fill_null(False) & (LANGUAGE != "und"),
        caution=pl.lit(None, pl.String),
        **recipients,
    )
