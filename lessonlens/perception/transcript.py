"""What every reader yields: pieces of speech, as the file gives them.

The archive keeps these as JSON, so a field may be added with a default, but never renamed.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import fmean


@dataclass(frozen=True)
class Word:
    text: str
    start: float
    end: float
    confidence: float


@dataclass
class Piece:
    """One cue, row or paragraph."""

    speaker: str | None
    text: str
    start: float | None
    end: float | None
    place: str
    row: int | None = None
    turn_label: str | None = None
    activity: str | None = None
    group: str | None = None
    role: str | None = None
    is_sentence: bool = False
    """The file has already cut the speech into sentences."""
    words: list[Word] = field(default_factory=list)
    """Where a recogniser wrote the text."""
    language: str | None = None
    voice: float = 1.0
    """The chance that the speaker is the right one."""
    opens_turn: bool = False
    """It follows a silence, so it starts a turn even if the same person spoke last."""


@dataclass
class Transcript:
    pieces: list[Piece]
    warnings: list[str] = field(default_factory=list)
    typed: bool = False
    recogniser: str | None = None
    """The model that heard it, if it comes from a recording."""


def recognition(pieces: Iterable[Piece]) -> float:
    """The recogniser's confidence in these words; 1 where a person wrote them."""
    return fmean([word.confidence for piece in pieces for word in piece.words] or [1.0])
