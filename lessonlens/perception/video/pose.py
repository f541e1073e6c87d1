"""One person's joints, by BlazePose, and the way that their head points, by a mesh fitted to it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from lessonlens.perception.recordings.media import Picture
from lessonlens.perception.video.landmarks import Landmarks, Points
from lessonlens.perception.video.people import Box

_BODY = "pose_landmark/pose_landmark_full", "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f"
_HEAD = "face_landmark/face_landmark", "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814"
_PRESENT = 0.5
_CHEEKS, _BROW_AND_CHIN = [234, 454], [10, 152]
NOSE, _CENTRE, _REACH = 0, 33, 34
EARS, SHOULDERS, ELBOWS, WRISTS = [7, 8], [11, 12], [13, 14], [15, 16]
FINGERS, HIPS, KNEES = [19, 20], [23, 24], [25, 26]
"""Each is the person's left, then their right."""


@dataclass(frozen=True)
class Pose:
    points: Points
    """For each joint: across and down, in pixels. The model's depths are too rough to use."""
    visible: Points

    @property
    def breadth(self) -> float:
        """Of the shoulders. Seen from the side they have none, so the neck gives it."""
        left, right = self.points[SHOULDERS]
        neck = np.linalg.norm((left + right) / 2 - self.points[NOSE])
        return float(max(np.linalg.norm(left - right), 1.4 * neck, 1))


class PoseModel:
    def __init__(self) -> None:
        self._body, self._head = Landmarks(*_BODY, columns=5), Landmarks(*_HEAD, columns=3)

    def pose(self, picture: Picture, box: Box) -> Pose | None:
        """The model wants a square about the hips, which a desk hides. It guesses them, and then looks again."""
        trunk = 1.5 * min(box.width, box.height)
        if (rough := self._joints(picture, np.array([box.middle, box.top + trunk]), 2.5 * trunk)) is None:
            return None
        centre, reach = rough.points[[_CENTRE, _REACH]]
        fine = self._joints(picture, centre, 2.5 * float(np.linalg.norm(reach - centre)))
        return next((pose for pose in (fine, rough) if pose and _belongs(pose, box)), None)

    def head_angles(self, picture: Picture, pose: Pose) -> tuple[float, float] | None:
        """Degrees to the picture's right, and down. Of the mesh, only these two numbers are kept."""
        rough, _ = self._head.in_square(picture, pose.points[NOSE], pose.breadth)
        mesh, log_odds = self._head.in_square(
            picture, (rough.min(0) + rough.max(0)) / 2, 1.5 * np.ptp(rough, 0)[:2].max()
        )
        forward = np.cross(*(np.diff(mesh[pair], axis=0)[0] for pair in (_BROW_AND_CHIN, _CHEEKS)))
        turned, bowed = np.degrees(np.arcsin(forward[:2] / np.linalg.norm(forward))).tolist()
        return (turned, bowed) if log_odds > 0 else None

    def _joints(self, picture: Picture, centre: Points, side: float) -> Pose | None:
        joints, presence = self._body.in_square(picture, centre, side)
        return Pose(joints[:, :2], expit(joints[:, 3])) if presence >= _PRESENT else None


def _belongs(pose: Pose, box: Box) -> bool:
    """In a crowd the model may settle on a neighbour."""
    x, y = pose.points[NOSE]
    fills_it = pose.breadth >= 0.3 * min(box.width, box.height)
    return bool(box.left <= x <= box.right and box.top <= y <= box.top + 0.6 * box.height and fills_it)
