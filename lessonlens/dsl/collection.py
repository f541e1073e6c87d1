"""Runs a program's plan, and gathers its value in each case with the facts behind it."""

from typing import Any

import polars as pl

from lessonlens.dsl.job import IMAGINED_FROM, MATCH, Outcome
from lessonlens.dsl.values import FACT, Facts, Figures, Names, World
from lessonlens.schema.answers import MAX_EVIDENCE
from lessonlens.schema.facts import COUNTS_FROM

_STANDING = pl.col("case") == 0
_WORTH_CHECKING, _MOST_NEAR_MISSES = 0.1, 10


def collect(result: Facts | Names | Figures, world: World, cases: int) -> Outcome:
    if isinstance(result, Facts):
        values, evidence = result.frame.sort("order").select("case", "origin"), result.evidence()
    elif isinstance(result, Names):
        values, evidence = result.frame.sort("key").select("case", "key"), result.evidence
    elif result.kind:
        values, evidence = result.frame.drop_nulls("value").sort("key").select("case", "key", "value"), result.evidence
    else:
        values, evidence = result.frame.select("case", "value"), result.evidence
    citable = world.facts.filter(_STANDING, pl.col("predicate") != "lesson").select("row", "order")
    cited = (
        evidence.filter(_STANDING)
        .group_by("row")
        .agg(pl.col("main").any())
        .join(citable, on="row")
        .sort("main", "order", descending=[True, False])
    )
    short = world.facts.filter(
        pl.col("confidence").is_between(_WORTH_CHECKING, COUNTS_FROM, "left"), pl.col("row") < IMAGINED_FROM
    )
    near = (
        short.join(evidence.filter("main"), on=["case", "row"], how="semi")
        .unique("row")
        .sort("confidence", "row", descending=True)
    )
    doubts = (world.unattributed, world.against_absence, world.unmarked)
    table, rows, missed, *counts = pl.collect_all(
        [values, cited, near.select("row").head(_MOST_NEAR_MISSES), *map(_distinct_rows, doubts)], engine="in-memory"
    )
    by_case: list[list[Any]] = [[] for _ in range(cases)]
    for case, *cells in table.iter_rows():
        by_case[case].append(cells if len(cells) > 1 else cells[0])
    shaped: list[Any] = by_case
    if isinstance(result, Figures):
        shaped = [dict(cells) if result.kind else next(iter(cells), None) for cells in by_case]
    shown = rows["row"].head(MAX_EVIDENCE).to_list()
    return Outcome(shaped, shown, rows.height, missed["row"].to_list(), *(count.item() for count in counts))


def collect_matches(result: Facts, cases: int) -> Outcome:
    links = pl.concat([result.frame.select(*FACT, cited="row").clear(), *result.links])
    cited = links.filter(pl.col("cited") < IMAGINED_FROM, pl.col("cited") != pl.col("row"))
    resampled = pl.col("case").filter(~_STANDING).n_unique()
    matches = (
        result.frame.sort(FACT)
        .group_by("origin", "person")
        .agg(pl.all().first(), chance=resampled / (cases - 1) if cases > 1 else pl.lit(1.0), stands=_STANDING.any())
        .join(cited.group_by(FACT).agg(pl.col("cited").unique().sort()), on=FACT, how="left")
        .with_columns(pl.col("cited").fill_null([]))
    )
    return Outcome(matches.select(MATCH.names()).collect(engine="in-memory").rows(), [], 0, [], 0, 0, 0)


def _distinct_rows(frames: list[pl.LazyFrame]) -> pl.LazyFrame:
    if not frames:
        return pl.LazyFrame({"row": [0]})
    return pl.concat(frames).filter(_STANDING).select(pl.col("row").n_unique())
