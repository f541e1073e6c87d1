"""A detector that marks each second in which the room is far louder than usual."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from lessonlens import Observation


class LoudMoments:
    modality = "audio"
    predicates = ("loud_moment",)

    def detect(self, media: Any) -> Iterator[Observation]:
        levels = np.array([media.sound(second, second + 1).std() for second in range(int(media.sound_length))])
        for second in np.flatnonzero(levels > 4 * np.percentile(levels, 75)).tolist():
            yield Observation(predicate="loud_moment", start=second, end=second + 1, confidence=0.9)
