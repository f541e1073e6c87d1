"""Runs a program's plan, and gathers its value in each case with the facts behind it."""

import numpy as np
import polars as pl

from lessonlens.dsl.job import IMAGINED_FROM, MATCH, Job, Outcome
from lessonlens.dsl.values import FACT, PART, STANDS, Facts, Figures, Names, World, settled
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
    evidence = settled(evidence.select(*FACT, "main"))
    cited = _cited(evidence.filter(STANDS) if job.resamplings else evidence, world, job)
    counts = world.cases.filter(STANDS).select(PART, resamplings=job.resamplings)
    counts = counts.join(cited.select("part", evidence_total=pl.col("rows").list.len()), on="part", how="left")
    doubts = {"unattributed": world.unattributed, "against_absence": world.against_absence, "unmarked": world.unmarked}
    for name, frames in doubts.items():
        if frames and not (rows := pl.concat(frames).collect(engine="in-memory")).is_empty():
            found = rows.lazy().filter(STANDS).group_by(PART).agg(pl.col("row").n_unique().alias(name))
            counts = counts.join(found, on="part", how="left")
        else:
            counts = counts.with_columns(pl.lit(0, pl.UInt32).alias(name))
    plans = {
        "values": values.group_by("case").agg(pl.all()),
        "evidence": cited.with_columns(pl.col("rows").list.head(MAX_EVIDENCE)),
        "near_misses": _near_misses(evidence, world) if job.resamplings else cited.clear(),
        "counts": counts.fill_null(0),
    }
    return dict(zip(plans, pl.collect_all(plans.values(), engine="in-memory"), strict=True))


def _cited(evidence: pl.LazyFrame, world: World, job: Job) -> pl.LazyFrame:
    """For each part, its evidence in the lessons' order: first the facts themselves, and then their context."""
    found = evidence.collect(engine="in-memory")
    facts = world.facts.filter(STANDS if job.resamplings else True).select("row", "order", "predicate", PART).collect()
    # A table of all the rows is much faster to mark and to read than a join is.
    level = np.zeros(int(facts["row"].to_numpy().max(initial=0)) + 1, np.uint8)
    rows = found["row"].to_numpy()
    level[rows], level[rows[found["main"].to_numpy()]] = 2, 1
    cited = facts.with_columns(level=level[facts["row"].to_numpy()]).filter(
        pl.col("level") > 0, pl.col("predicate") != "lesson"
    )
    place = (pl.col("part").cast(pl.UInt64) * 4 + pl.col("level")) * 2**32 + pl.col("order")
    in_order = cited.select("part", "row").gather(np.argsort(cited.select(place).to_series().to_numpy(), kind="stable"))
    return in_order.set_sorted("part").group_by("part").agg(rows="row").lazy()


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
