"""From facts to numbers and tables."""

from dataclasses import replace

import polars as pl

from lessonlens.dsl.declarations import AMOUNT, MEASURE, SPLIT_BY, Kind, operator
from lessonlens.dsl.operators.filters import COLUMNS
from lessonlens.dsl.people import LABEL
from lessonlens.dsl.values import KEY, LESSON, MEMBER, Facts, Figures, World

_STUDENT = pl.col("role") == "student"
_SIDES = {"teacher": "teacher", "student": "students"}
_DATE = pl.col("date")
OF_A_LESSON = {
    "lesson": pl.col("id"),
    "class": pl.col("class"),
    "teacher": pl.col("teacher"),
    "day": _DATE.dt.to_string(),
    "week": _DATE.dt.truncate("1w").dt.to_string(),
    "month": _DATE.dt.to_string("%Y-%m"),
}


def lesson_keys(world: World, split: str) -> pl.LazyFrame:
    return world.lessons.select(*LESSON, key=OF_A_LESSON[split].cast(LABEL))


def _activities(world: World) -> pl.LazyFrame:
    return world.facts.filter(pl.col("predicate") == "activity")


@operator("per", Kind.FACTS, SPLIT_BY, gives=Kind.SPLIT, reads="{0}")
def per(world: World, facts: Facts, split: str) -> Facts:
    """Makes the next number a table, with zeros included."""
    if split == "activity":
        spans = _activities(world).select(*LESSON, key="label", since="at", till="until")
        inside = pl.col("at").is_between("since", "till", closed="left")
        frame = facts.frame.join(spans, on=LESSON).filter(inside).drop("since", "till").unique([*KEY, "row"])
    elif split in OF_A_LESSON:
        frame = facts.frame.join(lesson_keys(world, split), on=LESSON)
    elif split == "role":
        frame = facts.frame.with_columns(
            key=pl.col("role").cast(pl.String).replace_strict(_SIDES, default=None).cast(LABEL)
        )
    else:
        keys = world.people.filter(_STUDENT).select(*MEMBER, key="person" if split == "student" else "group")
        # Unnamed students' facts stay, with no key, so that later filters narrow them too.
        frame = facts.frame.join(keys, on=MEMBER, how="left").filter(_STUDENT | pl.col("person").is_null())
    return replace(facts, frame=frame, per="person" if split == "student" else split)


def _all_keys(world: World, facts: Facts) -> pl.LazyFrame:
    match facts.per:
        case None:
            return world.cases
        case "activity":
            return _activities(world).select("case", key="label").unique()
        case "role":
            return world.cases.join(pl.LazyFrame({"key": list(_SIDES.values())}, {"key": LABEL}), how="cross")
        case "pair":
            return facts.frame.select(KEY).drop_nulls().unique()
        case split if split in OF_A_LESSON:
            return lesson_keys(world, split).select(KEY).unique()
    return facts.population.filter(_STUDENT).select("case", key=facts.per).drop_nulls().unique()


def summary(world: World, facts: Facts, value: pl.Expr, of_nothing: float | None) -> Figures:
    found = facts.frame.group_by(facts.keys).agg(value=value.cast(pl.Float64).round(6))
    frame = _all_keys(world, facts).join(found, on=facts.keys, how="left")
    if of_nothing is not None:
        frame = frame.with_columns(pl.col("value").fill_null(of_nothing))
    unnamed = world.unnamed(facts) if facts.per in ("person", "group") else None
    return Figures(frame, facts.evidence("key" if facts.per else None), facts.per, facts.population, unnamed)


@operator("count", Kind.FACTS, gives=Kind.NUMBER, reads="the number of {0}", unit="count")
def count(world: World, facts: Facts) -> Figures:
    """How many there are."""
    return summary(world, facts, pl.len(), 0)


@operator(
    "headcount",
    Kind.FACTS,
    gives=Kind.NUMBER,
    reads="the number of {people} with {bare}",
    unit="count",
    needs={"names"},
)
def headcount(world: World, facts: Facts) -> Figures:
    """How many different people did them."""
    world.unnamed(facts)
    return summary(world, facts, pl.col("person").drop_nulls().n_unique(), 0)


@operator("lesson_count", Kind.FACTS, gives=Kind.NUMBER, reads="the number of lessons with {0}", unit="count")
def lesson_count(world: World, facts: Facts) -> Figures:
    """In how many lessons there is one."""
    return summary(world, facts, pl.col("lesson").n_unique(), 0)


