"""A school's policy. policy.toml holds the defaults, and says what each value means."""

import datetime
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from lessonlens.schema.errors import InputError, first_problem
from lessonlens.schema.facts import Probability

DEFAULTS = Path(__file__).with_suffix(".toml")
Days = Annotated[float, Field(ge=0, le=36500)]


class _Section(BaseModel):
    # A misspelt key must not leave a safeguard at some other value than the school meant.
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class _Answers(_Section):
    support: Probability
    support_with_range: Probability


class _Alerts(_Section):
    sources: int = Field(ge=1)
    support: float = Field(ge=0.5, le=1)
    never: list[str]


class _Recommendations(_Section):
    need_confirmation: bool


class _Recognition(_Section):
    weak_below: Probability
    at_most: Probability
    noisy_below: Probability
    noisy_support: Probability


class _Support(_Section):
    cited_weight: Probability
    contradiction: Probability
    caution: Probability


class _Refused(_Section):
    words: list[str]


class _Retention(_Section):
    recording_days: Days
    fact_days: Annotated[Days, Field(ge=1)] | None = None
    audit_days: Days


class _Consent(_Section):
    recorded_by: str = Field(min_length=1)
    date: datetime.date
    learners: list[str] = Field(min_length=1)


class _Affect(_Section):
    least_probability: Probability
    most_entropy: Probability
    fallback_from: Probability
    steady_after: int = Field(ge=1)
    voice: bool
    face: bool
    consent: _Consent | None = None

    @model_validator(mode="after")
    def _has_consent(self) -> Self:
        if (self.voice or self.face) and not self.consent:
            raise ValueError("voice and face need [affect.consent], with recorded_by, date and learners")
        return self


class Policy(_Section):
    answers: _Answers
    alerts: _Alerts
    recommendations: _Recommendations
    recognition: _Recognition
    support: _Support
    tested: dict[str, list[str]]
    refused: _Refused
    retention: _Retention
    affect: _Affect


def parse_policy(text: str, where: object = "the policy") -> Policy:
    merged: dict[str, Any] = tomllib.loads(DEFAULTS.read_text(encoding="utf-8"))
    always_refused = merged["refused"]["words"]
    try:
        for name, given in tomllib.loads(text).items():
            merged[name] = merged.get(name, {}) | given if isinstance(given, dict) else given
        policy = Policy.model_validate(merged)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{where}: {error}") from error
    except ValidationError as error:
        cause = first_problem(error).replace("Extra inputs are not permitted", "there is no such setting")
        raise InputError(f"{where}: {cause}; `lessonlens policy --defaults` shows them all") from error
    return policy.model_copy(
        update={"refused": _Refused(words=[*dict.fromkeys(always_refused + policy.refused.words)])}
    )
