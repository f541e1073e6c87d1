"""A row for each question and lesson. One plan answers a question for a few hundred lessons."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from lessonlens.archive.store import DamagedError
from lessonlens.dsl.lesson_set import Reach
from lessonlens.dsl.syntax import ProgramError, parse
from lessonlens.policy.answering import Answering
from lessonlens.policy.findings import Deferred, Finding, Findings
from lessonlens.policy.gate import TOO_UNCERTAIN, Thresholds
from lessonlens.schema.answers import MAX_EVIDENCE, Answer, Deferral
from lessonlens.schema.errors import InputError
from lessonlens.workflows.api import LessonLens
from lessonlens.workflows.batches.codebook import Item

_TEXT, _NUMBER, _TEXTS = pl.String(), pl.Float64(), pl.List(pl.String)
ROWS = pl.Schema(
    {
        **dict.fromkeys(("id", "question", "lesson", "class", "teacher"), _TEXT),
        "date": pl.Date(),
        **dict.fromkeys(("status", "value", "unit"), _TEXT),
        **dict.fromkeys(("number", "support", "low", "high"), _NUMBER),
        "possibly": _TEXTS,
        **dict.fromkeys(("reason", "note", "reading", "program"), _TEXT),
        "evidence": _TEXTS,
        "evidence_total": pl.Int64(),
    }
)
_as_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


class Cells(NamedTuple):
    """Lists are JSON, since Polars takes Python's slowly."""

    status: str
    value: str | None = None
    number: float | None = None
    support: float | None = None
    low: float | None = None
    high: float | None = None
    possibly: str | None = None
    reason: str | None = None
    note: str | None = None
    reading: str | None = None
    evidence_total: int = 0
    evidence: str | None = None
    unit: str | None = None


@dataclass(frozen=True)
class Shard:
    items: Sequence[Item]
    lessons: Sequence[tuple[str, str]]
    """Each one's id and file."""
    reach: Reach
    spelled_right: Sequence[str]
    """The programs' names that are somebody's in the archive."""

    def __repr__(self) -> str:
        return repr((self.items, self.lessons, self.spelled_right))


def answer_shard(lens: LessonLens, shard: Shard) -> bytes:
    return as_bytes(_rows(lens, shard, [lesson for lesson, _ in shard.lessons]))


def as_bytes(rows: pl.DataFrame) -> bytes:
    return rows.write_ipc(None, compression="lz4").getvalue()


