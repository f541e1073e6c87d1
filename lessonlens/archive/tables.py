"""A lesson's facts as a table, and back."""

import json

import polars as pl

from lessonlens.schema.facts import Fact

_COLUMNS: dict[str, pl.DataType] = {
    "id": pl.String(),
    "family": pl.String(),
    "predicate": pl.String(),
    "args": pl.List(pl.String),
    "start": pl.Float64(),
    "end": pl.Float64(),
    "turn": pl.Int64(),
    "last_turn": pl.Int64(),
    "language": pl.String(),
    "unnamed": pl.String(),
    "confidence": pl.Float64(),
    "kind_confidence": pl.Float64(),
}
# `text` is a value that is a string. `rest` is JSON: provenance, any other value, and a school's own fields.
SCHEMA = {"lesson": pl.String(), **_COLUMNS, "text": pl.String(), "rest": pl.String()}


def to_table(lesson_id: str, facts: list[Fact]) -> pl.DataFrame:
    rows = []
    for fact in facts:
        rest = fact.model_dump()
        columns = [rest.pop(column) for column in _COLUMNS]
        text = rest.pop("value") if isinstance(fact.value, str) else None
        rows.append([lesson_id, *columns, text, json.dumps(rest, ensure_ascii=False)])
    return pl.DataFrame(rows, schema=SCHEMA, orient="row")


def from_table(table: pl.DataFrame) -> list[Fact]:
    return [
        Fact.model_validate(
            {column: row[column] for column in _COLUMNS} | {"value": row["text"]} | json.loads(row["rest"])
        )
        for row in table.iter_rows(named=True)
    ]
