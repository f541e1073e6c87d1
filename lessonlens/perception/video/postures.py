"""What a pose shows: a hand in the air, and which way the head is turned. These say nothing of attention."""

from math import copysign
from typing import NamedTuple

import numpy as np

from lessonlens.perception.video.pose import EARS, ELBOWS, FINGERS, HIPS, KNEES, NOSE, SHOULDERS, WRISTS, Pose

_VISIBLE, _PLAINLY_VISIBLE = 0.5, 0.85
_NOSE_ASIDE, _IN_PROFILE = 0.2, 60
_UPRIGHT = 0.75
"""The cosine of a forearm's lean."""
_OFF_THE_FACE, _OVER_THE_HEAD = 0.5, 0.6
"""From the middle of the head, in shoulder breadths."""


class Posture(NamedTuple):
    hand: tuple[float, float] | None
    """Where a raised hand is."""
    turned: float | None
    """Degrees to the picture's right; None where the head can't be made out."""
    bowed: float | None
    breadth: float


def posture(pose: Pose, head_angles: tuple[float, float] | None) -> Posture:
    left, right = pose.points[EARS]
    # From the side or from behind no mesh fits, but the nose stands out from between the ears.
    aside = (pose.points[NOSE] - (left + right) / 2)[0] / max(float(np.linalg.norm(left - right)), 0.4 * pose.breadth)
    turned, bowed = head_angles or (copysign(_IN_PROFILE, aside) if abs(aside) >= _NOSE_ASIDE else None, None)
    hands = [side for side in (0, 1) if _is_raised(pose, side)]
    # Two hands are a stretch, and whoever stands is more likely reaching for the board.
    x, y = pose.points[FINGERS[hands[0]]].tolist() if hands else (0, 0)
    return Posture((x, y) if len(hands) == 1 and not _stands(pose) else None, turned, bowed, pose.breadth)


def _is_raised(pose: Pose, side: int) -> bool:
    shoulder, elbow, wrist, finger = pose.points[[SHOULDERS[side], ELBOWS[side], WRISTS[side], FINGERS[side]]]
    head, forearm = pose.points[EARS].mean(0), elbow - wrist
    across, down = (finger - head) / pose.breadth
    is_up = wrist[1] < shoulder[1] and down < 0.25 and forearm[1] >= _UPRIGHT * np.linalg.norm(forearm)
    # A hand under the chin or in the hair is as high, but close.
    is_free = abs(across) >= _OFF_THE_FACE or -down >= _OVER_THE_HEAD
    return bool(pose.visible[WRISTS[side]] >= _VISIBLE and is_up and is_free)


def _stands(pose: Pose) -> bool:
    shoulders, hips, knees = (pose.points[pair].mean(0) for pair in (SHOULDERS, HIPS, KNEES))
    return bool(pose.visible[KNEES].min() >= _PLAINLY_VISIBLE and knees[1] - hips[1] > 0.6 * (hips[1] - shoulders[1]))
