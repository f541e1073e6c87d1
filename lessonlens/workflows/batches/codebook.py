"""A list of questions, with the programs that were written for them if it has been through a batch before."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import polars as pl

from lessonlens.perception.readers.columns import Table, tables
from lessonlens.perception.readers.files import read_grids, read_lines, tidy
from lessonlens.schema.answers import Reason
from lessonlens.schema.errors import InputError
from lessonlens.workflows.batches.sheets import SHEETS, as_typed, write_sheet

MOST_QUESTIONS = 1000
_HEADINGS = {
    "question": "question|questions|questiontext|pregunta|preguntas|query|prompt",
    "id": "id|questionid|code|variable|name|label|no|number|key",
    **{name: name for name in ("program", "confidence", "reason", "note")},
}
_BULLET = re.compile(r"^(?:[-*•–]|\(?[Qq]?\d{1,4}[.):])\s+")


@dataclass(frozen=True)
class Item:
    id: str
    question: str
    program: str | None = None
    confidence: float = 1.0
    """That the program says what the question meant."""
    reading: str | None = None
    reason: Reason | None = None
    """Why it has no program."""
    note: str | None = None
    model: str | None = None


def numbered(questions: list[str]) -> list[Item]:
    return [Item(f"q{number}", question) for number, question in enumerate(questions, 1)]


def read_codebook(path: Path) -> list[Item]:
    if path.suffix.lower() in (".xls", ".ods", ".numbers", ".pdf", ".parquet"):
        raise InputError(f"{path}: a list of questions is text, Word, CSV or XLSX; save it as one of those")
    items = _from_a_sheet(path) if path.suffix.lower() in (*SHEETS, ".tsv") else _from_lines(read_lines(path))
    if not 0 < len(items) <= MOST_QUESTIONS:
        raise InputError(f"{path}: it has {len(items)} questions, and a list takes 1 to {MOST_QUESTIONS}")
    ids = [item.id for item in items]
    if twice := next((one for one in ids if ids.count(one) > 1), None):
        raise InputError(f"{path}: two questions have the id {twice!r}")
    return items


def _from_lines(lines: list[str]) -> list[Item]:
    texts = [_BULLET.sub("", text) for text in map(tidy, lines) if text and not text.startswith("#")]
    headings = (at for at, text in enumerate(texts[:5]) if text.lower().rstrip(":") in _HEADINGS["question"].split("|"))
    return numbered(texts[next(headings, -1) + 1 :])


def _from_a_sheet(path: Path) -> list[Item]:
    grids = read_grids(path)
    table = max(tables(grids, _HEADINGS, "question"), key=lambda table: len(table.columns), default=None)
    is_text = path.suffix.lower() != ".xlsx"
    if table and (sum(map(bool, table.header)) > 1 or not is_text):
        rows = [row for row in table.rows if table.text(row[1], "question") or table.text(row[1], "program")]
        return [_item(table, row, f"q{place}", f"{path}, row {number}") for place, (number, row) in enumerate(rows, 1)]
    filled = [[cells for row in grid if (cells := list(filter(None, map(tidy, row))))] for grid in grids]
    rows_of_cells = next(filter(None, filled), [])
    if all(len(cells) == 1 for cells in rows_of_cells):
        return _from_lines([cells[0] for cells in rows_of_cells])
    if is_text and (table or any(len(cells) == 1 for cells in rows_of_cells)):
        # One column, typed with no quotes round its commas.
        return _from_lines([cells[0] for cells in csv.reader(read_lines(path), delimiter="\x1f") if cells])
    raise InputError(f"{path}: it has several columns, and none is headed Question")


def _item(table: Table, row: list[object], default_id: str, where: str) -> Item:
    own_id, question, reason, note = (as_typed(table.text(row, name)) for name in ("id", "question", "reason", "note"))
    program, confidence = (
        str(table.cell(row, "program")).strip(),
        table.text(row, "confidence").replace(",", ".") or "1",
    )
    if not program:
        is_deferred = "program" in table.columns and reason in get_args(Reason)
        return Item(own_id or default_id, question, reason=reason if is_deferred else None, note=note)  # type: ignore[arg-type]
    if not re.fullmatch(r"1(\.0*)?|0?\.\d*[1-9]\d*", confidence):
        raise InputError(f"{where}: the confidence {confidence!r} is not a number above 0 and up to 1")
    return Item(own_id or default_id, question or program, program, float(confidence))


def save_codebook(items: list[Item], path: Path, suffix: str) -> None:
    columns = ("id", "question", "program", "reading", "confidence", "reason", "note", "model")
    table = pl.DataFrame({name: [getattr(item, name) for item in items] for name in columns})
    write_sheet([table.with_columns(pl.when(pl.col("program").is_not_null()).then("confidence"))], path, suffix)
