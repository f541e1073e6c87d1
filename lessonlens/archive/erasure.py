"""Finds and removes a name in everything that the catalogue keeps beside lessons."""

from collections.abc import Callable
from typing import Any

from lessonlens.archive.store import Archive

_WITH_WORDS = {
    "exchanges": ("question", "program", "deferral"),
    "pins": ("question", "program"),
    "opt_outs": ("name",),
    "decisions": ("person",),
    "steps": ("learner",),
    "scores": ("learner",),
    "audit": ("question", "program"),
}
_LABELS = {"audit": ("lesson",), "aggregates": ("lesson", "class"), "exchanges": ("class",), "opt_outs": ("class",)}
Scrub = Callable[[str, str | None, str | None], str]
"""From a text, with the lesson and the class that it belongs to, to the same without the name."""


def _cell(table: str, column: str) -> str:
    lesson = "lesson" if table in ("exchanges", "decisions", "audit", "aggregates") else "NULL"
    return f"scrubbed({column}, {lesson}, {'class' if table in ('exchanges', 'opt_outs', 'aggregates') else 'NULL'})"


def _holds_it(table: str, columns: tuple[str, ...]) -> str:
    return " OR ".join(f"{column} != {_cell(table, column)}" for column in columns)


def _register(database: Any, scrub: Scrub) -> None:
    database.create_function("scrubbed", 3, lambda text, lesson, group: text and scrub(text, lesson, group))


def mentions(archive: Archive, scrub: Scrub) -> dict[str, list[dict[str, Any]]]:
    found = {}
    with archive.connection() as database:
        _register(database, scrub)
        for table, columns in _WITH_WORDS.items():
            rows = database.execute(f"SELECT * FROM {table} WHERE {_holds_it(table, columns)}")
            found[table] = [dict(zip((column[0] for column in rows.description), row, strict=True)) for row in rows]
    return found


def erase_mentions(archive: Archive, scrub: Scrub) -> None:
    """A chat, a pin or a teaching step about the student goes. The audit log keeps its entries, without the name."""
    with archive.connection() as database:
        _register(database, scrub)
        database.execute("BEGIN IMMEDIATE")
        for table in ("exchanges", "pins", "steps", "scores"):
            database.execute(f"DELETE FROM {table} WHERE {_holds_it(table, _WITH_WORDS[table])}")
        for table, columns in (("audit", _WITH_WORDS["audit"]), *_LABELS.items()):
            changes = ", ".join(f"{column} = {_cell(table, column)}" for column in columns)
            database.execute(f"UPDATE OR REPLACE {table} SET {changes} WHERE {_holds_it(table, columns)}")
        database.execute("COMMIT")


def compact(archive: Archive) -> None:
    """Rebuilds the catalogue, so that no index page keeps an old key."""
    with archive.connection() as database:
        database.execute("VACUUM")
