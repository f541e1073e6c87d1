"""A typed fact: predicate, arguments, value, time, confidence and provenance."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, model_validator

Family = Literal["OBS", "EVENT", "UTTER", "REL", "CONTEXT", "POLICY"]
Modality = Literal["text", "audio", "video", "metadata", "human"]
Role = Annotated[Literal["teacher", "student", "unknown"], BeforeValidator(lambda role: str(role).strip().lower())]
Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Probability = Annotated[float, Field(ge=0, le=1)]
PredicateName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,63}$")]
TurnNumber = Annotated[int, Field(ge=1, le=10**9)]

COUNTS_FROM = 0.5
"""The confidence from which a fact counts."""
THE_CLASS, A_STUDENT = "(the class)", "(a student)"
"""Addressees that name nobody, so that a fact is not given to whoever spoke beside it."""
OPTED_OUT, ERASED = "(opted out)", "(erased)"
HIDDEN = (OPTED_OUT, ERASED)
"""Someone who is not among the people, and whose talk is known to be nobody else's."""


class Provenance(BaseModel):
    model_config = ConfigDict(extra="allow")

    detector: str
    modality: Modality
    source: str | None = None
    row: int | None = None


class Fact(BaseModel):
    # A school's own detectors may add fields; they are stored and printed back.
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    id: str = Field(min_length=1)
    family: Family
    predicate: PredicateName
    args: list[str] = []
    value: JsonValue = None
    start: Seconds | None = None
    end: Seconds | None = None
    turn: TurnNumber | None = None
    last_turn: TurnNumber | None = Field(default=None, description="For a fact that spans turns, such as an activity")
    language: str | None = None
    unnamed: Role | None = Field(default=None, description="The actor's role, where the source does not name them")
    confidence: Probability
    kind_confidence: Probability | None = Field(
        default=None,
        description="That its detail is right: a question's or activity's kind, whom praise is for, or a turn's words",
    )
    provenance: Provenance

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.start is not None and self.end is not None and self.end < self.start:
            raise ValueError(f"it ends ({self.end}) before it starts ({self.start})")
        if self.predicate == "turn" and self.turn is None:
            raise ValueError("a turn needs its number in `turn`")
        if self.predicate == "turn" and not isinstance(self.value, str | None):
            raise ValueError("a turn's `value` is its text")
        if self.predicate == "activity" and not (isinstance(self.value, str) and self.value.strip()):
            raise ValueError("an activity needs its name in `value`")
        return self
