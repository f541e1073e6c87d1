"""Chat history and pinned questions. They hold programs and not answers, so no quote outlives its lesson."""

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

    def pin(self, pin: Pin) -> None:
        with self._archive.connection() as database:
            database.execute("INSERT OR IGNORE INTO pins VALUES (?, ?, NULL)", astuple(pin)[:-1])

    def pins(self) -> list[Pin]:
        with self._archive.connection() as database:
            return [Pin(*row) for row in database.execute("SELECT question, program, id FROM pins ORDER BY id")]

    def unpin(self, number: int) -> None:
        with self._archive.connection() as database:
            database.execute("DELETE FROM pins WHERE id = ?", [number])
