"""Builds a job's world: the facts as they stand, and resamplings of those in doubt."""

import numpy as np
import polars as pl

from lessonlens.dsl.job import IMAGINED_FROM, SETTLED_FROM, Job
from lessonlens.dsl.values import World
from lessonlens.schema.facts import COUNTS_FROM
from lessonlens.schema.vocabulary import QUESTIONS

_RESAMPLINGS = 60
_FEWEST_RESAMPLINGS = 5
_MOST_ROWS = 1_000_000
_CONFIDENCE = pl.col("confidence")
_IS_ACTIVITY = pl.col("predicate") == "activity"


def build_world(job: Job) -> tuple[World, int]:
    """The world, and how many cases it has."""
    facts = pl.concat([job.facts, _missed(job)])
    doubtful = facts.select(((_CONFIDENCE < SETTLED_FROM) | (pl.col("kind_confidence") < SETTLED_FROM)).any()).item()
    resamplings = max(_FEWEST_RESAMPLINGS, min(_RESAMPLINGS, _MOST_ROWS // (facts.height + 1))) if doubtful else 0
    cases = pl.DataFrame({"case": range(resamplings + 1)}, {"case": pl.Int32})
    facts = cases.join(facts, how="cross", maintain_order="left_right")
    stands = (pl.col("case") == 0).alias("stands")
    # Stratified draws: over the resamplings, a fact at 0.7 is kept very nearly 7 times in 10.
    random = np.random.default_rng(0)
    draws = []
    for _ in range(2):
        strata = random.permuted(np.tile(np.arange(resamplings)[:, None], facts.height // cases.height), axis=0)
        spread = (strata + random.random(strata.shape)) / max(resamplings, 1)
        draws.append(pl.Series(np.concatenate([np.zeros(strata.shape[1]), spread.ravel()])))
    kept = (
        pl.when(stands)
        .then(_CONFIDENCE >= COUNTS_FROM)
        .otherwise((_CONFIDENCE >= SETTLED_FROM) | (draws[0] < _CONFIDENCE))
    )
    mistaken = ~stands & (pl.col("kind_confidence") < SETTLED_FROM) & (pl.col("kind_confidence") < draws[1])
    facts = _with_activities_ended(_with_details_changed(facts.with_columns(mistaken=mistaken)).filter(kept))
    world = World(
        facts.lazy(),
        cases.join(job.people, how="cross").lazy(),
        cases.join(job.lessons, how="cross").lazy(),
        cases.lazy(),
        job.recorded,
        job.names,
        {key: pl.LazyFrame({"origin": rows}, {"origin": pl.UInt32}) for key, rows in job.found.items()},
    )
    return world, cases.height


def _with_details_changed(facts: pl.DataFrame) -> pl.DataFrame:
    """A question becomes the other kind, an activity some other one, and praise goes to somebody unknown."""
    mistaken = pl.col("mistaken").fill_null(False)
    other_kind = pl.col("predicate").replace(dict(zip(QUESTIONS, reversed(QUESTIONS), strict=True)))
    other_activity = mistaken & _IS_ACTIVITY
    return facts.with_columns(
        predicate=pl.when(mistaken).then(other_kind).otherwise("predicate"),
        label=pl.when(other_activity).then(pl.lit("another activity")).otherwise("label"),
        row=pl.when(other_activity)
        .then(pl.col("row") + pl.lit(IMAGINED_FROM + IMAGINED_FROM // 2, pl.UInt32))
        .otherwise("row"),
        recipient=pl.when(mistaken & (pl.col("predicate") == "praise")).then(None).otherwise("recipient"),
    ).drop("mistaken")


def _with_activities_ended(facts: pl.DataFrame) -> pl.DataFrame:
    """A detected activity has no end of its own: it runs to whichever one is next in that case."""
    redrawn = _IS_ACTIVITY & pl.col("kind_confidence").is_not_null() & (pl.col("case") > 0)
    if not facts.select(redrawn.any()).item():
        return facts
    next_at, next_start = (
        pl.col(column).shift(-1).over("case", "lesson", _IS_ACTIVITY, order_by="at") for column in ("at", "start")
    )
    last_end = pl.col("end").max().over("lesson")
    return facts.with_columns(
        until=pl.when(redrawn).then(next_at.fill_null(float("inf"))).otherwise("until"),
        seconds=pl.when(redrawn).then(pl.coalesce(next_start, last_end) - pl.col("start")).otherwise("seconds"),
    )


def _missed(job: Job) -> pl.DataFrame:
    """For each turn, an imagined fact whose confidence is the detector's rate of missing one altogether."""
    turns = job.facts.filter(pl.col("predicate") == "turn").join(job.misses, on="lesson", maintain_order="left_right")
    imagined = turns.filter(pl.col("actor").is_null() | (pl.col("actor") == pl.col("role"))).with_columns(
        row=pl.int_range(pl.len(), dtype=pl.UInt32) + pl.lit(IMAGINED_FROM, pl.UInt32),
        predicate="missed",
        sort=pl.col("missed").replace(dict.fromkeys(QUESTIONS, "question")),
        confidence=pl.col("rate").clip(upper_bound=COUNTS_FROM - 1e-6),
    )
    return imagined.select(job.facts.columns)
