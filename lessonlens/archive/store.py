"""The archive: a SQLite catalogue, and for each lesson a Parquet file of facts and copies of its recordings.

A lesson's file is written under a new name before the catalogue points to it, so a lesson is whole or absent.
Readers hold SQLite's shared lock while they read files, and a replaced file is removed only after the commit.
"""

import datetime
import json
import os
import shutil
import sqlite3
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO

import polars as pl
from filelock import FileLock, Timeout
from platformdirs import user_data_path
from rapidfuzz import process

from lessonlens.archive.files import upgrade, whole_table, written_for_good
from lessonlens.archive.layout import FORMAT_VERSION, OF_A_LESSON, hand_over
from lessonlens.archive.listing import Listing, add_to_index, drop_from_index
from lessonlens.archive.tables import from_table, parquet_of, to_table
from lessonlens.schema.errors import InputError
from lessonlens.schema.lessons import Lesson, LessonHeader
from lessonlens.schema.policy import Policy, parse_policy

Read = Callable[[list[str], list[str] | None], pl.DataFrame]
"""From lessons and columns to their facts."""
_DAY = 86400
_LARGEST_OWN_FILE = 2**20
_policy = lru_cache(maxsize=8)(parse_policy)


class TakenError(InputError):
    pass


class DamagedError(OSError):
    pass


@dataclass(frozen=True)
class Entry:
    header: LessonHeader
    file: str
    fingerprint: str
    """A hash of the imported file."""
    turns: int


@dataclass(frozen=True)
class Copy:
    """Of a recording, for the web page to play."""

    path: Path
    expires: datetime.date


