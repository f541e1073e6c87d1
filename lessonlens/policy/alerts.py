"""Which independent sources stand behind a judgement about a student."""

import polars as pl

from lessonlens.dsl.lesson_set import LessonSet
from lessonlens.schema.facts import COUNTS_FROM
from lessonlens.schema.policy import Policy
from lessonlens.schema.vocabulary import POSTURES

ONE_SOURCE = "only one source shows it"
_WEAK = "the evidence for it is weak"
_MODALITY = pl.col("modality")
# Coding or confirming a turn adds no source: it is still what was said.
_SOURCE = (
    pl.when(_MODALITY == "video")
    .then(_MODALITY)
    .when(
        pl.col("turn").is_not_null()
        | _MODALITY.is_in(["text", "audio"])
        | (pl.col("family") == "UTTER")
        | ((_MODALITY == "human") & (pl.col("predicate") == "failed_attempt"))
    )
    .then(pl.lit("speech"))
    .when(_MODALITY == "human")
    .then(pl.lit("an observer"))
    .otherwise("records of " + pl.col("detector"))
)


def _students_own(lessons: LessonSet) -> pl.DataFrame:
    def find() -> pl.DataFrame:
        own = lessons.stored.lazy().filter(pl.col("role") == "student")
        return own.select("row", "lesson", "person", "confidence", source=_SOURCE.cast(pl.Categorical)).collect()

    return lessons.remembered("students' own", find)


def with_verdicts(alerts: pl.DataFrame, lessons: LessonSet, policy: Policy) -> pl.DataFrame:
    """Adds `withheld`: why, or null. Only facts about the student count, so a teacher's question is no source."""
    own = _students_own(lessons).filter(pl.col("confidence") >= COUNTS_FROM).select("person", "source", facts="row")
    behind = alerts.select("row", "person", "facts").explode("facts").join(own, on=["facts", "person"])
    agree = behind.group_by("row").agg(
        agree=(pl.col("source").n_unique() >= policy.alerts.sources) & (pl.col("source") != "video").any()
    )
    doubts = pl.when(pl.col("doubts").list.len() > 0).then(pl.col("doubts").list.join(", and "))
    withheld = (
        pl.when(~pl.col("agree").fill_null(False))
        .then(pl.lit(ONE_SOURCE))
        .when(pl.col("confidence") < policy.alerts.support)
        .then(doubts.otherwise(pl.lit(_WEAK)))
    )
    return alerts.join(agree, on="row", how="left", maintain_order="left").with_columns(withheld=withheld).drop("agree")


def too_few_sources(lessons: LessonSet, policy: Policy) -> dict[str, str]:
    """The lessons in which no alert could ever be raised, and what they lack."""
    has = dict(_students_own(lessons).group_by("lesson").agg(pl.col("source").unique()).iter_rows())
    reasons = {}
    for header in lessons.headers:
        sources = set(has.get(header.lesson, ()))
        if sources <= {"speech"} and set(POSTURES).intersection(header.observed):
            sources.add("video")
        if len(sources) < policy.alerts.sources or sources == {"video"}:
            reasons[header.lesson] = (
                f"a judgement about a student needs {max(policy.alerts.sources, 2)} independent sources, and it has "
                f"{'only ' + ' and '.join(sorted(sources)) if sources else 'none'}; "
                + ("a transcript" if sources == {"video"} else "a video with named seats, or an observer's coding,")
                + " would add one"
            )
    return reasons
