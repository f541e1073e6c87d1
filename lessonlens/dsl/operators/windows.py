"""Filters on when. A fact is in a window if it starts there; the window's start counts and its end does not."""

from dataclasses import replace

import polars as pl

from lessonlens.dsl.declarations import Kind, condition
from lessonlens.dsl.values import LESSON, Facts, World

_AT, _TURN = pl.col("at"), pl.col("turn")
# Between two things said, turn numbers give the order even where turns overlap or share a time.
_BOTH_SPOKEN = pl.col("mark_turn").is_not_null() & _TURN.is_not_null()
_AFTER = pl.when(_BOTH_SPOKEN).then(pl.col("mark_turn") < _TURN).otherwise(pl.col("mark_until") <= _AT)
_BEFORE = pl.when(_BOTH_SPOKEN).then(pl.col("mark_turn") > _TURN).otherwise(pl.col("mark_at") > _AT)


def _relative_to(facts: Facts, marks: pl.LazyFrame, holds: pl.Expr) -> Facts:
    marks = marks.select(*LESSON, cited="row", mark_at="at", mark_until="until", mark_turn="turn")
    return facts.linked(facts.frame.join(marks, on=LESSON).filter(holds))


def _found(world: World, kind: str, text: str) -> pl.LazyFrame:
    return world.facts.filter(world.picks("row", kind, text))


def _earliest(marks: pl.LazyFrame) -> pl.LazyFrame:
    return marks.filter(pl.col("order") == pl.col("order").min().over(LESSON))


def _first_mark(world: World, others: Facts) -> pl.LazyFrame:
    world.unmarked.append(world.lessons.join(others.frame, on=LESSON, how="anti").select("case", row="lesson"))
    return _earliest(others.frame)


def _by_duration(world: World, facts: Facts, holds: pl.Expr) -> Facts:
    frame = facts.frame.join(world.lessons.select(*LESSON, "duration"), on=LESSON)
    return replace(facts, frame=frame.filter(holds).drop("duration"))


@condition("during", Kind.ACTIVITY, reads="during {1}", reads_not="outside {1}", needs={"place"})
def during(world: World, facts: Facts, activity: str) -> Facts:
    """Those inside the activity."""
    inside = (pl.col("mark_at") <= _AT) & (pl.col("mark_until") > _AT)
    return _relative_to(facts, _found(world, "ACTIVITY", activity), inside)


@condition("after", Kind.MARK, reads="after {1}", needs={"place"})
def after_mark(world: World, facts: Facts, mark: str) -> Facts:
    """Those after the activity last ends, or after the turn in which the teacher first mentions the topic."""
    marks = _found(world, "MARK", mark)
    return _relative_to(facts, marks.filter(pl.col("order") == pl.col("order").max().over(LESSON)), _AFTER)


@condition("after", Kind.TIME, reads="after the first {1}", needs={"starts"})
def after_time(world: World, facts: Facts, seconds: float) -> Facts:
    """Those from this time on."""
    return facts.where(pl.col("start") >= seconds)


@condition("after", Kind.PERCENT, reads="after {1} of the lesson", needs={"starts", "duration"})
def after_part(world: World, facts: Facts, share: float) -> Facts:
    """Those after this much of the lesson."""
    return _by_duration(world, facts, pl.col("start") >= pl.col("duration") * share)


@condition("after", Kind.FACTS, reads="after the first of the {1}", needs={"place"})
def after_facts(world: World, facts: Facts, others: Facts) -> Facts:
    """Those after the first of the others in their lesson."""
    return _relative_to(facts, _first_mark(world, others), _AFTER)


@condition("before", Kind.MARK, reads="before {1}", needs={"place"})
def before_mark(world: World, facts: Facts, mark: str) -> Facts:
    """Those before the activity first starts, or before the turn in which the teacher first mentions the topic."""
    return _relative_to(facts, _earliest(_found(world, "MARK", mark)), _BEFORE)


@condition("before", Kind.TIME, reads="in the first {1}", needs={"starts"})
def before_time(world: World, facts: Facts, seconds: float) -> Facts:
    """Those before this time."""
    return facts.where(pl.col("start") < seconds)


@condition("before", Kind.PERCENT, reads="in the first {1} of the lesson", needs={"starts", "duration"})
def before_part(world: World, facts: Facts, share: float) -> Facts:
    """Those in the first so much of the lesson."""
    return _by_duration(world, facts, pl.col("start") < pl.col("duration") * share)


@condition("before", Kind.FACTS, reads="before the first of the {1}", needs={"place"})
def before_facts(world: World, facts: Facts, others: Facts) -> Facts:
    """Those before the first of the others in their lesson."""
    return _relative_to(facts, _first_mark(world, others), _BEFORE)


@condition("final", Kind.TIME, reads="in the last {1}", needs={"starts", "duration"})
def final(world: World, facts: Facts, seconds: float) -> Facts:
    """Those in the lesson's last stretch of this length."""
    return _by_duration(world, facts, pl.col("start") >= pl.col("duration") - seconds)
