"""What every reader yields: pieces of speech, as the file gives them."""

from dataclasses import dataclass, field


@dataclass
class Piece:
    """One cue or row."""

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


@dataclass
class Transcript:
    pieces: list[Piece]
    warnings: list[str] = field(default_factory=list)
