"""Chats, pins and opt-outs. Chats hold programs and not answers, so no quote outlives its lesson."""

from collections.abc import Callable, Collection
from dataclasses import astuple, dataclass

from lessonlens.archive.store import Archive
from lessonlens.schema.errors import InputError


@dataclass(frozen=True)
class Exchange:
    lesson: str | None
    class_name: str | None
    question: str
    program: str | None
    understood: float
    """The confidence that the program says what the question meant."""
    deferral: str | None
    """The answer as JSON, where there is no program to run again."""
    id: int = 0


@dataclass(frozen=True)
class Pin:
    question: str
    program: str
    id: int = 0


_EXCHANGES = "SELECT lesson, class, question, program, understood, deferral, id FROM exchanges"
_IN_CHAT = "WHERE lesson IS ? AND class IS ?"


class Notes:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive

    def remember(self, exchange: Exchange) -> int:
        with self._archive.connection() as database:
            added = database.execute("INSERT INTO exchanges VALUES (?, ?, ?, ?, ?, ?, NULL)", astuple(exchange)[:-1])
            return added.lastrowid or 0

    def exchanges(self, lesson: str | None, class_name: str | None, most: int) -> list[Exchange]:
        """The latest, oldest first."""
        with self._archive.connection() as database:
            rows = database.execute(f"{_EXCHANGES} {_IN_CHAT} ORDER BY id DESC LIMIT ?", [lesson, class_name, most])
            return [Exchange(*row) for row in rows][::-1]

    def exchange(self, number: int) -> Exchange:
        with self._archive.connection() as database:
            row = database.execute(f"{_EXCHANGES} WHERE id = ?", [number]).fetchone()
        if row is None:
            raise InputError(f"there is no answer {number}")
        return Exchange(*row)

    def forget(self, lesson: str | None, class_name: str | None) -> None:
        with self._archive.connection() as database:
            database.execute(f"DELETE FROM exchanges {_IN_CHAT}", [lesson, class_name])

    def rewrite_programs(self, lesson: str, change: Callable[[str], str]) -> None:
        with self._archive.connection() as database:
            database.create_function("changed", 1, change)
            database.execute(
                "UPDATE exchanges SET program = changed(program) WHERE lesson = ? AND program NOTNULL", [lesson]
            )

    def opt_outs(self, class_name: str | None) -> set[str]:
        with self._archive.connection() as database:
            return {row[0] for row in database.execute("SELECT name FROM opt_outs WHERE class = ?", [class_name])}

    def all_opt_outs(self) -> set[tuple[str, str]]:
        with self._archive.connection() as database:
            return set(database.execute("SELECT class, name FROM opt_outs"))

    def set_opt_outs(self, class_name: str, names: Collection[str]) -> None:
        """The class's lessons are unsettled until each is stored again, even if the process is killed first."""
        if set(names) == self.opt_outs(class_name):
            return
        with self._archive.connection() as database:
            database.execute("BEGIN IMMEDIATE")
            database.execute("DELETE FROM opt_outs WHERE class = ?", [class_name])
            database.executemany("INSERT INTO opt_outs VALUES (?, ?)", [(class_name, name) for name in names])
            database.execute("INSERT OR IGNORE INTO unsettled SELECT lesson FROM listing WHERE class = ?", [class_name])
            database.execute("COMMIT")

    def unsettled(self) -> list[str]:
        with self._archive.connection() as database:
            return [row[0] for row in database.execute("SELECT lesson FROM unsettled")]

    def pin(self, pin: Pin) -> None:
        with self._archive.connection() as database:
            database.execute("INSERT OR IGNORE INTO pins VALUES (?, ?, NULL)", astuple(pin)[:-1])

    def pins(self) -> list[Pin]:
        with self._archive.connection() as database:
            return [Pin(*row) for row in database.execute("SELECT question, program, id FROM pins ORDER BY id")]

    def unpin(self, number: int) -> None:
        with self._archive.connection() as database:
            database.execute("DELETE FROM pins WHERE id = ?", [number])
