"""A lesson's facts as a table, and back."""

import io
import json
from typing import Any

import polars as pl

from lessonlens.schema.facts import ERASED, Fact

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
_SCHEMA = {"lesson": pl.String(), **_COLUMNS, "text": pl.String(), "rest": pl.String()}
_as_json = json.JSONEncoder(ensure_ascii=False).encode


def to_table(lesson_id: str, facts: list[Fact]) -> pl.DataFrame:
    rows, rests = [], []
    for fact in facts:
        rests.append(rest := fact.model_dump())
        columns = [rest.pop(column) for column in _COLUMNS]
        text = rest.pop("value") if isinstance(fact.value, str) else None
        rows.append([lesson_id, *columns, text, _as_json(rest)])
    return _with_query_columns(pl.DataFrame(rows, schema=_SCHEMA, orient="row"), rests)


def upgraded(table: pl.DataFrame) -> pl.DataFrame:
    """From a table of format 3 or earlier."""
    return _with_query_columns(table, [json.loads(rest) for rest in table["rest"]])


def _with_query_columns(table: pl.DataFrame, rests: list[dict[str, Any]]) -> pl.DataFrame:
    """Copies of what queries read, so that none has to parse JSON, lists or text for them."""
    actor = pl.col("args").list.get(0, null_on_oob=True)
    stated = pl.Series([str(rest.get("word_count")) for rest in rests], dtype=pl.String).cast(pl.UInt32, strict=False)
    return table.with_columns(
        *(
            pl.Series(name, [rest["provenance"][name] for rest in rests], pl.String)
            for name in ("modality", "detector")
        ),
        pl.Series(
            "number",
            [value if type(value := rest.get("value")) in (int, float) else None for rest in rests],
            pl.Float64,
            strict=False,
        ),
        actor=actor,
        addressee=pl.col("args").list.get(1, null_on_oob=True),
        words=pl.coalesce(pl.when(actor == ERASED).then(stated), pl.col("text").str.count_matches(r"\S*\w\S*")),
    )


def parquet_of(table: pl.DataFrame) -> bytes:
    table.write_parquet(file := io.BytesIO(), statistics=False, compression="lz4")
    return file.getvalue()


def from_table(table: pl.DataFrame) -> list[Fact]:
    return [
        Fact.model_validate(
            {column: row[column] for column in _COLUMNS} | {"value": row["text"]} | json.loads(row["rest"])
        )
        for row in table.iter_rows(named=True)
    ]