class Archive:
    def __init__(self, folder: Path | None = None) -> None:
        self.folder = Path(folder or os.environ.get("LESSONLENS_ARCHIVE") or user_data_path("lessonlens") / "archive")
        self._catalogue = self.folder / "catalogue.sqlite"
        self._files = self.folder / "lessons"
        self.listing = Listing(self.connection)
        self.policy_file, self.rules_folder = self.folder / "policy.toml", self.folder / "rules"
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._files.mkdir(mode=0o700, exist_ok=True)
            if not self._catalogue.exists():
                self._catalogue.touch(mode=0o600)
            with self.connection() as database:
                version = database.execute("PRAGMA user_version").fetchone()[0]
            if version < FORMAT_VERSION:
                with FileLock(self.folder / "upgrade.lock", mode=0o600), self.connection() as database:
                    upgrade(database, self._files)
        except (OSError, sqlite3.DatabaseError) as error:
            raise InputError(f"{self.folder}: it can't be opened as an archive ({error})") from error
        if version > FORMAT_VERSION:
            raise InputError(
                f"{self.folder}: the archive has format {version}, and this LessonLens reads up to {FORMAT_VERSION}; "
                "upgrade LessonLens"
            )

    @property
    def policy(self) -> Policy:
        """Read afresh, so that an edit holds at once. A file with a mistake stops everything."""
        return _policy(_own_text(self.policy_file) if self.policy_file.exists() else "", self.policy_file)

    def rule_files(self, folder: str = "") -> tuple[tuple[str, str], ...]:
        paths = sorted((self.rules_folder / folder).glob("[!.]*.rules*"))
        # Notepad adds ".txt".
        return tuple(
            (p.relative_to(self.folder).as_posix(), _own_text(p))
            for p in paths
            if p.name.endswith((".rules", ".rules.txt"))
        )

    def own_files(self) -> list[tuple[str, str]]:
        return [*self.rule_files(), *((p.name, _own_text(p)) for p in [self.policy_file] if p.exists())]

    def entries(self) -> list[Entry]:
        with self.connection() as database:
            rows = database.execute("SELECT header, file, fingerprint, turns FROM lessons ORDER BY id").fetchall()
        return [_entry(*row) for row in rows]

    def find(self, lesson_id: str) -> Entry | None:
        with self.connection() as database:
            return _find(database, lesson_id)

    def entry(self, lesson_id: str) -> Entry:
        with self.connection() as database:
            return _require(database, lesson_id)

    def made_from(self, fingerprint: str) -> dict[str, str | None]:
        """The lessons that a file's bytes became, each with where that file was."""
        found = "SELECT id, origin FROM lessons LEFT JOIN origins ON lesson = id WHERE fingerprint = ? ORDER BY id"
        with self.connection() as database:
            return dict(database.execute(found, [fingerprint]))

    def made_at(self, origin: str | None) -> list[str]:
        with self.connection() as database:
            return [row[0] for row in database.execute("SELECT lesson FROM origins WHERE origin = ?", [origin])]

    @contextmanager
    def reading(self, lesson_ids: Sequence[str]) -> Iterator[tuple[list[Entry], Read]]:
        """The lessons as they all stand at one moment, and the means to read some of their facts."""

        def read(some: list[str], columns: list[str] | None) -> pl.DataFrame:
            try:
                return pl.read_parquet([(self._files / files[lesson]).read_bytes() for lesson in some], columns=columns)
            except (pl.exceptions.PolarsError, FileNotFoundError) as error:
                which = next((lesson for lesson in some if whole_table(self._files / files[lesson]) is None), some[0])
                if (entry := self.find(which)) is None or entry.file != files[which]:
                    raise InputError(f"the lesson {which!r} has just changed; ask again") from error
                raise DamagedError(
                    f"the stored facts of {which!r} are damaged; import it again with --replace"
                ) from error

        with self.connection() as database:
            database.execute("BEGIN")
            entries = [_require(database, lesson_id) for lesson_id in lesson_ids]
            files = {entry.header.lesson: entry.file for entry in entries}
            yield entries, read

    def lesson(self, lesson_id: str) -> Lesson:
        with self.reading([lesson_id]) as ((entry,), read):
            return Lesson(entry.header, from_table(read([entry.header.lesson], None)))

    def all_text(self, lesson_id: str) -> str:
        """Every string that is stored for a lesson, some of it as JSON."""
        with self.reading([lesson_id]) as ((entry,), read):
            facts = read([lesson_id], None)
        cells = pl.concat([*facts.select(pl.col(pl.String)), facts["args"].explode()]).drop_nulls().unique()
        kept = (self.source(lesson_id), self.corrections(lesson_id))
        return "\n".join([entry.header.model_dump_json(), cells.str.join("\n").item(), *filter(None, kept)])

    def source(self, lesson_id: str) -> str | None:
        """What the lesson was perceived from; None if it came as facts."""
        with self.connection() as database:
            row = database.execute("SELECT source FROM sources WHERE lesson = ?", [lesson_id]).fetchone()
        return row[0] if row else None

    def corrections(self, lesson_id: str) -> str | None:
        """What a teacher has said of the lesson, with the lesson as it was before that."""
        with self.connection() as database:
            row = database.execute("SELECT kept FROM corrections WHERE lesson = ?", [lesson_id]).fetchone()
        return row[0] if row else None

    def store(
        self,
        lesson: Lesson,
        fingerprint: str,
        replace: bool = False,
        source: str | None = None,
        corrections: str | None = None,
        copies: Mapping[str, IO[bytes]] | None = None,
        origin: str | None = None,
        renames: str | None = None,
    ) -> None:
        """`copies` are by their recordings' keys. Earlier ones stay while the lesson lists their recordings.

        With `renames`, that lesson goes in the same step, and hands over what is kept about it.
        """
        lesson_id, file = lesson.header.lesson, f"{uuid.uuid4().hex}.parquet"
        table = parquet_of(to_table(lesson_id, lesson.facts))
        turns = sum(fact.predicate == "turn" for fact in lesson.facts)
        with self._writing() as database:
            if not replace and _find(database, lesson_id):
                raise TakenError(f"there is already a lesson {lesson_id!r}; use --id NAME or --replace")
            with self._new_file(database, file) as out:
                out.write(table)
            copied = {key: f"{uuid.uuid4().hex}.webm" for key in copies or {}}
            for key, copy in (copies or {}).items():
                with self._new_file(database, copied[key]) as out:
                    copy.seek(0)
                    shutil.copyfileobj(copy, out)
            database.execute("BEGIN IMMEDIATE")
            _unlist(database, lesson_id, [r.key for r in lesson.header.recorded_with if r.key not in copied])
            if renames is not None:
                _unlist(database, renames)
                hand_over(database, renames, lesson_id)
            if origin is not None:
                database.execute("INSERT OR REPLACE INTO origins VALUES (?, ?)", [lesson_id, origin])
            for key, name in copied.items():
                database.execute("INSERT INTO recordings VALUES (?, ?, ?, ?)", [lesson_id, key, name, time.time()])
            row = [lesson_id, lesson.header.model_dump_json(), file, fingerprint, turns]
            database.execute("INSERT INTO lessons VALUES (?, ?, ?, ?, ?)", row)
            add_to_index(database, lesson.header, turns, file)
            database.execute("INSERT OR IGNORE INTO arrivals VALUES (?, ?)", [lesson_id, time.time()])
            # A decision was about that person, in that file.
            database.execute(
                "DELETE FROM decisions WHERE lesson = ? "
                "AND (fingerprint != ? OR person NOT IN (SELECT value FROM json_each(?)))",
                [lesson_id, fingerprint, json.dumps([person.key for person in lesson.header.people])],
            )
            if source is not None:
                database.execute("INSERT INTO sources VALUES (?, ?)", [lesson_id, source])
            if corrections is not None:
                database.execute("INSERT INTO corrections VALUES (?, ?)", [lesson_id, corrections])
            database.executemany("DELETE FROM loose_files WHERE file = ?", zip([file, *copied.values()]))
            database.execute("COMMIT")

    def copies(self, lesson_id: str) -> dict[str, Copy]:
        """Those that are still kept, by their recordings' keys."""
        self.expire()
        kept = self.policy.retention.recording_days * _DAY
        with self.connection() as database:
            rows = database.execute("SELECT key, file, made FROM recordings WHERE lesson = ?", [lesson_id]).fetchall()
        return {key: Copy(self._files / file, datetime.date.fromtimestamp(made + kept)) for key, file, made in rows}

    def delete_copies(self, lesson_id: str) -> None:
        self._drop_copies("lesson = ?", [self.entry(lesson_id).header.lesson])

    def expire(self) -> None:
        """Drops the copies and the logs' entries that are past the policy's age, and any file that a crash left."""
        days = self.policy.retention
        oldest, oldest_entry = ([time.time() - age * _DAY] for age in (days.recording_days, days.audit_days))
        with self.connection() as database:
            for log in ("audit", "steps", "scores"):
                if database.execute(f"SELECT 1 FROM {log} WHERE time < ?", oldest_entry).fetchone():
                    database.execute(f"DELETE FROM {log} WHERE time < ?", oldest_entry)
            is_due = database.execute("SELECT 1 FROM recordings WHERE made < ?", oldest).fetchone()
            has_loose_files = database.execute("SELECT 1 FROM loose_files").fetchone()
        if is_due:
            self._drop_copies("made < ?", oldest)
        elif has_loose_files:
            # Whoever holds the lock will sweep, and on a full disk there is still reading to be done.
            with suppress(Timeout, sqlite3.OperationalError), self._writing(timeout=0):
                pass

    def _drop_copies(self, which: str, values: Sequence[object]) -> None:
        with self._writing() as database:
            database.execute("BEGIN IMMEDIATE")
            _unlist_copies(database, which, values)
            database.execute("COMMIT")

    @contextmanager
    def _new_file(self, database: sqlite3.Connection, name: str) -> Iterator[IO[bytes]]:
        # Listed first, so that a file left by a crash is removed at the next write.
        database.execute("INSERT INTO loose_files VALUES (?)", [name])
        with written_for_good(self._files / name, "xb") as out:
            yield out

    def delete(self, lesson_ids: Sequence[str]) -> None:
        with self._writing() as database:
            database.execute("BEGIN IMMEDIATE")
            for entry in [_require(database, lesson_id) for lesson_id in lesson_ids]:
                _unlist(database, entry.header.lesson)
                for table in OF_A_LESSON:
                    database.execute(f"DELETE FROM {table} WHERE lesson = ?", [entry.header.lesson])
                database.execute(
                    "UPDATE audit SET question = NULL, program = NULL WHERE lesson = ?", [entry.header.lesson]
                )
            database.execute("COMMIT")

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self._catalogue, timeout=120, isolation_level=None)) as database:
            database.execute("PRAGMA secure_delete = ON")
            yield database

    @contextmanager
    def _writing(self, timeout: float = -1) -> Iterator[sqlite3.Connection]:
        lock = FileLock(self.folder / "write.lock", timeout, mode=0o600)
        with lock.acquire(poll_interval=0.002), self.connection() as database:
            try:
                yield database
            finally:
                database.rollback()
                for (file,) in database.execute("SELECT file FROM loose_files").fetchall():
                    (self._files / file).unlink(missing_ok=True)
                    database.execute("DELETE FROM loose_files WHERE file = ?", [file])


