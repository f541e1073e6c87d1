"""The lessons' own files: writing one safely, and bringing them all up to the present format."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import polars as pl

from lessonlens.archive.layout import FORMAT_VERSION, bring_up_to_date
from lessonlens.archive.tables import parquet_of, upgraded
from lessonlens.runtime.progress import progress


@contextmanager
def written_for_good(path: Path, mode: str) -> Iterator[IO[bytes]]:
    with open(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600)) as out:
        yield out
        out.flush()
        os.fsync(out.fileno())


def whole_table(path: Path) -> pl.DataFrame | None:
    try:
        return pl.read_parquet(path.read_bytes())
    except (pl.exceptions.PolarsError, FileNotFoundError):
        return None


def upgrade(database: sqlite3.Connection, folder: Path) -> None:
    """Files go first, one at a time, so that an interrupted upgrade goes on at the next opening."""
    version = database.execute("PRAGMA user_version").fetchone()[0]
    if version >= FORMAT_VERSION:
        return
    files = database.execute("SELECT file FROM lessons").fetchall() if version else []
    for path in progress([folder / file for (file,) in files], "Upgrading the archive"):
        if (table := whole_table(path)) is not None and "actor" not in table.columns:
            with written_for_good(new := path.with_name("upgraded"), "wb") as out:
                out.write(parquet_of(upgraded(table)))
            new.replace(path)
    bring_up_to_date(database)
