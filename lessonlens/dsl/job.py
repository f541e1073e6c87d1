"""What crosses into the sandbox, and what comes back. No lesson text does either."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from lessonlens.dsl.checker import Call

IMAGINED_FROM = 2**31
"""Row numbers from here on belong to no stored fact."""
SETTLED_FROM = 0.95
"""A fact this confident is taken as it stands, and is never resampled."""
MATCH = pl.Schema(
    {
        "origin": pl.UInt32(),
        **dict.fromkeys(("person", "role", "recipient", "recipient_role"), pl.String()),
        "seconds": pl.Float64(),
        "chance": pl.Float64(),
        "stands": pl.Boolean(),
        "cited": pl.List(pl.UInt32),
    }
)
"""A fact that a clause gives: in what share of the resamplings, whether as the facts stand, and thanks to which."""


@dataclass(frozen=True)
class Job:
    call: Call
    facts: pl.DataFrame
    people: pl.DataFrame
    lessons: pl.DataFrame
    misses: pl.DataFrame
    recorded: dict[str, tuple[str, ...]]
    names: dict[str, tuple[str, str]]
    found: dict[tuple[str, str], list[int]]
    derives: bool = False
    """For a rule's clause. The outcome's values are then matches."""


@dataclass(frozen=True)
class Outcome:
    values: list[Any]
    """The value, followed by what it became each time that the doubtful facts were resampled."""
    evidence: list[int]
    evidence_total: int
    near_misses: list[int]
    """Facts that don't count, but were evidence in some resampling."""
    unattributed: int
    against_absence: int
    unmarked_lessons: int
