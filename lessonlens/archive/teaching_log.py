"""Each teaching suggestion, with what the learner did next. It never holds their words, voice or face."""

import time
from dataclasses import astuple, dataclass, field

from lessonlens.archive.store import Archive
from lessonlens.schema.errors import InputError
from lessonlens.schema.teaching import Scores


@dataclass(frozen=True)
class Logged:
    learner: str
    item: str
    condition: str
    state: str
    probability: float
    gate: str
    action: str | None
    rule: str | None
    shown: str
    why: str
    did: str | None = None
    seconds: float | None = None
    agreed: bool | None = None
    """A teacher's review."""
    time: float = field(default_factory=lambda: time.time())
    id: int | None = None


class TeachingLog:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive

    def add(self, step: Logged) -> int:
        with self._archive.connection() as database:
            row = astuple(step)
            return database.execute(f"INSERT INTO steps VALUES ({', '.join('?' * len(row))})", row).lastrowid or 0

    def of_learner(self, learner: str, since: float) -> list[Logged]:
        return self._steps("WHERE learner = ? AND time >= ? ORDER BY id DESC LIMIT 200", learner, since)[::-1]

    def newest(self, most: int = -1) -> list[Logged]:
        return self._steps("ORDER BY id DESC LIMIT ?", most)

    def set_outcome(self, step: int, did: str, seconds: float) -> None:
        self._update(step, "did = ?, seconds = ?", did, seconds)

    def set_review(self, step: int, agreed: bool | None) -> None:
        self._update(step, "agreed = ?", agreed)

    def forget_trials(self) -> None:
        with self._archive.connection() as database:
            database.execute("DELETE FROM steps WHERE condition = 'trial'")

    def set_scores(self, scores: Scores) -> None:
        """A score that is left out stays as it was."""
        kept = "pre = coalesce(?2, pre), post = coalesce(?3, post), time = ?4"
        with self._archive.connection() as database:
            row = [scores.learner, scores.pre, scores.post, time.time()]
            database.execute(f"INSERT INTO scores VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET {kept}", row)

    def scores(self) -> list[tuple[str, float | None, float | None]]:
        with self._archive.connection() as database:
            return database.execute("SELECT learner, pre, post FROM scores").fetchall()

    def _steps(self, which: str, *values: object) -> list[Logged]:
        with self._archive.connection() as database:
            return [Logged(*row) for row in database.execute(f"SELECT * FROM steps {which}", values)]

    def _update(self, step: int, changes: str, *values: object) -> None:
        with self._archive.connection() as database:
            if not database.execute(f"UPDATE steps SET {changes} WHERE id = ?", [*values, step]).rowcount:
                raise InputError(f"there is no step {step}")