@operator("total", Kind.FACTS, MEASURE, gives=Kind.NUMBER, reads="the total {1} of {0}")
def total(world: World, facts: Facts, measure: str) -> Figures:
    """Their lengths added up."""
    return summary(world, facts, pl.col(COLUMNS[measure]).sum(), 0)


@operator("average", Kind.FACTS, MEASURE, gives=Kind.NUMBER, reads="the average {1} of {0}")
def average(world: World, facts: Facts, measure: str) -> Figures:
    """Their mean length."""
    return summary(world, facts, pl.col(COLUMNS[measure]).mean(), None)


@operator("median", Kind.FACTS, MEASURE, gives=Kind.NUMBER, reads="the median {1} of {0}")
def median(world: World, facts: Facts, measure: str) -> Figures:
    """Their median length."""
    return summary(world, facts, pl.col(COLUMNS[measure]).median(), None)


def _extreme(world: World, facts: Facts, column: str, extreme: pl.Expr) -> Figures:
    return summary(world, facts.where(pl.col(column) == extreme.over(facts.keys)), extreme, None)


@operator("maximum", Kind.FACTS, MEASURE, gives=Kind.NUMBER, reads="the greatest {1} of {0}")
def maximum(world: World, facts: Facts, measure: str) -> Figures:
    """The greatest length."""
    return _extreme(world, facts, COLUMNS[measure], pl.col(COLUMNS[measure]).max())


@operator("minimum", Kind.FACTS, MEASURE, gives=Kind.NUMBER, reads="the smallest {1} of {0}")
def minimum(world: World, facts: Facts, measure: str) -> Figures:
    """The smallest length."""
    return _extreme(world, facts, COLUMNS[measure], pl.col(COLUMNS[measure]).min())


@operator("when", Kind.FACTS, gives=Kind.NUMBER, reads="the time when {0} began", unit="clock", needs={"starts"})
def when(world: World, facts: Facts) -> Figures:
    """When the earliest starts, in seconds from the start of its lesson."""
    earliest = facts.where(pl.col("order") == pl.col("order").min().over(facts.keys))
    return summary(world, earliest, pl.col("start").min(), None)


@operator("of_which", Kind.FACTS, gives=Kind.FACTS, reads="that are")
def of_which(world: World, facts: Facts) -> Facts:
    """Marks the facts so far as the whole that `share` divides by."""
    return replace(facts, whole=facts)


@operator("share", Kind.FACTS, AMOUNT, gives=Kind.NUMBER, reads="the share, by {1}, of {whole} {0}", unit="share")
def share(world: World, facts: Facts, amount: str) -> Figures:
    """What part they are of the whole that `of_which` marked, from 0 to 1."""
    assert facts.whole is not None
    part, whole = (count(world, f) if amount == "count" else total(world, f, amount) for f in (facts, facts.whole))
    frame = part.frame.join(whole.frame.rename({"value": "whole"}), on=facts.whole.keys)
    ratio = pl.when(pl.col("whole") > 0).then(pl.col("value") / pl.col("whole"))
    evidence = pl.concat([part.evidence, whole.evidence.with_columns(main=False)])
    return replace(part, frame=frame.select(*facts.keys, value=ratio), evidence=evidence)


def exists(world: World, frame: pl.LazyFrame, evidence: pl.LazyFrame, expected: bool) -> Figures:
    found = world.cases.join(frame.select("case").unique().with_columns(found=True), on="case", how="left")
    return Figures(found.select("case", value=pl.col("found").is_not_null() == expected), evidence)


def _has_any(world: World, facts: Facts, expected: bool) -> Figures:
    world.against_absence += [strays.join(facts.frame, on="case", how="anti") for strays in facts.strays]
    return exists(world, facts.frame, facts.evidence(), expected)


@operator("any", Kind.FACTS, gives=Kind.TRUTH, reads="whether there are any {0}")
def any_facts(world: World, facts: Facts) -> Figures:
    """Whether there is one."""
    return _has_any(world, facts, True)


@operator("none", Kind.FACTS, gives=Kind.TRUTH, reads="whether there are no {0}")
def no_facts(world: World, facts: Facts) -> Figures:
    """Whether there is none."""
    return _has_any(world, facts, False)
