"""A list of questions, with the programs that were written for them if it has been through a batch before."""

import csv
import re
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast, get_args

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
    **{name: name for name in ("program", "confidence", "reason", "note", "check")},
}
_BULLET = re.compile(r"(?:[-*•–]|\(?[Qq]?(\d{1,4})[.):])\s+")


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
    is_a_sheet = path.suffix.lower() in (*SHEETS, ".tsv") or (path.suffix.lower() == ".docx" and read_grids(path))
    items = _from_a_sheet(path) if is_a_sheet else _from_lines(read_lines(path))
    if not 0 < len(items) <= MOST_QUESTIONS:
        raise InputError(f"{path}: it has {len(items)} questions, and a list takes 1 to {MOST_QUESTIONS}")
    ids = [item.id for item in items]
    if twice := next((one for one in ids if ids.count(one) > 1), None):
        raise InputError(f"{path}: two questions have the id {twice!r}")
    return items


def _from_lines(lines: list[str]) -> list[Item]:
    texts: list[str] = []
    for text in (text for text in map(tidy, lines) if text and not text.startswith("#")):
        is_wrapped = texts and text[0].islower() and not (texts[-1][0].islower() or texts[-1].endswith(("?", ".", ":")))
        texts[len(texts) - bool(is_wrapped) :] = [f"{texts[-1]} {text}" if is_wrapped else text]
    headings = (at for at, text in enumerate(texts[:5]) if text.lower().rstrip(":") in _HEADINGS["question"].split("|"))
    marked = [(_BULLET.match(text), text) for text in texts[next(headings, -1) + 1 :]]
    if sum(bool(mark) for mark, _ in marked) > len(marked) / 2:
        # In a marked list, a line with neither a mark nor a question mark is a heading.
        marked = [(mark, text) for mark, text in marked if mark or "?" in text]
    items = numbered([text[mark.end() :] if mark else text for mark, text in marked])
    own = [mark[1] for mark, _ in marked if mark and mark[1]]
    return (
        [replace(item, id=f"q{n}") for item, n in zip(items, own, strict=True)] if len({*own}) == len(items) else items
    )


def _from_a_sheet(path: Path) -> list[Item]:
    grids, is_text = read_grids(path), path.suffix.lower() in (".csv", ".tsv")
    found = list(tables(grids, _HEADINGS, "question"))
    table = max(found, key=lambda table: len(table.columns), default=None)
    if table and (sum(map(bool, table.header)) > 1 or not is_text):
        # A text file's grids are ways to split one table, and a workbook's are its sheets.
        rows = [(one, *row) for one in ([table] if is_text else found) for row in one.rows]
        rows = [
            (one, number, row) for one, number, row in rows if one.text(row, "question") or one.text(row, "program")
        ]
        return [
            _item(one, row, f"q{place}", f"{path}, row {number}") for place, (one, number, row) in enumerate(rows, 1)
        ]
    filled = [[cells for row in grid if (cells := list(filter(None, map(tidy, row))))] for grid in grids]
    rows_of_cells = [cells for grid in (filled[:1] if is_text else filled) for cells in grid]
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
    check = table.text(row, "check").split("-")
    is_saved = len(check) == 2 and all(re.fullmatch("c[0-9a-f]{8}", part) for part in check)
    is_same_question, is_same_program = (not is_saved or _checksum(text) in check for text in (question, program))
    if program and is_same_program and not is_same_question:
        cause = (
            "its question has been changed, but not its program; clear `program` to have it read again, or else `check`"
        )
        return Item(own_id or default_id, question, note=f"{where}: {cause}")
    if not program:
        is_deferred = "program" in table.columns and reason in get_args(Reason) and is_same_question
        return Item(
            own_id or default_id,
            question,
            reason=cast(Reason, reason) if is_deferred else None,
            note=note if is_deferred else None,
        )
    if not 0 < (pl.Series([confidence]).cast(pl.Float64, strict=False).item() or 0) <= 1:
        raise InputError(f"{where}: the confidence {confidence!r} is not a number above 0 and up to 1")
    return Item(own_id or default_id, question or program, program, float(confidence) if is_same_program else 1)


def _checksum(text: str | None) -> str:
    return f"c{zlib.crc32(tidy(text or '').encode(errors='replace')):08x}"


def save_codebook(items: list[Item], path: Path, suffix: str) -> None:
    columns = ("id", "question", "program", "reading", "confidence", "reason", "note", "model")
    table = pl.DataFrame({name: [getattr(item, name) for item in items] for name in columns})
    table = table.with_columns(
        check=pl.Series([f"{_checksum(one.question)}-{_checksum(one.program)}" for one in items])
    )
    write_sheet([table.with_columns(pl.when(pl.col("program").is_not_null()).then("confidence"))], path, suffix)
