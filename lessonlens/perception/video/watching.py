"""One pass over a video: counts people now and then, and looks at each seat and the board about once a second."""

from collections.abc import Iterable
from dataclasses import dataclass

from lessonlens.perception.observations import Findings, Observation
from lessonlens.perception.recordings.media import Picture
from lessonlens.perception.video.board import Board
from lessonlens.perception.video.gestures import gestures
from lessonlens.perception.video.people import Box, people
from lessonlens.perception.video.pose import PoseModel
from lessonlens.perception.video.seats import Place, Scene
from lessonlens.schema.lessons import Seat
from lessonlens.schema.vocabulary import POSTURES

_BETWEEN_LOOKS, _BETWEEN_COUNTS = (0.2, 1.0), (0.4, 10.0)
"""Seconds, at least and at most: a short video is looked at more often."""


@dataclass(frozen=True)
class Watched:
    seats: list[Seat]
    most_in_view: int
    findings: list[Findings]


def watch(pictures: Iterable[tuple[float, Picture]], duration: float, first_seat: int = 1) -> Watched:
    look_every = round(_within(duration / 10, *_BETWEEN_LOOKS) * 5) / 5
    count_every = look_every * round(_within(duration / 3, *_BETWEEN_COUNTS) / look_every)
    poses, board, scenes = PoseModel(), Board(), list[Scene]()
    boxes: list[Box] = []
    next_look = next_count = 0.0
    for time, picture in pictures:
        if time < next_look - 0.05:
            continue
        next_look, is_still = time + look_every, bool(scenes) and scenes[-1].goes_on(picture)
        if time >= next_count - 0.05:
            next_count, boxes = time + count_every, people(picture)
            if not is_still:
                scenes.append(Scene(picture, poses))
                is_still = True
            scenes[-1].add_people(time, boxes)
        if is_still:
            scenes[-1].add_postures(time, picture)
        board.look(time, picture, boxes)
    seats: list[Seat] = []
    seen: list[Observation] = []
    for scene in scenes:
        places = {}
        for place in scene.seats(count_every, duration):
            seats.append(_seat(place, scene, first_seat + len(seats)))
            places[seats[-1].label] = place
        seen += [one.model_copy(update={"end": min(one.end or 0, duration)}) for one in gestures(places, look_every)]
    findings = [
        Findings(detector="rapidocr", modality="video", predicates=["board_text"], observations=[*board.observations()])
    ]
    if seats:
        findings.append(Findings(detector="posture", modality="video", predicates=[*POSTURES], observations=seen))
    return Watched(seats, max(scene.most_in_view() for scene in scenes), findings)


def _within(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)


def _seat(place: Place, scene: Scene, number: int) -> Seat:
    time, box = place.boxes[len(place.boxes) // 2]
    left, top, right, bottom = (
        round(_within(edge / size, 0, 1), 3) for edge, size in zip(box, scene.size * 2, strict=True)
    )
    return Seat(number=number, box=(left, top, right, bottom), seen_at=round(time, 2))
