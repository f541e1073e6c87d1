"""From row numbers to the facts that an answer cites. A derived fact is cited as the stored facts under it."""

from typing import Any

import polars as pl

from lessonlens.dsl.lesson_set import LessonSet
from lessonlens.policy.reasoning import Reasoner
from lessonlens.schema.answers import Derived, Evidence

NO_ROWS = pl.DataFrame(schema={"part": pl.UInt32, "rows": pl.List(pl.UInt32)})
_COLUMNS = ("id", "lesson", "predicate", "person", "speaker", "turn", "start", "end", "text", "turn_text", "confidence")


def _facts_at(rows: list[int], lessons: LessonSet) -> list[dict[str, Any]]:
    return lessons.quoted(lessons.facts.select(_COLUMNS)[pl.Series(rows, dtype=pl.UInt32)]).to_dicts()


def evidence(rows: list[int], lessons: LessonSet) -> list[Evidence]:
    return [
        Evidence(fact=fact.pop("id"), text=fact.pop("text") or fact["turn_text"], **fact)
        for fact in _facts_at(rows, lessons)
    ]


def rows_of(cited: pl.DataFrame, part: int) -> list[int]:
    return next(iter(cited.filter(part=part)["rows"].to_list()), [])


def stored_rows(cited: pl.DataFrame, reasoner: Reasoner) -> pl.DataFrame:
    if reasoner.chains.is_empty():
        return cited
    rows = cited.explode("rows").join(
        reasoner.chains, left_on="rows", right_on="row", how="left", maintain_order="left"
    )
    under = rows.select("part", rows=pl.coalesce("facts", pl.concat_list("rows"))).explode("rows").drop_nulls()
    return under.group_by("part").agg(pl.col("rows").unique(maintain_order=True))


def derivations(rows: list[int], reasoner: Reasoner) -> list[Derived]:
    chains, ids = _chains(rows, reasoner), reasoner.lessons.facts["id"]
    return [
        Derived(
            rule=fact["predicate"],
            support=fact["confidence"],
            facts=ids.gather(chain["facts"]).to_list(),
            rules=chain["rules"],
            doubts=chain["doubts"],
            **fact,
        )
        for chain, fact in zip(chains.to_dicts(), _facts_at(chains["row"].to_list(), reasoner.lessons), strict=True)
    ]


def _chains(rows: list[int], reasoner: Reasoner) -> pl.DataFrame:
    return pl.DataFrame({"row": rows}, {"row": pl.UInt32}).join(reasoner.chains, on="row", maintain_order="left")
