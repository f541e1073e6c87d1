"""The HTTP API for questions, chats and pins."""

from typing import Annotated

from fastapi import APIRouter, Path, Response
from pydantic import BaseModel, Field

from lessonlens.archive.notes import Notes, Pin
from lessonlens.dsl.syntax import MAX_CHARACTERS
from lessonlens.schema.answers import Answer
from lessonlens.web.exports import answer_as_csv
from lessonlens.web.state import Chat, Lens
from lessonlens.workflows.asking import MAX_QUESTION
from lessonlens.workflows.conversation import answer_of, pin

router = APIRouter(prefix="/api")
HISTORY_SHOWN = 15
Number = Annotated[int, Path(ge=0, lt=2**63)]


class Question(BaseModel):
    question: str = Field(max_length=MAX_QUESTION)
    lesson: str | None = Field(None, description="Null for the whole archive")


class Written(BaseModel):
    program: str = Field(max_length=MAX_CHARACTERS)
    lesson: str | None = None


class Message(BaseModel):
    question: str = Field(max_length=MAX_QUESTION)
    program: str | None = Field(None, max_length=MAX_CHARACTERS, description="Run this, in place of asking a model")


class Said(BaseModel):
    id: int
    question: str
    answer: Answer


@router.post("/ask")
def ask(lens: Lens, body: Question) -> Answer:
    """Answers a question, or defers. Nothing is remembered."""
    return lens.ask(body.question, body.lesson)


@router.post("/run")
def run(lens: Lens, body: Written) -> Answer:
    """Runs a program through the same checker, sandbox and policy."""
    return lens.run(body.program, body.lesson)


@router.post("/chat")
def say(chat: Chat, body: Message) -> Said:
    """Adds to the chat with a lesson, a class or the whole archive. The question may follow on from the last."""
    exchange = chat.ask(body.question) if body.program is None else chat.put(body.question, body.program)
    return Said(id=exchange.id, question=exchange.question, answer=answer_of(chat.lens, exchange))


@router.get("/chat")
def history(chat: Chat) -> list[Said]:
    """The latest questions of a chat, answered from the facts as they stand now."""
    return [Said(id=e.id, question=e.question, answer=answer_of(chat.lens, e)) for e in chat.history(HISTORY_SHOWN)]


@router.delete("/chat", status_code=204)
def forget(chat: Chat) -> None:
    """Clears a chat's history."""
    chat.notes.forget(chat.lesson, chat.class_name)


@router.get("/answers/{number}/csv", response_class=Response)
def export(lens: Lens, number: Number) -> Response:
    """An answer from a chat, with its evidence, as a spreadsheet."""
    exchange = Notes(lens.archive).exchange(number)
    headers = {"Content-Disposition": f'attachment; filename="answer-{number}.csv"'}
    return Response(answer_as_csv(exchange.question, answer_of(lens, exchange)), headers=headers, media_type="text/csv")


@router.post("/answers/{number}/pin", status_code=204)
def add_pin(lens: Lens, number: Number) -> None:
    """Pins a question from a chat, so that it is asked of every lesson."""
    pin(lens, Notes(lens.archive).exchange(number))


@router.get("/pins")
def pins(lens: Lens) -> list[Pin]:
    """The pinned questions."""
    return Notes(lens.archive).pins()


@router.delete("/pins/{number}", status_code=204)
def unpin(lens: Lens, number: Number) -> None:
    """Unpins a question."""
    Notes(lens.archive).unpin(number)
