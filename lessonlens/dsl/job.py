"""What crosses into the sandbox, and what comes back. No lesson text does either."""

from dataclasses import dataclass

import polars as pl

from lessonlens.dsl.checker import Call
from lessonlens.dsl.people import LABEL, ROLE

IMAGINED_FROM = 2**31
"""Row numbers from here on belong to no stored fact."""
SETTLED_FROM = 0.95
"""A fact this confident is taken as it stands, and is never resampled."""
MATCH = pl.Schema(
    {
        "origin": pl.UInt32(),
        "person": LABEL,
        "role": ROLE,
        "recipient": LABEL,
        "recipient_role": ROLE,
        "seconds": pl.Float64(),
        "chance": pl.Float64(),
        "stands": pl.Boolean(),
        "cited": pl.List(pl.UInt32),
    }
)
"""A fact that a clause gives: in what share of the resamplings, whether as the facts stand, and thanks to which."""


@dataclass(frozen=True)
class Job:
    """In its tables, `lesson` is a number."""

    call: Call
    columns: list[pl.Series]
    """Of the facts. Some may be imagined: those that a detector could have missed."""
    people: pl.DataFrame
    lessons: pl.DataFrame
    recorded: dict[str, tuple[str, ...]]
    found: dict[tuple[str, str], pl.Series]
    apart: bool
    resamplings: int
    derives: bool
    """For a rule's clause. The outcome is then `matches`."""

    @property
    def facts(self) -> pl.DataFrame:
        return pl.DataFrame(self.columns)


Outcome = dict[str, pl.DataFrame]
"""`values` by case; `evidence` and `near_misses` by part; and `counts`, with a row for each part."""