def _rows(lens: LessonLens, shard: Shard, ids: list[str]) -> pl.DataFrame:
    try:
        reasoner = lens.loader.load(ids, True, shard.reach)
    except (DamagedError, InputError) as error:
        if len(ids) > 1:
            return pl.concat(_rows(lens, shard, half) for half in (ids[: len(ids) // 2], ids[len(ids) // 2 :]))
        failed = table_of([Cells("error", note=str(error))])
        return complete(pl.concat(_with_item(failed, item) for item in shard.items).with_columns(lesson=pl.lit(ids[0])))
    lessons, answering = reasoner.lessons.lessons, Answering(reasoner)
    tables = [_with_item(_of_item(item, answering), item).hstack(lessons) for item in shard.items]
    places = {lesson: place for place, lesson in enumerate(ids)}
    rows = pl.concat(tables).sort(pl.col("lesson").replace_strict(places), maintain_order=True)
    cited = pl.col("rows").list.eval(
        pl.element().map_batches(reasoner.lessons.facts["id"].gather, _TEXT, is_elementwise=True)
    )
    return complete(rows.with_columns(evidence=pl.coalesce("evidence", cited)))


def _with_item(table: pl.DataFrame, item: Item) -> pl.DataFrame:
    return table.with_columns(pl.lit(getattr(item, name), _TEXT).alias(name) for name in ("id", "question", "program"))


def table_of(cells: Sequence[Cells]) -> pl.DataFrame:
    schema = {name: _TEXT if ROWS[name] == _TEXTS else ROWS[name] for name in Cells._fields}
    table = pl.DataFrame(list(zip(*cells, strict=True)), schema, orient="col")
    lists = pl.col("possibly", "evidence").str.json_decode(_TEXTS)
    return table.with_columns(lists, rows=pl.lit(None, pl.List(pl.UInt32)))


def complete(rows: pl.DataFrame) -> pl.DataFrame:
    rows = rows.with_columns(pl.col("possibly", "evidence").fill_null([]))
    return rows.select(
        pl.col(name) if name in rows.columns else pl.lit(None, kind).alias(name) for name, kind in ROWS.items()
    )


def _of_item(item: Item, answering: Answering, may_retry: bool = True) -> pl.DataFrame:
    parts = range(len(answering.reasoner.lessons.parts))
    if item.program is None:
        return table_of(
            [Cells("deferred" if item.reason else "error", reason=item.reason, note=item.note)] * len(parts)
        )
    program = parse(item.program)
    try:
        found = answering.findings(program)
        cells = _quick_cells(found, item.confidence, answering) if isinstance(found, Findings) else [None] * len(parts)
        # Reports, refusals and names with two meanings take the longer way.
        table = table_of(
            [one or cells_of(answering.answer(program, item.confidence, part)) for part, one in enumerate(cells)]
        )
    except ProgramError as error:
        # Its worker may have been killed.
        return (
            _of_item(item, answering, False) if may_retry else table_of([Cells("error", note=str(error))] * len(parts))
        )
    if not isinstance(found, Findings):
        return table
    cited = pl.DataFrame({"part": parts}, {"part": pl.UInt32}).join(
        found.evidence, "part", "left", maintain_order="left"
    )
    shown = pl.when(pl.col("evidence_total") > 0).then(cited["rows"].list.head(MAX_EVIDENCE))
    return table.with_columns(rows=shown, unit=pl.lit(found.call.type.unit, _TEXT))


def _quick_cells(found: Findings, understood: float, answering: Answering) -> list[Cells | None]:
    thresholds = Thresholds().under(answering.reasoner.policy)

    def of_finding(finding: Finding) -> Cells:
        reading, value, firm, qualified, on_the_facts, least, total = finding
        support = round(understood * on_the_facts, 3)
        if support < thresholds.least_support(bool(firm.range), least):
            note = " ".join([TOO_UNCERTAIN, *qualified.notes])
            return Cells(
                "deferred", support=support, reason="low_support", note=note, reading=reading, evidence_total=total
            )
        return _answered(value, support, firm.range, firm.possibly, qualified.notes, reading, total)

    def of_deferral(reading: str, deferral: Deferral) -> Cells:
        return Cells("deferred", reason=deferral.reason, note=deferral.text, reading=reading)

    return [
        of_finding(one) if isinstance(one, Finding) else of_deferral(*one) if isinstance(one, Deferred) else None
        for one in found.by_part
    ]


def _answered(
    value: Any,
    support: float | None,
    between: tuple[float, float] | None,
    possibly: list[str],
    notes: list[str],
    reading: str | None,
    total: int,
) -> Cells:
    number, (low, high) = float(value) if isinstance(value, int | float) else None, between or (None, None)
    text = None if value is None else repr(value) if type(value) in (int, float) else _as_json(value)
    doubtful = _as_json(possibly) if possibly else None
    return Cells("answered", text, number, support, low, high, doubtful, None, " ".join(notes) or None, reading, total)


def cells_of(answer: Answer) -> Cells:
    reading, total = answer.reading, answer.evidence_total
    if answer.status == "deferred":
        choices = [f"“{one.reading}”." for one in answer.readings if answer.reason == "ambiguous"]
        note = " ".join([answer.text, *choices])
        cells = Cells(
            "deferred", support=answer.support, reason=answer.reason, note=note, reading=reading, evidence_total=total
        )
    else:
        cells = _answered(answer.value, answer.support, answer.range, answer.possibly, answer.notes, reading, total)
    return cells._replace(unit=answer.unit, evidence=_as_json([fact.fact for fact in answer.evidence]))
