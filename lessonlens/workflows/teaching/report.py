"""Time on task and normalized learning gain, by condition. It describes the log, and tests nothing."""

from typing import Any

import polars as pl

from lessonlens.archive.teaching_log import TeachingLog

_STEP = {"learner": pl.String, "condition": pl.String, "did": pl.String, "seconds": pl.Float64, "offers": pl.Boolean}


def report(log: TeachingLog) -> list[dict[str, Any]]:
    """A learner with steps under several conditions is "mixed". One with a full pre-test score has no gain."""
    rows = [
        (s.learner, s.condition, s.did, s.seconds, s.shown != "main") for s in log.newest() if s.condition != "trial"
    ]
    steps = pl.DataFrame(rows, _STEP, orient="row")
    scores = pl.DataFrame(log.scores(), {"learner": pl.String, "pre": pl.Float64, "post": pl.Float64}, orient="row")
    condition, did, pre = pl.col("condition"), pl.col("did"), pl.col("pre")
    offered = pl.col("offers") & did.is_not_null()
    learners = steps.group_by("learner").agg(
        condition=pl.when(condition.n_unique() == 1).then(condition.first()).otherwise(pl.lit("mixed")),
        steps=pl.len(),
        minutes=pl.when(did.count() > 0).then(pl.col("seconds").sum() / 60),
        offered=offered.sum(),
        taken=(offered & did.is_in(["opened", "completed"])).sum(),
        left=did.drop_nulls().first() == "left",
    )
    gains = scores.select("learner", gain=pl.when(pre < 1).then((pl.col("post") - pre) / (1 - pre)))
    by_condition = (
        learners.join(gains, on="learner", how="left")
        .group_by("condition")
        .agg(
            learners=pl.len(),
            steps=pl.col("steps").sum(),
            minutes_on_task=pl.col("minutes").mean(),
            minutes_sd=pl.col("minutes").std(),
            learners_tested=pl.col("gain").count(),
            normalized_gain=pl.col("gain").mean(),
            gain_sd=pl.col("gain").std(),
            share_taken_up=(pl.col("taken").sum() / pl.col("offered").sum()).fill_nan(None),
            share_who_left=pl.col("left").mean(),
        )
    )
    return by_condition.with_columns(pl.col(pl.Float64).round(3)).sort("condition").to_dicts()
