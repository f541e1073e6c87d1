"""What a question gets: an answer with its evidence, or a deferral that says why."""

from typing import Literal

from pydantic import BaseModel, JsonValue

Reason = Literal["unknown_name", "not_observed", "unsupported", "ambiguous", "low_support", "policy", "model_error"]
MAX_EVIDENCE = 200


class Evidence(BaseModel):
    lesson: str
    fact: str
    predicate: str
    turn: int | None
    speaker: str | None
    text: str | None
    start: float | None
    end: float | None = None
    confidence: float


class Reading(BaseModel):
    reading: str
    program: str


class Derived(BaseModel):
    """What a rule concluded, with the chain behind it."""

    lesson: str
    rule: str
    person: str | None
    turn: int | None
    start: float | None
    support: float
    facts: list[str]
    rules: list[str]
    doubts: list[str]


class Idea(BaseModel):
    about: str
    quotes: list[Evidence]


class Line(BaseModel):
    """Of a report."""

    title: str
    advice: str | None = None
    answer: "Answer"

    @property
    def text(self) -> str:
        answer = self.answer
        if self.advice:
            return f"{self.title}: {self.advice} {answer.text}"
        if answer.status == "deferred" and not (answer.reason == "low_support" and answer.result):
            return f"{self.title}: not known. {answer.text}"
        return " ".join(
            [f"{self.title}: {'unsure; as detected, ' * bool(answer.reason)}{answer.result}.", *answer.notes]
        )


class Answer(BaseModel):
    status: Literal["answered", "deferred"]
    value: JsonValue = None
    text: str
    reading: str | None = None
    program: str | None = None
    support: float | None = None
    evidence: list[Evidence] = []
    evidence_total: int = 0
    reason: Reason | None = None
    readings: list[Reading] = []
    possibly: list[str] = []
    range: tuple[float, float] | None = None
    left_out: dict[str, str] = {}
    notes: list[str] = []
    unit: str | None = None
    per: str | None = None
    near_misses: list[Evidence] = []
    result: str | None = None
    derived: list[Derived] = []
    ideas: list[Idea] = []
    lines: list[Line] = []
    policies: list[str] = []


class Deferral(Exception):  # an outcome, not a fault
    """Raised by whichever step finds that the question cannot be answered."""

    def __init__(self, reason: Reason, text: str) -> None:
        super().__init__(text)
        self.reason: Reason = reason
        self.text = text

    def answer(self, reading: str | None = None, program: str | None = None) -> Answer:
        return Answer(status="deferred", reason=self.reason, text=self.text, reading=reading, program=program)
