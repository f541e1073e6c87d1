"""A lesson's facts as a table, and back."""

import io
import json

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


def to_table(lesson_id: str, facts: list[Fact]) -> pl.DataFrame:
    rows = []
    for fact in facts:
        rest = fact.model_dump()
        columns = [rest.pop(column) for column in _COLUMNS]
        text = rest.pop("value") if isinstance(fact.value, str) else None
        rows.append([lesson_id, *columns, text, json.dumps(rest, ensure_ascii=False)])
    return with_query_columns(pl.DataFrame(rows, schema=_SCHEMA, orient="row"))


def with_query_columns(table: pl.DataFrame) -> pl.DataFrame:
    """Copies of what queries read, so that none has to parse JSON, lists or text for them."""
    fields = pl.Struct({"provenance": pl.Struct({"modality": pl.String, "detector": pl.String})})
    actor, rest = pl.col("args").list.get(0, null_on_oob=True), pl.col("rest")
    erased = pl.when(actor == ERASED).then(rest).str.json_path_match("$.word_count").cast(pl.UInt32, strict=False)
    return table.with_columns(
        rest.str.json_decode(fields).struct.field("provenance").struct.unnest(),
        actor=actor,
        addressee=pl.col("args").list.get(1, null_on_oob=True),
        words=pl.coalesce(erased, pl.col("text").str.count_matches(r"\S*\w\S*")),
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
