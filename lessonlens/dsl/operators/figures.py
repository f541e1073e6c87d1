"""Rankings, comparisons and arithmetic."""

import polars as pl

from lessonlens.dsl.declarations import COMPARISON, Kind, operator
from lessonlens.dsl.operators.filters import compared
from lessonlens.dsl.values import KEY, Figures, Names, World, as_context, evidence_for

_VALUE = pl.col("value")


def _chosen(world: World, table: Figures, rows: pl.LazyFrame) -> Names:
    if table.unnamed is not None:
        world.against_absence.append(table.unnamed.join(rows.filter(_VALUE == 0), on="case", how="semi"))
    keys = rows.select(KEY)
    evidence = pl.concat([evidence_for(table.evidence, keys), as_context(table.evidence)])
    return Names(keys, evidence, table.kind or "person", table.population)


@operator("most", Kind.TABLE, gives=Kind.NAMES, reads="the {key} with the highest {figure}", is_superlative=True)
def most(world: World, table: Figures) -> Names:
    """The highest, with any ties; never one that has none."""
    return top(world, table, 1)


@operator("least", Kind.TABLE, gives=Kind.NAMES, reads="the {key} with the lowest {figure}", is_superlative=True)
def least(world: World, table: Figures) -> Names:
    """The lowest, with any ties, including those that have none."""
    return bottom(world, table, 1)


@operator("top", Kind.TABLE, Kind.COUNT, gives=Kind.NAMES, reads="the top {1}, by {key}, in {0}", is_superlative=True)
def top(world: World, table: Figures, places: int) -> Names:
    """The highest so many, with any ties."""
    ranked = _VALUE.rank("min", descending=True).over("case") <= places
    return _chosen(world, table, table.frame.filter(ranked & (_VALUE > 0)))


@operator(
    "bottom", Kind.TABLE, Kind.COUNT, gives=Kind.NAMES, reads="the bottom {1}, by {key}, in {0}", is_superlative=True
)
def bottom(world: World, table: Figures, places: int) -> Names:
    """The lowest so many, with any ties."""
    return _chosen(world, table, table.frame.filter(_VALUE.rank("min").over("case") <= places))


@operator(
    "having", Kind.TABLE, COMPARISON, Kind.NUMBER, gives=Kind.NAMES, reads="those, by {key}, whose {figure} is {1} {2}"
)
def having(world: World, table: Figures, comparison: str, bound: Figures) -> Names:
    """Those whose figure compares so."""
    return _chosen(world, table, compared(table.frame, "value", comparison, bound).filter("holds"))


def _over_table(world: World, table: Figures, value: pl.Expr) -> Figures:
    return Figures(world.cases.join(table.frame.group_by("case").agg(value), on="case", how="left"), table.evidence)


@operator("mean", Kind.TABLE, gives=Kind.NUMBER, reads="the mean per {key} of {0}")
def mean(world: World, table: Figures) -> Figures:
    """The mean of its figures."""
    return _over_table(world, table, _VALUE.mean())


@operator("largest", Kind.TABLE, gives=Kind.NUMBER, reads="the largest, for any {key}, of {0}")
def largest(world: World, table: Figures) -> Figures:
    """The largest of its figures."""
    return _over_table(world, table, _VALUE.max())


def _combined(left: Figures, right: Figures, value: pl.Expr) -> Figures:
    frame = left.frame.join(right.frame.select("case", other="value"), on="case")
    return Figures(frame.select("case", value=value), pl.concat([left.evidence, right.evidence]))


@operator("is", Kind.NUMBER, COMPARISON, Kind.NUMBER, gives=Kind.TRUTH, reads="whether {0} is {1} {2}")
def compare(world: World, number: Figures, comparison: str, bound: Figures) -> Figures:
    """Whether it compares so."""
    frame = compared(number.frame, "value", comparison, bound).select("case", value="holds")
    return Figures(frame, pl.concat([number.evidence, bound.evidence]))


@operator("minus", Kind.NUMBER, Kind.NUMBER, gives=Kind.NUMBER, reads="{0}, minus {1}")
def minus(world: World, number: Figures, other: Figures) -> Figures:
    """The difference."""
    return _combined(number, other, _VALUE - pl.col("other"))


@operator("divided_by", Kind.NUMBER, Kind.NUMBER, gives=Kind.NUMBER, reads="{0}, divided by {1}", unit="ratio")
def divided_by(world: World, number: Figures, other: Figures) -> Figures:
    """The ratio. Times are in seconds."""
    return _combined(number, other, pl.when(pl.col("other") != 0).then(_VALUE / pl.col("other")))


@operator("and", Kind.TRUTH, Kind.TRUTH, gives=Kind.TRUTH, reads="{0}, and also {1}")
def both_true(world: World, truth: Figures, other: Figures) -> Figures:
    """Whether both hold."""
    return _combined(truth, other, _VALUE & pl.col("other"))


@operator("or", Kind.TRUTH, Kind.TRUTH, gives=Kind.TRUTH, reads="{0}, or else {1}")
def either_true(world: World, truth: Figures, other: Figures) -> Figures:
    """Whether either holds."""
    return _combined(truth, other, _VALUE | pl.col("other"))
