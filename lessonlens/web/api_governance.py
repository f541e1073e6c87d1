"""The HTTP API for confirming suggestions, rating answers, and exporting or erasing a student."""

from dataclasses import asdict
from typing import Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from lessonlens.archive.notes import Notes
from lessonlens.archive.records import Records
from lessonlens.web import pages
from lessonlens.web.api_questions import Number
from lessonlens.web.state import Lens, LessonId, Uploads
from lessonlens.workflows import reviewing
from lessonlens.workflows.conversation import answer_of

router = APIRouter(prefix="/api")


class Decision(BaseModel):
    rule: str
    person: str
    confirmed: bool | None = Field(description="Null takes a decision back")


class Rating(BaseModel):
    useful: bool


@router.get("/lesson/suggestions")
def suggestions(lens: Lens, lesson: LessonId) -> list[reviewing.Suggestion]:
    """The moments that a teacher is asked to review, student by student."""
    return reviewing.suggestions(lens, lesson)


@router.patch("/lesson/suggestions", status_code=204)
def decide(lens: Lens, lesson: LessonId, body: Decision) -> None:
    """Confirms or dismisses a suggestion about a student."""
    reviewing.decide(lens, lesson, body.person, body.confirmed, body.rule)


@router.put("/answers/{number}/rating", status_code=204)
def rate(lens: Lens, number: Number, body: Rating) -> None:
    """Says whether an answer in a chat was useful."""
    Records(lens.archive).rate(number, answer_of(lens, Notes(lens.archive).exchange(number)), body.useful)


@router.get("/lesson/student")
def export(lens: Lens, lesson: LessonId, name: str, response: Response) -> dict[str, Any]:
    """All that is kept about this lesson's student, in any lesson."""
    response.headers["Content-Disposition"] = 'attachment; filename="student.json"'
    return lens.export_student(name, lesson=lesson)


@router.delete("/lesson/student")
def erase(lens: Lens, uploads: Uploads, lesson: LessonId, name: str) -> dict[str, Any]:
    """Erases this lesson's student from their class's lessons, and from chats and the log."""
    erased = lens.erase(name, lesson=lesson)
    uploads.forget_messages()
    pages.forget()
    return asdict(erased)
