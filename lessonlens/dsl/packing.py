"""Packs a checked, bound program with the facts that it can reach, in jobs of a size that the sandbox takes."""

from collections.abc import Iterator

import polars as pl

from lessonlens.dsl.bindings import Bindings
from lessonlens.dsl.checker import Call
from lessonlens.dsl.fact_table import IS_ACTIVITY, IS_TURN
from lessonlens.dsl.job import IMAGINED_FROM, SETTLED_FROM, Job
from lessonlens.dsl.lesson_set import LessonSet
from lessonlens.dsl.needs import columns_read, recorded_predicates
from lessonlens.dsl.people import ROLE
from lessonlens.schema.facts import COUNTS_FROM
from lessonlens.schema.vocabulary import QUESTIONS

_RESAMPLINGS, _FEWEST_RESAMPLINGS = 60, 5
_MOST_ROWS = 1_000_000
_CERTAINTIES = ("confidence", "kind_confidence")
_IN_DOUBT = pl.min_horizontal(_CERTAINTIES) < SETTLED_FROM
_MADE_HERE = {"lesson": pl.col("rank"), "label": pl.when(IS_ACTIVITY).then("text")}


def make_jobs(call: Call, lessons: LessonSet, bindings: Bindings, derives: bool = False) -> Iterator[Job]:
    """A rule's clause always takes each lesson by itself."""
    apart = lessons.apart or derives
    part = (pl.col("lesson") * apart).alias("part")
    ranks = [rank for rank, lesson in enumerate(lessons.ids) if bindings.covers(lesson)]
    if not ranks:
        return
    kept = pl.lit(True) if len(ranks) == len(lessons.ids) else pl.col("rank").is_in(ranks)
    facts = _reachable(call, lessons, bindings, kept, columns_read(call, derives))
    people = lessons.people.filter(kept & ("person" in facts.columns)).select(
        "member", "person", "role", "group", lesson="rank"
    )
    described = lessons.lessons.filter(kept).rename({"lesson": "id", "rank": "lesson"})
    recorded = {name: lessons.vocabulary[name].recorded for name in {"turn", *call.predicates()}}
    shares = _shares(facts, described.select(part).unique(maintain_order=True), part)
    for resamplings, parts in shares:
        own = pl.lit(True) if len(shares) == 1 else part.is_in(parts)
        sent = facts.filter(own).drop(() if resamplings else _CERTAINTIES)
        yield Job(
            call, sent, people.filter(own), described.filter(own), recorded, bindings.found, apart, resamplings, derives
        )


def _reachable(call: Call, lessons: LessonSet, bindings: Bindings, kept: pl.Expr, columns: set[str]) -> pl.DataFrame:
    predicates = recorded_predicates(call, lessons.vocabulary)
    # A doubtful open question may really be a closed one.
    reachable = predicates | (set(QUESTIONS) if predicates & set(QUESTIONS) else set())
    reachable |= {"activity", "lesson"} if "label" in columns else call.predicates() & {"lesson"}
    wanted = pl.col("predicate").is_in(sorted(reachable))
    for marks in (rows for (kind, _), rows in bindings.found.items() if kind == "MARK"):
        wanted |= pl.col("row").is_in(marks.implode())
    sent = {name: _MADE_HERE.get(name, pl.col(name)) for name in (*sorted(columns), *_CERTAINTIES)}
    facts = lessons.facts.lazy().filter(kept, lessons.reachable).with_columns(origin="row")
    found = [facts.filter(wanted), *_missed(facts, lessons, predicates)]
    return pl.concat([frame.select(**sent) for frame in found]).collect(engine="in-memory")


def _missed(facts: pl.LazyFrame, lessons: LessonSet, predicates: set[str]) -> list[pl.LazyFrame]:
    """For each turn, an imagined fact whose confidence is the detector's rate of missing one altogether."""
    rates = [
        (rank, predicate, lessons.vocabulary[predicate].actor, header.misses[predicate])
        for rank, header in enumerate(lessons.headers)
        if header.misses
        for predicate in sorted(predicates)
        if header.misses.get(predicate)
    ]
    if not rates:
        return []
    schema = pl.Schema({"rank": pl.UInt32(), "missed": pl.Categorical(), "actor": ROLE, "rate": pl.Float64()})
    turns = facts.filter(IS_TURN).join(pl.LazyFrame(rates, schema, orient="row"), "rank", maintain_order="left_right")
    is_a_question = pl.col("missed").is_in(QUESTIONS)
    imagined = turns.filter(pl.col("actor").is_null() | (pl.col("actor") == pl.col("role"))).with_columns(
        row=pl.int_range(pl.len(), dtype=pl.UInt32) + pl.lit(IMAGINED_FROM, pl.UInt32),
        predicate="missed",
        sort=pl.when(is_a_question).then(pl.lit("question", pl.Categorical)).otherwise("missed"),
        confidence=pl.col("rate").clip(upper_bound=COUNTS_FROM - 1e-6),
    )
    return [imagined]


def _shares(facts: pl.DataFrame, parts: pl.DataFrame, part: pl.Expr) -> list[tuple[int, list[int]]]:
    """Each job's resamplings and parts. A part's resamplings rest on its own facts, whatever it is run beside."""
    if facts.height <= _MOST_ROWS and not facts.select(_IN_DOUBT.any()).item():
        return [(0, parts["part"].to_list())]
    chance = pl.when(pl.col("row") >= IMAGINED_FROM).then("confidence").otherwise(1)
    sizes = facts.group_by(part).agg(rows=chance.sum().round(), doubted=_IN_DOUBT.any())
    resamplings = (_MOST_ROWS // (pl.col("rows") + 1)).clip(_FEWEST_RESAMPLINGS, _RESAMPLINGS) * pl.col("doubted")
    sizes = parts.join(sizes, "part", "left", maintain_order="left").with_columns(
        pl.col("rows").fill_null(0), resamplings=resamplings.fill_null(0).cast(pl.Int64)
    )
    job = (pl.col("rows") * (pl.col("resamplings") + 1)).cum_sum().over("resamplings") // _MOST_ROWS
    return sizes.group_by("resamplings", job=job, maintain_order=True).agg("part").drop("job").rows()
