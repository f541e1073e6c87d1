"""Builds a job's world: the facts as they stand, and resamplings of those in doubt."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lessonlens.dsl.job import IMAGINED_FROM, SETTLED_FROM, Job
from lessonlens.dsl.people import LABEL
from lessonlens.dsl.values import CASES_OF_A_PART, STANDS, World
from lessonlens.schema.facts import COUNTS_FROM
from lessonlens.schema.vocabulary import QUESTIONS

_IS_ACTIVITY = pl.col("predicate") == "activity"


def build_world(job: Job) -> World:
    part = pl.col("lesson") * job.apart
    case = (part * CASES_OF_A_PART + pl.col("sample")).alias("case")
    if job.resamplings:
        samples = pl.DataFrame({"sample": range(job.resamplings + 1)}, {"sample": pl.UInt32})
        copies = [table.join(samples, how="cross") for table in (job.people, job.lessons)]
        people, lessons, facts = (
            table.with_columns(case).drop("sample") for table in (*copies, _resampled(job.facts, part, job.resamplings))
        )
        facts = _with_details_changed(facts)
        facts = _with_activities_ended(facts) if "label" in facts.columns else facts
    else:
        people, lessons, facts = (
            table.with_columns(case=part * CASES_OF_A_PART) for table in (job.people, job.lessons, job.facts)
        )
    cases = lessons.select("case").unique(maintain_order=True)
    return World(facts.lazy(), people.lazy(), lessons.lazy(), cases.lazy(), job.recorded, job.found)


def _resampled(facts: pl.DataFrame, part: pl.Expr, resamplings: int) -> pl.DataFrame:
    """A row for each fact in each sample that keeps it. A fact's draws follow from its place in its part alone."""
    place = facts.select(pl.int_range(pl.len()).over(part)).to_series().to_numpy()
    confidence, of_detail = (facts[name].fill_null(1).to_numpy()[:, None] for name in ("confidence", "kind_confidence"))
    holds, changes = (_draws(seed, int(place.max()) + 1, resamplings)[place] for seed in (0, 1))
    kept = np.hstack([confidence >= COUNTS_FROM, (confidence >= SETTLED_FROM) | (holds < confidence)])
    mistaken = np.hstack([np.zeros_like(of_detail, bool), (of_detail < SETTLED_FROM) & (of_detail < changes)])
    row, sample = np.nonzero(kept)
    return facts[row].with_columns(sample=pl.Series(sample, dtype=pl.UInt32), mistaken=mistaken[row, sample])


def _draws(seed: int, facts: int, resamplings: int) -> NDArray[np.float32]:
    """Stratified: over the resamplings, a fact at 0.7 is kept very nearly 7 times in 10."""
    strata = np.random.default_rng([seed, 0]).permuted(np.tile(np.arange(resamplings), (facts, 1)), axis=1)
    return np.asarray((strata + np.random.default_rng([seed, 1]).random(strata.shape)) / resamplings, np.float32)


def _with_details_changed(facts: pl.DataFrame) -> pl.DataFrame:
    """A question becomes the other kind, an activity some other one, and praise goes to somebody unknown."""
    mistaken, predicate = pl.col("mistaken"), pl.col("predicate")
    one, other = (pl.lit(kind, pl.Categorical) for kind in QUESTIONS)
    other_kind = pl.when(predicate == one).then(other).when(predicate == other).then(one).otherwise(predicate)
    other_activity = mistaken & _IS_ACTIVITY
    changes = {
        "predicate": pl.when(mistaken).then(other_kind).otherwise(predicate),
        "label": pl.when(other_activity).then(pl.lit("another activity", LABEL)).otherwise("label"),
        "row": pl.col("row") + other_activity * pl.lit(IMAGINED_FROM + IMAGINED_FROM // 2, pl.UInt32),
        "recipient": pl.when(mistaken & (predicate == "praise")).then(None).otherwise("recipient"),
    }
    return facts.with_columns(**{name: changes[name] for name in changes if name in facts.columns}).drop("mistaken")


def _with_activities_ended(facts: pl.DataFrame) -> pl.DataFrame:
    """A detected activity has no end of its own: it runs to whichever one is next in that case."""
    redrawn = _IS_ACTIVITY & pl.col("kind_confidence").is_not_null() & ~STANDS
    if not facts.select(redrawn.any()).item():
        return facts
    next_at, next_start = (pl.col(name).shift(-1).over("case", "lesson", order_by="at") for name in ("at", "start"))
    ends = facts.group_by("lesson").agg(last_end=pl.col("end").max())
    activities = facts.filter(_IS_ACTIVITY).join(ends, on="lesson", maintain_order="left")
    activities = activities.with_columns(
        until=pl.when(redrawn).then(next_at.fill_null(float("inf"))).otherwise("until"),
        seconds=pl.when(redrawn).then(pl.coalesce(next_start, "last_end") - pl.col("start")).otherwise("seconds"),
    )
    return pl.concat([facts.filter(~_IS_ACTIVITY), activities.drop("last_end")])