def _own_text(path: Path) -> str:
    try:
        if path.stat().st_size > _LARGEST_OWN_FILE:
            raise InputError(f"{path}: it is over the limit of 1 MB")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeError as error:
        raise InputError(f"{path}: save it as UTF-8") from error


def _entry(header: str, file: str, fingerprint: str, turns: int) -> Entry:
    return Entry(LessonHeader.model_validate_json(header), file, fingerprint, turns)


def _find(database: sqlite3.Connection, lesson_id: str) -> Entry | None:
    lesson_id = lesson_id.encode(errors="replace").decode()
    row = database.execute("SELECT header, file, fingerprint, turns FROM lessons WHERE id = ?", [lesson_id]).fetchone()
    return _entry(*row) if row else None


def _require(database: sqlite3.Connection, lesson_id: str) -> Entry:
    if entry := _find(database, lesson_id):
        return entry
    known = [row[0] for row in database.execute("SELECT id FROM lessons")]
    nearest = process.extractOne(lesson_id, known, score_cutoff=70)
    hint = f"did you mean {nearest[0]!r}?" if nearest else "`lessonlens lessons` lists them"
    raise InputError(f"there is no lesson {lesson_id!r}; {hint}")


def _unlist_copies(database: sqlite3.Connection, which: str, values: Sequence[object]) -> None:
    database.execute(f"INSERT INTO loose_files SELECT file FROM recordings WHERE {which}", values)
    database.execute(f"DELETE FROM recordings WHERE {which}", values)


def _unlist(database: sqlite3.Connection, lesson_id: str, kept_copies: Sequence[str] = ()) -> None:
    _unlist_copies(
        database, f"lesson = ? AND key NOT IN ({', '.join('?' * len(kept_copies))})", [lesson_id, *kept_copies]
    )
    database.execute("INSERT INTO loose_files SELECT file FROM lessons WHERE id = ?", [lesson_id])
    database.execute("DELETE FROM lessons WHERE id = ?", [lesson_id])
    drop_from_index(database, lesson_id)
    for table in ("sources", "corrections", "unsettled"):
        database.execute(f"DELETE FROM {table} WHERE lesson = ?", [lesson_id])
