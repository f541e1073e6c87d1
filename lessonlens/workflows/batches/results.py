"""A batch's results: kept piece by piece, so that a killed batch goes on, and then written whole."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import polars as pl
from filelock import FileLock, Timeout

from lessonlens.runtime.progress import console, progress
from lessonlens.schema.errors import InputError
from lessonlens.workflows.api import LessonLens
from lessonlens.workflows.batches.sheets import MOST_XLSX_ROWS, SHEETS, write_sheet
from lessonlens.workflows.crew import Crew

Piece = TypeVar("Piece")
TABLES = (*SHEETS, ".parquet")


def require_writable(out: Path, rows: int) -> None:
    if out.suffix.lower() in (".xls", ".tsv", ".ods", ".docx", ".pdf", ".sav", ".dta", ".feather"):
        raise InputError(f"{out}: answers are written as .jsonl, .csv, .xlsx or .parquet")
    if out.suffix.lower() == ".xlsx" and rows > MOST_XLSX_ROWS:
        raise InputError(f"{out}: {rows:,} rows are more than Excel holds; write a .csv or a .parquet file")


class Results:
    def __init__(self, folder: Path) -> None:
        self.whole, self._folder = folder / "whole", folder

    def gather(
        self, crew: Crew, work: Callable[[LessonLens, Piece], bytes], pieces: Sequence[Piece], state: object
    ) -> list[Path]:
        """A file for each piece. One from an earlier run is used if the piece and the `state` are the same."""
        basis = f"{version('lessonlens')} {state!r}".encode()
        paths = [self._folder / hashlib.sha256(basis + repr(piece).encode()).hexdigest() for piece in pieces]
        missing = {path: piece for path, piece in zip(paths, pieces, strict=True) if not path.exists()}
        if len(missing) < len(set(paths)):
            console.print(f"Going on from an earlier run, which did {1 - len(missing) / len(paths):.0%}.")
        for data, path in zip(
            progress(crew.map(work, missing.values()), "Answering", len(missing)), missing, strict=True
        ):
            self.whole.write_bytes(data)
            _put_in_place(self.whole, path)
        return paths


@contextmanager
def results_for(out: Path) -> Iterator[Results]:
    """`out` appears only when `whole` is complete."""
    is_a_file = not out.exists() or (out.is_file() and out.parts[1:2] not in (("dev",), ("proc",)))
    if out.is_dir():
        raise InputError(f"{out}: it is a folder; give a file's name")
    target = out.resolve()
    folder = target.with_name(f"{target.name}.unfinished") if is_a_file else Path(tempfile.mkdtemp())
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        lock = FileLock(folder / "lock", timeout=0).acquire()
    except Timeout as error:
        raise InputError(f"{out}: another batch is writing it") from error
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}") from error
    with lock:
        yield (results := Results(folder))
        if is_a_file:
            _put_in_place(results.whole, target)
        else:
            with results.whole.open("rb") as whole, out.open("ab") as stream:
                shutil.copyfileobj(whole, stream)
    shutil.rmtree(folder, ignore_errors=True)


def _put_in_place(written: Path, path: Path) -> None:
    written.chmod(0o600)
    with written.open("ab") as file:
        os.fsync(file.fileno())
    written.replace(path)


def write_rows(pieces: Sequence[Path], path: Path, suffix: str) -> None:
    """From Arrow files of rows. Whatever is no table's suffix gets JSON lines."""
    tables = map(read_rows, pieces)
    try:
        if suffix == ".parquet":
            pl.scan_ipc(list(pieces), glob=False).sink_parquet(path, row_group_size=10_000, statistics=False)
        elif suffix in SHEETS:
            write_sheet(map(_flat, tables), path, suffix)
        else:
            with path.open("wb") as file:
                for table in tables:
                    _lines(table).write_csv(file, include_header=False, quote_style="never")
    except pl.exceptions.ComputeError as error:  # how Polars reports a full disk
        raise OSError(str(error)) from error


def read_rows(piece: Path) -> pl.DataFrame:
    return pl.read_ipc(piece.read_bytes())


def _lines(table: pl.DataFrame) -> pl.DataFrame:
    rest = pl.struct(pl.exclude("value", "number")).struct.json_encode().str.strip_suffix("}")
    return table.select(pl.concat_str(rest, pl.lit(',"value":'), pl.col("value").fill_null("null"), pl.lit("}")))


def _flat(table: pl.DataFrame) -> pl.DataFrame:
    is_a_number = pl.col("number").is_not_null() & ~pl.col("value").is_in(["true", "false"])
    values = table.select(pl.when(~is_a_number).then("value"))["value"]
    return table.with_columns(
        pl.col("possibly").list.join("; "),
        pl.col("evidence").list.join(" "),
        value=pl.Series([value and _in_a_cell(json.loads(value)) for value in values], dtype=pl.String),
    )


def _in_a_cell(value: Any) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case [{"text": _}, *_]:
            said = ((one["speaker"] or "unnamed", one["text"] or one.get("value") or one["predicate"]) for one in value)
            return "\n".join(f"{speaker}: {text}" for speaker, text in said)
        case list():
            return "; ".join(value) or "(none)"
        case dict():
            return "; ".join(f"{key}: {_in_a_cell(figure)}" for key, figure in value.items()) or "(none)"
    return "not known" if value is None else str(value)
