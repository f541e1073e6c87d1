"""The HTTP API for a lesson's recordings and seats."""

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from lessonlens.perception.recordings.kinds import require_the_extra
from lessonlens.web.api_lessons import Name
from lessonlens.web.playing import Player
from lessonlens.web.state import Lens, LessonId
from lessonlens.workflows.correcting import revising
from lessonlens.workflows.recording import offset_seconds

router = APIRouter(prefix="/api/lesson")
_GONE = "No copy of that recording is kept. Add the recording again to play it."


class Arrangement(BaseModel):
    seats: dict[int, Name] = Field({}, description="From a seat's number to who sits there; empty for nobody")
    offsets: dict[str, float | str] = Field({}, description="From a recording's key to the lesson's time at its start")


@router.get("/recording", response_class=FileResponse)
def recording(lens: Lens, lesson: LessonId, key: str) -> FileResponse:
    """The copy of a recording, as WebM, for as long as it is kept."""
    if not (copy := lens.archive.copies(lesson).get(key)):
        raise HTTPException(404, _GONE)
    return FileResponse(copy.path, media_type="video/webm")


@router.get("/seat", response_class=Response)
def seat(lens: Lens, lesson: LessonId, number: int) -> Response:
    """A picture of whoever is in a seat. There is none once anybody in the lesson has opted out."""
    player = Player(lens.archive, lesson)
    for one in lens.archive.entry(lesson).header.recorded_with:
        for found in (seat for seat in one.seats if seat.number == number):
            if (copy := player.copies.get(one.key)) and not player.hides_somebody:
                require_the_extra(copy.path)
                from lessonlens.perception.recordings.playback import seat_picture

                return Response(seat_picture(copy.path, found), media_type="image/jpeg")
    raise HTTPException(404, "There is no picture of that seat.")


@router.patch("/recordings", status_code=204)
def arrange(lens: Lens, lesson: LessonId, body: Arrangement) -> None:
    """Links seats to names, and moves recordings in time."""
    with revising(lens.archive, lesson) as draft:
        draft.arrange(body.seats, {key: offset_seconds(str(offset)) for key, offset in body.offsets.items()})


@router.delete("/recordings", status_code=204)
def delete_copies(lens: Lens, lesson: LessonId) -> None:
    """Deletes the copies that are kept to play. The facts stay."""
    lens.archive.delete_copies(lesson)
