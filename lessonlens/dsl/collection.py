"""Runs a program's plan, and gathers its value in each case with the facts behind it."""

import numpy as np
import polars as pl

from lessonlens.dsl.job import IMAGINED_FROM, MATCH, Job, Outcome
from lessonlens.dsl.values import CASES_OF_A_PART, FACT, PART, STANDS, Facts, Figures, Names, World
from lessonlens.schema.answers import MAX_EVIDENCE
from lessonlens.schema.facts import COUNTS_FROM

_WORTH_CHECKING, _MOST_NEAR_MISSES = 0.1, 10


def collect(result: Facts | Names | Figures, world: World, job: Job) -> Outcome:
    if isinstance(result, Facts):
        values, evidence = result.frame.sort("order", "row").select("case", key="origin"), result.evidence()
    elif isinstance(result, Names):
        values, evidence = result.frame.sort("key").select("case", "key"), result.evidence
    elif result.kind:
        values, evidence = result.frame.drop_nulls("value").sort("key").select("case", "key", "value"), result.evidence
    else:
        values, evidence = result.frame.select("case", "value"), result.evidence
    evidence = evidence.select(*FACT, "main")
    cited = _cited(evidence.filter(STANDS) if job.resamplings else evidence, world, job)
    counts = world.cases.filter(STANDS).select(PART, resamplings=job.resamplings)
    counts = counts.join(cited.select("part", "evidence_total"), on="part", how="left")
    doubts = {"unattributed": world.unattributed, "against_absence": world.against_absence, "unmarked": world.unmarked}
    for name, frames in doubts.items():
        if frames and not (rows := pl.concat(frames).collect(engine="in-memory")).is_empty():
            found = rows.lazy().filter(STANDS).group_by(PART).agg(pl.col("row").n_unique().alias(name))
            counts = counts.join(found, on="part", how="left")
        else:
            counts = counts.with_columns(pl.lit(0, pl.UInt32).alias(name))
    plans = {
        "values": values.group_by("case").agg(pl.all()),
        "evidence": cited.select("part", "rows"),
        "near_misses": _near_misses(evidence, world) if job.resamplings else cited.select("part", "rows").clear(),
        "counts": counts.fill_null(0),
    }
    return dict(zip(plans, pl.collect_all(plans.values(), engine="in-memory"), strict=True))


def _cited(evidence: pl.LazyFrame, world: World, job: Job) -> pl.LazyFrame:
    """For each part, its evidence in the lessons' order: first the facts themselves, and then their context."""
    found = evidence.select("row", "main").collect(engine="in-memory")
    citable = world.facts.filter(STANDS) if job.resamplings else world.facts
    if "lesson" in job.recorded or "label" in job.facts.columns:
        citable = citable.filter(pl.col("predicate") != "lesson")
    row, order, case = (
        column.to_numpy() for column in citable.select("row", "order", "case").collect(engine="in-memory")
    )
    # A table of all the rows is much faster to mark and to read than a join is.
    marked = found["row"].to_numpy().astype(np.intp)
    level = np.zeros(max(row.max(initial=0), marked.max(initial=0)) + 1, np.uint8)
    level[marked] = 2
    level[marked if found["main"].all() else marked[found["main"].to_numpy()]] = 1
    levels = level.take(row)
    cited = np.flatnonzero(levels)
    place = (case.take(cited) + levels.take(cited)).astype(np.uint64) << 32 | order.take(cited)
    if (place[1:] < place[:-1]).any():
        cited = cited.take(np.argsort(place, kind="stable"))
    in_order = pl.LazyFrame({"part": case.take(cited) // CASES_OF_A_PART, "rows": row.take(cited)}).set_sorted("part")
    by_part = in_order.group_by("part").agg(pl.col("rows").head(MAX_EVIDENCE), evidence_total=pl.len())
    return by_part.collect(engine="in-memory").lazy()


def _near_misses(evidence: pl.LazyFrame, world: World) -> pl.LazyFrame:
    """Facts that don't count, but were evidence in some resampling."""
    short = world.facts.filter(
        pl.col("confidence").is_between(_WORTH_CHECKING, COUNTS_FROM, "left"), pl.col("row") < IMAGINED_FROM
    )
    near = short.join(evidence.filter("main"), on=FACT, how="semi").unique("row")
    return (
        near.sort("confidence", "row", descending=True).group_by(PART).agg(rows=pl.col("row").head(_MOST_NEAR_MISSES))
    )


def collect_matches(result: Facts, resamplings: int) -> Outcome:
    links = pl.concat([result.frame.select(*FACT, cited="row").clear(), *result.links])
    cited = links.filter(pl.col("cited") < IMAGINED_FROM, pl.col("cited") != pl.col("row"))
    chance = pl.col("case").filter(~STANDS).n_unique() / resamplings if resamplings else pl.lit(1.0)
    matches = (
        result.frame.sort(FACT)
        .group_by("origin", "person")
        .agg(
            pl.col(*FACT, "role", "recipient", "recipient_role", "seconds").first(), chance=chance, stands=STANDS.any()
        )
        .join(cited.group_by(FACT).agg(pl.col("cited").unique().sort()), on=FACT, how="left")
        .with_columns(pl.col("cited").fill_null([]))
    )
    return {"matches": matches.select(MATCH.names()).collect(engine="in-memory")}
