"""Filters that rules are made of: runs, overlaps and values. The built-in model was not taught them."""

from dataclasses import replace
from functools import partial

import polars as pl

from lessonlens.dsl.declarations import COMPARISON, VALUE, Kind, condition
from lessonlens.dsl.operators.filters import compared
from lessonlens.dsl.values import FACT, LESSON, MEMBER, Facts, Figures, World, nearest_partners

untaught = partial(condition, taught=False)
_START, _END = pl.col("start"), pl.col("end")


@untaught("valued", Kind.VALUE, reads="whose value is {1}", columns="origin")
def valued(world: World, facts: Facts, value: str) -> Facts:
    """Those whose value is exactly this, in any case."""
    return facts.where(world.picks("origin", "VALUE", value))


@untaught(
    "in_other_language", reads="in another language than the teacher's", needs={"language"}, columns="other_language"
)
def in_other_language(world: World, facts: Facts) -> Facts:
    """Those in another language than the one that the teacher mostly speaks."""
    return facts.where(pl.col("other_language"))


@untaught("where", VALUE, COMPARISON, Kind.NUMBER, reads="whose {1} is {2} {3}", columns="number")
def where_value(world: World, facts: Facts, _: str, comparison: str, bound: Figures) -> Facts:
    """Those whose value is a number that compares so."""
    return replace(facts, frame=compared(facts.frame, "number", comparison, bound).filter("holds").drop("holds"))


def _nearest_own(facts: Facts, others: Facts, edge: pl.Expr, looks_back: bool, holds: pl.Expr) -> Facts:
    left = facts.frame.select(*MEMBER, "row", "start", "end", time=edge)
    right = others.frame.select(*MEMBER, cited="row", time=_START, since=_START, till=_END)
    pairs = nearest_partners(left, right, MEMBER, looks_back).filter(holds)
    return facts.linked(pairs.unique(FACT, keep="first", maintain_order=True), others)


@untaught(
    "in_or_after_own",
    Kind.FACTS,
    Kind.TIME,
    reads="during or within {2} after their own {1}",
    needs={"ends"},
    columns="person",
)
def in_or_after_own(world: World, facts: Facts, others: Facts, seconds: float) -> Facts:
    """Those that overlap one of the person's own others, or start within this time after it. It never looks ahead."""
    return _nearest_own(facts, others, _END, True, pl.col("till") + seconds >= _START)


@untaught(
    "leading_to_own",
    Kind.FACTS,
    Kind.TIME,
    reads="leading within {2} to their own {1}",
    needs={"ends"},
    columns="person",
)
def leading_to_own(world: World, facts: Facts, others: Facts, seconds: float) -> Facts:
    """Those during which, or within this time after which, one of the person's own others starts."""
    return _nearest_own(facts, others, _START, False, pl.col("since") <= _END + seconds)


def _in_last(frame: pl.LazyFrame, seconds: float, keys: list[str], **columns: pl.Expr) -> pl.LazyFrame:
    """For each row, a summary of those from this long before it up to itself."""
    timed = frame.drop_nulls([*keys, "start"]).with_columns(tick=(_START * 1000).round().cast(pl.Int64)).sort("tick")
    window = timed.rolling("tick", period=f"{max(round(seconds * 1000), 1)}i", closed="both", group_by=keys)
    return timed.select(*keys, "tick", "row").join(window.agg(**columns).unique([*keys, "tick"]), on=[*keys, "tick"])


def _with_enough(facts: Facts, counted: pl.LazyFrame, least: int) -> Facts:
    return facts.linked(counted.filter(pl.col("found") >= least).explode("cited"), facts)


@untaught(
    "persisting",
    Kind.COUNT,
    Kind.TIME,
    Kind.FACTS,
    reads="that make {1} of their own within {2}, with no {3} between",
    needs={"starts", "names"},
    columns="turn",
)
def persisting(world: World, facts: Facts, times: int, seconds: float, resets: Facts) -> Facts:
    """Those that make this many of the person's within this time, counted afresh after each of their own others.

    A turn counts once. It never looks ahead.
    """
    columns = (*MEMBER, "row", "start", "turn")
    both = pl.concat([one.frame.select(*columns, resets=one is resets) for one in (facts, resets)])
    spells = (
        both.sort("start", "resets")
        .with_columns(spell=pl.col("resets").cum_sum().over(MEMBER))
        .filter(~pl.col("resets"))
    )
    moments = pl.coalesce("turn", -pl.col("row").cast(pl.Int64)).n_unique()
    return _with_enough(facts, _in_last(spells, seconds, [*MEMBER, "spell"], found=moments, cited=pl.col("row")), times)


@untaught("widespread", Kind.COUNT, Kind.TIME, reads="of {1} people within {2}", needs={"starts", "names"})
def widespread(world: World, facts: Facts, people: int, seconds: float) -> Facts:
    """Those at which this many different people have had one within this time. It never looks ahead."""
    named = facts.frame.drop_nulls("person")
    counted = _in_last(named, seconds, LESSON, found=pl.col("person").n_unique(), cited=pl.col("row"))
    return _with_enough(facts, counted, people)
