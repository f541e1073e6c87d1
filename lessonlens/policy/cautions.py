"""Marks the acts that rest on weak speech recognition, or on a language or a setting that is untested."""

import polars as pl

from lessonlens.dsl.lesson_set import LessonSet
from lessonlens.schema.lessons import LessonHeader
from lessonlens.schema.policy import Policy

WEAK = "the words were hard to hear, so they may have been misrecognised"
_UNTESTED = "the detectors were not tested on this {}"


def cautioned(lessons: LessonSet, policy: Policy) -> LessonSet:
    """What a person coded or confirmed is taken as it is."""
    heard = pl.min_horizontal("confidence", "kind_confidence")
    settings = {header.lesson: why for header in lessons.headers if (why := _untested(header, policy))}
    caution = pl.coalesce(
        pl.when(heard < policy.recognition.weak_below).then(pl.lit(WEAK)),
        pl.when(~pl.col("language").is_in([*map(str.lower, policy.tested["language"]), "und"])).then(
            pl.lit(_UNTESTED.format("language"))
        ),
        pl.col("lesson").replace_strict(settings, default=None, return_dtype=pl.String) if settings else None,
    )
    turns = lessons.facts.lazy().filter(predicate="turn").select("rank", "turn", caution=caution).drop_nulls().collect()
    if turns.is_empty():
        return lessons
    acts = lessons.facts.select("row", "rank", "turn", "predicate", "by_hand").filter(
        pl.col("predicate") != "turn", ~pl.col("by_hand")
    )
    acts = acts.join(turns.cast({"caution": pl.Categorical}), on=["rank", "turn"]).select("row", "caution")
    facts = lessons.facts.with_columns(lessons.facts.select("row").join(acts, "row", "left", maintain_order="left"))
    lowered = pl.col("confidence").clip(upper_bound=policy.recognition.at_most)
    return lessons.holding(
        facts.with_columns(confidence=pl.when(pl.col("caution") == WEAK).then(lowered).otherwise("confidence"))
    )


def _untested(header: LessonHeader, policy: Policy) -> str | None:
    stated = {
        "setting": "typed chat" if header.carries and header.carries.typed else None,
        **(header.model_extra or {}),
    }
    for name, tested in policy.tested.items():
        value = stated.get(name)
        if name != "language" and value is not None and str(value).casefold() not in map(str.casefold, tested):
            return _UNTESTED.format(name)
    return None
