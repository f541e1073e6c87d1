"""The HTTP API for importing, correcting and deleting lessons."""

import datetime
import shutil
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field, StringConstraints

from lessonlens.archive.notes import Notes
from lessonlens.dsl.syntax import parse
from lessonlens.perception.readers.roster import read_roster
from lessonlens.schema.errors import InputError
from lessonlens.schema.lessons import LessonHeader
from lessonlens.web.imports import Job, Upload, received, shown_name
from lessonlens.web.state import ClassName, Lens, LessonId, Uploads
from lessonlens.workflows.correcting import revising
from lessonlens.workflows.placing import ImportOptions
from lessonlens.workflows.recording import offset_seconds

router = APIRouter(prefix="/api")
FileName = Annotated[str, Query(description="The file's name, whose extension tells its layout", max_length=255)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=100)]
_RAW_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}


class Details(BaseModel):
    """Fields that are left out stay as they are."""

    title: Name | None = None
    class_name: Name | None = Field(None, alias="class")
    date: datetime.date | None = None


class People(BaseModel):
    names: dict[str, Name] = Field({}, description="From old to new; a name that another speaker has merges the two")
    roles: dict[str, Literal["teacher", "student", "unknown"]] = Field({}, description="By their new names")
    absent: list[Name] | None = Field(None, description="All who were absent, by their old names")
    opted_out: dict[str, bool] = Field({}, description="Changes, by their old names; these hold for the whole class")


class TurnChange(BaseModel):
    turn: int
    acts: dict[str, bool] = Field({}, description="For each predicate to correct, whether the turn holds it")
    speaker: Name | None = None


class Verdict(BaseModel):
    fact: str
    holds: bool


@router.post("/imports", status_code=202, openapi_extra=_RAW_BODY)
async def upload(
    request: Request,
    lens: Lens,
    uploads: Uploads,
    name: FileName,
    class_name: ClassName = None,
    date: datetime.date | None = None,
    lesson: Annotated[str | None, Query(description="Add the recording to this lesson", max_length=300)] = None,
    joins: Annotated[int | None, Query(description="Add the recording to the lesson that this import makes")] = None,
    offset: Annotated[str | None, Query(description="The lesson's time when an added recording starts")] = None,
) -> Job:
    """Starts importing the request's body: a recording of at most 20 GB, or another file of at most 50 MB."""
    options = ImportOptions(class_name=(class_name or "").strip() or None, date=date, uploaded_as=shown_name(name))
    seconds = offset_seconds(offset) if offset else None
    if lesson is not None:
        lens.archive.entry(lesson)
    return uploads.add(Upload(await received(request, name), options, lesson, joins, seconds))


@router.delete("/imports/{number}", status_code=204)
def stop(uploads: Uploads, number: int) -> None:
    """Stops an import. Nothing of it is kept."""
    uploads.stop(number)


@router.get("/imports")
def imports(uploads: Uploads) -> list[Job]:
    """The imports since the server started, with their progress."""
    return list(uploads.jobs.values())


@router.get("/lessons")
def lessons(lens: Lens) -> list[LessonHeader]:
    """Every lesson's header."""
    return lens.lessons()


@router.get("/lesson/facts", response_class=Response)
def facts(lens: Lens, lesson: LessonId) -> Response:
    """A lesson as a fact file."""
    return Response("\n".join(lens.facts(lesson).lines()) + "\n", media_type="application/x-ndjson")


@router.patch("/lesson", status_code=204)
def describe(lens: Lens, lesson: LessonId, body: Details) -> None:
    """Sets a lesson's title, class or date."""
    with revising(lens.archive, lesson) as draft:
        for field in body.model_fields_set - {"class_name"}:
            setattr(draft.lesson.header, field, getattr(body, field) or None)
        if "class_name" in body.model_fields_set:
            draft.move_to_class(lens.archive, body.class_name or None)


@router.delete("/lesson", status_code=204)
def delete(lens: Lens, lesson: LessonId) -> None:
    """Deletes a lesson, with its corrections and its chat."""
    lens.delete(lesson)


@router.patch("/lesson/people", status_code=204)
def people(lens: Lens, lesson: LessonId, body: People) -> None:
    """Names and merges speakers, sets their roles, and says who was absent or has opted out."""
    with revising(lens.archive, lesson) as draft:
        renamed = draft.correct_speakers(lens.archive, body.names, body.roles) if body.names or body.roles else {}
        if body.absent is not None:
            draft.set_absent([renamed.get(name, name) for name in body.absent])
        for name, out in body.opted_out.items():
            draft.set_opted_out(lens.archive, renamed.get(name, name), out)
    Notes(lens.archive).rewrite_programs(lesson, lambda text: str(parse(text).with_texts(lambda t: renamed.get(t, t))))


@router.put("/lesson/roster", status_code=204, openapi_extra=_RAW_BODY)
async def roster(request: Request, lens: Lens, lesson: LessonId, name: FileName) -> None:
    """Takes the request's body as the class list."""

    def add() -> None:
        try:
            listed = read_roster(path)
        except InputError as error:
            raise InputError(str(error).replace(str(path), shown_name(name))) from error
        finally:
            shutil.rmtree(path.parent)
        with revising(lens.archive, lesson) as draft:
            draft.add_roster(listed)

    path = await received(request, name)
    await run_in_threadpool(add)


@router.patch("/lesson/turn", status_code=204)
def correct_turn(lens: Lens, lesson: LessonId, body: TurnChange) -> None:
    """Adds or removes a turn's acts, or gives it to another speaker."""
    with revising(lens.archive, lesson) as draft:
        for predicate, holds in body.acts.items():
            draft.mark_turn(body.turn, predicate, holds)
        if body.speaker:
            draft.reassign(body.turn, body.speaker)


@router.patch("/lesson/fact", status_code=204)
def correct_fact(lens: Lens, lesson: LessonId, body: Verdict) -> None:
    """Marks a fact wrong, or confirms a doubtful one."""
    with revising(lens.archive, lesson) as draft:
        draft.mark_fact(body.fact, body.holds)


@router.delete("/lesson/marks", status_code=204)
def undo_marks(lens: Lens, lesson: LessonId) -> None:
    """Takes back every correction to the lesson's acts, activities and single turns."""
    with revising(lens.archive, lesson) as draft:
        draft.undo()
