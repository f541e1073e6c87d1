"""Packs a checked, bound program with the facts that it can reach, in jobs of a size that the sandbox takes."""

from collections.abc import Iterator

import polars as pl

from lessonlens.dsl.bindings import Bindings
from lessonlens.dsl.checker import Call
from lessonlens.dsl.fact_table import IS_ACTIVITY, IS_TURN
from lessonlens.dsl.job import IMAGINED_FROM, SETTLED_FROM, Job
from lessonlens.dsl.lesson_set import LessonSet
from lessonlens.dsl.needs import columns_read, recorded_predicates
from lessonlens.dsl.people import LABEL, ROLE
from lessonlens.schema.facts import COUNTS_FROM
from lessonlens.schema.vocabulary import QUESTIONS

_RESAMPLINGS, _FEWEST_RESAMPLINGS = 60, 5
_MOST_ROWS = 1_000_000
_CERTAINTIES = ("confidence", "kind_confidence")
_IN_DOUBT = pl.min_horizontal(_CERTAINTIES) < SETTLED_FROM
_MOST_SELECTIONS = 6
_MADE_HERE = {"doubted": _IN_DOUBT, "lesson": pl.col("rank"), "label": pl.when(IS_ACTIVITY).then("text").cast(LABEL)}


def make_jobs(call: Call, lessons: LessonSet, bindings: Bindings, derives: bool = False) -> Iterator[Job]:
    """A rule's clause always takes each lesson by itself."""
    apart = lessons.apart or derives
    part = (pl.col("lesson") * apart).alias("part")
    ranks = [rank for rank, lesson in enumerate(lessons.ids) if bindings.covers(lesson)]
    if not ranks:
        return
    kept = pl.lit(True) if len(ranks) == len(lessons.ids) else pl.col("rank").is_in(ranks)
    columns = _reachable(call, lessons, bindings, ranks, kept, columns_read(call, derives))
    facts = pl.DataFrame(columns)
    people = lessons.people.filter(kept & ("person" in facts.columns)).select(
        "member", "person", "role", "group", lesson="rank"
    )
    described = lessons.lessons.filter(kept).rename({"lesson": "id", "rank": "lesson"})
    recorded = {name: lessons.vocabulary[name].recorded for name in {"turn", *call.predicates()}}
    shares = _shares(facts, described.select(part).unique(maintain_order=True), part)
    for resamplings, parts in shares:
        own = pl.lit(True) if len(shares) == 1 else part.is_in(parts)
        sent = columns if len(shares) == 1 else facts.filter(own).get_columns()
        sent = [
            column for column in sent if column.name != "doubted" and (resamplings or column.name not in _CERTAINTIES)
        ]
        yield Job(
            call, sent, people.filter(own), described.filter(own), recorded, bindings.found, apart, resamplings, derives
        )


def _reachable(
    call: Call, lessons: LessonSet, bindings: Bindings, ranks: list[int], kept: pl.Expr, columns: set[str]
) -> list[pl.Series]:
    """Programs that read the same facts get the very same columns, which the sandbox is sent only once."""
    predicates = recorded_predicates(call, lessons.vocabulary)
    # A doubtful open question may really be a closed one.
    reachable = predicates | (set(QUESTIONS) if predicates & set(QUESTIONS) else set())
    reachable |= {"activity", "lesson"} if "label" in columns else call.predicates() & {"lesson"}
    marks = pl.concat(
        [pl.Series(dtype=pl.UInt32), *(rows for (kind, _), rows in bindings.found.items() if kind == "MARK")]
    )
    key, selections = (frozenset(predicates), frozenset(reachable), tuple(ranks), tuple(marks)), lessons.selections
    have, names = selections.pop(key, {}), [*sorted(columns), *_CERTAINTIES, "doubted"]
    if missing := {name: _MADE_HERE.get(name, pl.col(name)) for name in names if name not in have}:
        facts = lessons.facts.lazy().filter(kept, lessons.reachable).with_columns(origin="row")
        is_marked = pl.col("row").is_in(marks.implode()) if len(marks) else False
        found = [
            facts.filter(pl.col("predicate").is_in(sorted(reachable)) | is_marked),
            *_missed(facts, lessons, predicates),
        ]
        have |= pl.concat([frame.select(**missing) for frame in found]).collect(engine="in-memory").to_dict()
    selections[key] = have
    for older in list(selections)[:-_MOST_SELECTIONS]:
        selections.pop(older, None)
    return [have[name] for name in names]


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
    if facts.height <= _MOST_ROWS and not facts["doubted"].any():
        return [(0, parts["part"].to_list())]
    chance = pl.when(pl.col("row") >= IMAGINED_FROM).then("confidence").otherwise(1)
    sizes = facts.group_by(part).agg(rows=chance.sum().round(), doubted=pl.col("doubted").any())
    resamplings = (_MOST_ROWS // (pl.col("rows") + 1)).clip(_FEWEST_RESAMPLINGS, _RESAMPLINGS) * pl.col("doubted")
    sizes = parts.join(sizes, "part", "left", maintain_order="left").with_columns(
        pl.col("rows").fill_null(0), resamplings=resamplings.fill_null(0).cast(pl.Int64)
    )
    job = (pl.col("rows") * (pl.col("resamplings") + 1)).cum_sum().over("resamplings") // _MOST_ROWS
    return sizes.group_by("resamplings", job=job, maintain_order=True).agg("part").drop("job").rows()
