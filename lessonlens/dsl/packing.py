"""Packs a checked, bound program with the facts that it can reach."""

import polars as pl

from lessonlens.dsl.binding import Bindings
from lessonlens.dsl.checker import Call
from lessonlens.dsl.job import Job
from lessonlens.dsl.lesson_set import LessonSet
from lessonlens.dsl.needs import recorded_predicates
from lessonlens.schema.vocabulary import QUESTIONS

_NOT_SENT = ("id", "family", "text", "turn_text", "language", "speaker", "caution")


def make_job(call: Call, lessons: LessonSet, bindings: Bindings) -> Job:
    kept = ~pl.col("lesson").is_in(list(bindings.left_out))
    predicates = recorded_predicates(call, lessons)
    # A doubtful open question may really be a closed one.
    reachable = predicates | (set(QUESTIONS) if predicates & set(QUESTIONS) else set())
    misses = [
        (header.lesson, predicate, lessons.vocabulary[predicate].actor, rate)
        for header in lessons.headers
        for predicate, rate in header.misses.items()
        if predicate in predicates and rate > 0
    ]
    marks = [row for (kind, _), rows in bindings.found.items() if kind == "MARK" for row in rows]
    wanted = pl.col("predicate").is_in([*reachable, "activity", "lesson", *["turn"] * bool(misses)])
    return Job(
        call,
        lessons.facts.filter(kept, lessons.reachable, wanted | pl.col("row").is_in(marks)).drop(_NOT_SENT),
        lessons.people.filter(kept).drop("key"),
        lessons.lessons.filter(kept),
        pl.DataFrame(
            misses, {"lesson": pl.String, "missed": pl.String, "actor": pl.String, "rate": pl.Float64}, orient="row"
        ),
        {name: entry.recorded for name, entry in lessons.vocabulary.items()},
        bindings.names,
        bindings.found,
    )
