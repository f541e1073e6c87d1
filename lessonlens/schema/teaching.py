"""What a learning platform sends for a learner's next step, and what it gets."""

from typing import Literal

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field

from lessonlens.schema.facts import Probability

MAIN = "main"
Variant = Literal["hint", "rephrasing", "video", "quiz", "harder"]
ACTIONS: dict[str, Variant | None] = {
    "provide_hint": "hint",
    "rephrase_instruction": "rephrasing",
    "help_video": "video",
    "interactive_quiz": "quiz",
    "increase_challenge": "harder",
    **dict.fromkeys(("continue_current_path", "check_in", "take_a_break", "ask_the_teacher")),
}
"""Each with the variant of an item that it shows."""
Condition = Literal["neuro_symbolic", "neural_only", "control", "trial"]
Difficulty = Literal["low", "medium", "high"]
MAX_MESSAGE = 5000


class Suggestion(BaseModel):
    action: str
    rule: str | None
    why: str


class Affect(BaseModel):
    state: str
    probabilities: dict[str, float]
    suggestions: list[Suggestion] = Field(description="The best first")
    gate: Literal["rules", "fallback", "deferred"]
    reason: str | None = Field(description="Why no rule fired")
    words: list[str] = Field(description="Those that drove the state, if they were asked for")
    weights: dict[str, float] = Field(description="Of each modality")


class _Sent(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Item(_Sent):
    id: str = Field(min_length=1, max_length=200)
    difficulty: Difficulty | None = None
    content: str | None = None
    variants: dict[Variant, str] = Field(default={}, description="Each one's text, address or id")


class Step(_Sent):
    learner: str = Field(min_length=1, max_length=200, description="An id; it need not be a name")
    item: Item
    text: str | None = Field(default=None, max_length=MAX_MESSAGE, description="What the learner wrote")
    voice: Base64Bytes | None = Field(default=None, description="A sound file. The policy must allow it")
    face: Base64Bytes | None = Field(
        default=None, description="A picture cropped to the face. The policy must allow it"
    )
    repetitions: int | None = Field(
        default=None, ge=0, le=10**6, description="Tries at the item; by default, its earlier steps"
    )
    recent_score: Probability | None = None
    condition: Condition = "neuro_symbolic"
    explain: bool = Field(default=False, description="Find the words behind the state, which takes ten times as long")


class Next(BaseModel):
    id: int
    show: str = Field(description='"main", or a variant')
    content: str | None
    action: str | None
    rule: str | None
    why: str
    affect: Affect


class Outcome(_Sent):
    did: Literal["completed", "opened", "ignored", "left"]
    seconds: float = Field(default=0, ge=0, le=86_400, description="On task, until the next step")


class Scores(_Sent):
    learner: str = Field(min_length=1, max_length=200)
    pre: Probability | None = None
    post: Probability | None = None
