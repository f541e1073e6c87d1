"""The HTTP API for a learning platform."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from lessonlens.schema.teaching import Next, Outcome, Scores, Step
from lessonlens.web.api_questions import Number
from lessonlens.web.state import Lens
from lessonlens.workflows.teaching.report import report

router = APIRouter(prefix="/api/teaching")


class Review(BaseModel):
    agreed: bool | None = Field(description="Null takes a review back")


@router.post("/steps")
def step(lens: Lens, body: Step) -> Next:
    """What to show a learner next, and why."""
    return lens.tutor.step(body)


@router.put("/steps/{number}/outcome", status_code=204)
def outcome(lens: Lens, number: Number, body: Outcome) -> None:
    """What the learner did with it."""
    lens.tutor.log.set_outcome(number, body.did, body.seconds)


@router.put("/steps/{number}/review", status_code=204)
def review(lens: Lens, number: Number, body: Review) -> None:
    """Whether a teacher agrees with it."""
    lens.tutor.log.set_review(number, body.agreed)


@router.delete("/trials", status_code=204)
def forget_trials(lens: Lens) -> None:
    """Forgets the steps that were made under the condition "trial"."""
    lens.tutor.log.forget_trials()


@router.put("/scores", status_code=204)
def scores(lens: Lens, body: Scores) -> None:
    """A learner's pre-test or post-test, from 0 to 1."""
    lens.tutor.log.set_scores(body)


@router.get("/report")
def by_condition(lens: Lens) -> list[dict[str, Any]]:
    """Time on task and normalized learning gain, by condition."""
    return report(lens.tutor.log)
