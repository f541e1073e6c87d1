"""The audit log, a teacher's decisions and ratings, and the figures that outlive a lesson."""

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, field

from lessonlens.archive.store import Archive
from lessonlens.schema.answers import Answer


@dataclass(frozen=True)
class Event:
    action: str
    lesson: str | None = None
    question: str | None = None
    program: str | None = None
    model: str | None = None
    decision: str | None = None
    time: float = field(default_factory=lambda: time.time())


@dataclass(frozen=True)
class Aggregate:
    lesson: str
    class_name: str | None
    date: str | None
    figures: dict[str, object]


def outcome_of(answer: Answer) -> str:
    return answer.status + (f": {answer.reason}" if answer.reason else "")


class Records:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive

    def log(self, event: Event) -> None:
        storable = [
            part.encode(errors="replace").decode() if isinstance(part, str) else part for part in astuple(event)
        ]
        self._change("INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?, ?)", *storable)

    def log_answer(self, lesson: str | None, question: str | None, model: str | None, answer: Answer) -> None:
        """Never the value, which would be a second copy of what the facts say."""
        decision = "; ".join([outcome_of(answer), *answer.policies])
        self.log(Event("ask" if question else "run", lesson, question, answer.program, model, decision))

    def events(self) -> Iterator[Event]:
        with self._archive.connection() as database:
            rows = database.execute("SELECT * FROM audit ORDER BY rowid").fetchall()
        return (Event(*row) for row in rows)

    def decide(self, lesson: str, rule: str, person: str, confirmed: bool | None) -> None:
        self._change("DELETE FROM decisions WHERE lesson = ? AND rule = ? AND person = ?", lesson, rule, person)
        if confirmed is not None:
            values = "SELECT id, ?, ?, ?, fingerprint FROM lessons WHERE id = ?"
            self._change(f"INSERT OR REPLACE INTO decisions {values}", rule, person, confirmed, lesson)

    def decisions(self, lessons: Sequence[str]) -> dict[tuple[str, str, str], bool]:
        which = "WHERE lesson IN (SELECT value FROM json_each(?)) ORDER BY lesson, rule, person"
        with self._archive.connection() as database:
            rows = database.execute(
                f"SELECT lesson, rule, person, confirmed FROM decisions {which}", [json.dumps(lessons)]
            )
            return {(of, rule, person): bool(confirmed) for of, rule, person, confirmed in rows}

    def rate(self, exchange: int, answer: Answer, useful: bool) -> None:
        self._change("INSERT OR REPLACE INTO ratings VALUES (?, ?, ?)", exchange, outcome_of(answer), useful)

    def ratings(self) -> dict[int, tuple[str, bool]]:
        with self._archive.connection() as database:
            return {row[0]: (row[1], bool(row[2])) for row in database.execute("SELECT * FROM ratings")}

    def imported_before(self, moment: float) -> list[str]:
        with self._archive.connection() as database:
            return [row[0] for row in database.execute("SELECT lesson FROM arrivals WHERE made < ?", [moment])]

    def keep(self, aggregate: Aggregate) -> None:
        row = (*astuple(aggregate)[:3], json.dumps(aggregate.figures))
        self._change("INSERT INTO aggregates SELECT ?, ?, ?, ? EXCEPT SELECT * FROM aggregates", *row)

    def aggregates(self) -> list[Aggregate]:
        with self._archive.connection() as database:
            rows = database.execute("SELECT * FROM aggregates").fetchall()
        return [Aggregate(lesson, class_name, date, json.loads(figures)) for lesson, class_name, date, figures in rows]

    def _change(self, statement: str, *values: object) -> None:
        with self._archive.connection() as database:
            database.execute(statement, values)
