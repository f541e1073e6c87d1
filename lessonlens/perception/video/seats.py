"""Follows places, not people: a seat is where somebody stays while the camera is still."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from lessonlens.perception.recordings.media import Picture
from lessonlens.perception.video.people import Box
from lessonlens.perception.video.pose import PoseModel
from lessonlens.perception.video.postures import Posture, posture

_THE_SAME_PLACE = 0.3
_STAYS, _OF_THE_SCENE = 30.0, 0.3
"""Somebody is there this many seconds, and for this share of the time. In a short video, half of it is enough."""
_STIRRED = 12
"""The change in grey, of 255, from which a part of the picture is looked at again."""
_POSTER = 60
_SHIFTED, _STILL_ALIKE = 0.03, 0.15


@dataclass
class Place:
    boxes: list[tuple[float, Box]] = field(default_factory=list)
    postures: dict[float, Posture] = field(default_factory=dict)
    now: Box | None = None
    stirs: int = 0
    _glance: Any = None
    _posture: Posture | None = None

    @property
    def usual(self) -> Box:
        return Box(*np.median([box for _, box in self.boxes[-15:]], 0).tolist())

    def look(self, time: float, box: Box, picture: Picture, grey: Any, poses: PoseModel) -> None:
        """A pose is worked out again only if something there has moved."""
        first = self.boxes[0][1]
        top, left = int(max(first.top - first.width, 0)), int(max(first.left - first.width / 3, 0))
        around = grey[top : int(first.bottom) + 1, left : int(first.right + first.width / 3) + 1]
        glance = cv2.resize(around, (24, 24), interpolation=cv2.INTER_AREA)
        if self._glance is None or cv2.absdiff(glance, self._glance).max() > _STIRRED:
            pose = poses.pose(picture, box) or poses.pose(picture, self.usual)
            self._posture = posture(pose, poses.head_angles(picture, pose)) if pose else None
            self._glance, self.stirs = glance, self.stirs + 1
        if self._posture:
            self.postures[time] = self._posture


class Scene:
    """What a camera sees until it is moved."""

    def __init__(self, picture: Picture, poses: PoseModel) -> None:
        self.size, self._first, self._poses = picture.shape[1::-1], _small(picture), poses
        self._places: list[Place] = []
        self._counts = 0

    def goes_on(self, picture: Picture) -> bool:
        if picture.shape[1::-1] != self.size:
            return False
        (across, down), likeness = cv2.phaseCorrelate(self._first.copy(), _small(picture))
        return likeness >= _STILL_ALIKE and max(abs(across), abs(down)) <= _SHIFTED * len(self._first)

    def add_people(self, time: float, boxes: list[Box]) -> None:
        self._counts += 1
        usual = [place.usual for place in self._places]
        overlaps = np.array([[box.overlap(other) for other in usual] for box in boxes]).reshape(len(boxes), len(usual))
        matches = zip(*linear_sum_assignment(overlaps, maximize=True), strict=True)
        taken = {box: self._places[place] for box, place in matches if overlaps[box, place] >= _THE_SAME_PLACE}
        for place in self._places:
            place.now = None
        for index, box in enumerate(boxes):
            if index not in taken:
                self._places.append(taken.setdefault(index, Place()))
            taken[index].now = box
            taken[index].boxes.append((time, box))

    def add_postures(self, time: float, picture: Picture) -> None:
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        for place in self._places:
            if place.now:
                place.look(time, place.now, picture, grey, self._poses)

    def most_in_view(self) -> int:
        """A figure that one count alone gave may be a reflection."""
        counts = Counter(time for place in self._living() for time, _ in place.boxes)
        return min((count for _, count in counts.most_common(2)), default=0)

    def _living(self) -> list[Place]:
        """Somebody who never stirs in a minute, while others do, is on a poster."""
        others_stir = any(place.stirs > 1 for place in self._places)
        return [p for p in self._places if p.stirs > 1 or p.boxes[-1][0] - p.boxes[0][0] < _POSTER or not others_stir]

    def seats(self, every: float, duration: float) -> list[Place]:
        """From left to right. `every` is the seconds between counts of people."""
        least = max(min(_STAYS, duration / 2) / every, _OF_THE_SCENE * self._counts)
        return sorted((place for place in self._living() if len(place.boxes) >= least), key=lambda p: p.usual.middle)


def _small(picture: Picture) -> cv2.typing.MatLike:
    grey = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), (192, 192), interpolation=cv2.INTER_AREA)
    return grey.astype(np.float32)
