"""What a detector reports. The archive keeps these as JSON, so a field may be added, but never renamed."""

from typing import Self

from pydantic import BaseModel, JsonValue, model_validator

from lessonlens.schema.facts import Modality, PredicateName, Probability, Seconds


class Observation(BaseModel):
    predicate: PredicateName
    start: Seconds | None
    """In the recording's own time, or the transcript's."""
    end: Seconds | None = None
    confidence: Probability
    value: JsonValue = None
    who: list[str] = []
    """Labels of seats or speakers, the actor first. They become names when the teacher gives those."""

    @model_validator(mode="after")
    def _ends_after_it_starts(self) -> Self:
        if self.start is not None and self.end is not None and self.end < self.start:
            raise ValueError(f"it ends ({self.end}) before it starts ({self.start})")
        return self


class Findings(BaseModel):
    """One detector's, in one recording or in the transcript."""

    detector: str
    modality: Modality
    recording: str | None = None
    predicates: list[PredicateName]
    """What it looked for, found or not."""
    observations: list[Observation]
