"""Figures across classes, teachers and dates. The linker puts these in; the built-in model was not taught them."""

from dataclasses import replace

import polars as pl

from lessonlens.dsl.declarations import ACROSS, Kind, operator
from lessonlens.dsl.operators.summaries import lesson_keys, per
from lessonlens.dsl.values import KEY, Facts, Figures, World


@operator("for_each", Kind.FACTS, ACROSS, gives=Kind.SPLIT, reads="{0}", taught=False)
def for_each(world: World, facts: Facts, split: str) -> Facts:
    """Like `per`, by what a lesson's header says. A week is named by its Monday, and one with no lesson is left out."""
    return per(world, facts, split)


@operator("per_lesson", Kind.TABLE, gives=Kind.TABLE, reads="{0} in an average lesson", taught=False)
def per_lesson(world: World, table: Figures) -> Figures:
    """After `for_each`: each figure, divided by the number of lessons behind it."""
    assert table.kind
    sizes = lesson_keys(world, table.kind).group_by(KEY).agg(lessons=pl.len())
    return replace(table, frame=table.frame.join(sizes, on=KEY).select(*KEY, value=pl.col("value") / pl.col("lessons")))


@operator(
    "trend",
    Kind.TABLE,
    gives=Kind.NUMBER,
    reads="the change, from one {key} to the next, in {0}",
    needs={"date"},
    unit="change",
    taught=False,
)
def trend(world: World, table: Figures) -> Figures:
    """The slope of the straight line that best fits a table by lesson, day, week or month. It takes three figures."""
    assert table.kind
    firsts = lesson_keys(world, table.kind).group_by(KEY).agg(pl.col("lesson").min())
    steps = firsts.select(*KEY, step=pl.col("lesson").rank().over("case"))
    slope = pl.when(pl.len() >= 3).then(pl.cov("step", "value") / pl.col("step").var())
    slopes = table.frame.drop_nulls("value").join(steps, on=KEY).group_by("case").agg(value=slope)
    return Figures(world.cases.join(slopes, on="case", how="left"), table.evidence)
