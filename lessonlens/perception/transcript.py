"""What every reader yields: pieces of speech, as the file gives them.

The archive keeps these as JSON, so a field may be added with a default, but never renamed.
"""

from dataclasses import dataclass, field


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


@dataclass
class Transcript:
    pieces: list[Piece]
    warnings: list[str] = field(default_factory=list)
    typed: bool = False
