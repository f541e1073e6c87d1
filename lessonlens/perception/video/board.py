"""The text on a board or a slide, read by RapidOCR whenever the picture behind the people changes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from statistics import fmean
from typing import Any

import cv2
import numpy as np
from rapidfuzz import fuzz, process

from lessonlens.perception.observations import Observation
from lessonlens.perception.recordings.media import Picture
from lessonlens.perception.video.people import Box
from lessonlens.runtime.compiling import quiet_onnxruntime

_GLANCE, _CHANGED, _ENOUGH_CHANGE = (320, 180), 30, 25
"""A change is this many grey levels, in this many pixels of a small copy."""
_AFTER_A_CHANGE, _AFTER_A_FALSE_ALARM = 2.0, 30.0
"""Seconds until the next reading. They double each time that a change brings no new text."""
_WIDEST = 1280
_LEGIBLE, _FEWEST_LETTERS, _THE_SAME_LINE = 0.85, 3, 88


@dataclass
class _Line:
    text: str
    confidence: float
    start: float
    end: float


@cache
def _reader() -> Any:
    quiet_onnxruntime()
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.log_level": "error", "Global.use_cls": False, "Global.max_side_len": _WIDEST})


class Board:
    def __init__(self) -> None:
        self._lines: list[_Line] = []
        self._shown: list[_Line] = []
        self._last_read: Any = None
        self._due, self._wait = 0.0, _AFTER_A_CHANGE

    def look(self, time: float, picture: Picture, people: list[Box]) -> None:
        for line in self._shown:
            line.end = time
        glance = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), _GLANCE, interpolation=cv2.INTER_AREA)
        if time >= self._due and self._has_changed(glance, picture, people):
            before, self._last_read = len(self._lines), glance
            self._shown = [self._line(text, chance, time) for text, chance in _read(picture, people)]
            self._wait = _AFTER_A_CHANGE if len(self._lines) > before else min(2 * self._wait, _AFTER_A_FALSE_ALARM)
            self._due = time + self._wait

    def observations(self) -> Iterator[Observation]:
        """Lines that appear together are one observation."""
        for start, together in groupby(self._lines, key=lambda line: line.start):
            lines = list(together)
            yield Observation(
                predicate="board_text",
                start=round(start, 2),
                end=round(max(line.end for line in lines), 2),
                confidence=round(fmean(line.confidence for line in lines), 3),
                value=" ".join(line.text for line in lines),
            )

    def _has_changed(self, glance: Any, picture: Picture, people: list[Box]) -> bool:
        if self._last_read is None:
            return True
        changed = cv2.absdiff(glance, self._last_read) > _CHANGED
        scale = np.tile(np.divide(_GLANCE, picture.shape[1::-1]), 2)
        for left, top, right, bottom in (
            (np.array(box) * scale + [-6, -6, 6, 6]).clip(0).astype(int) for box in people
        ):
            changed[top:bottom, left:right] = False
        return bool(changed.sum() >= _ENOUGH_CHANGE)

    def _line(self, text: str, confidence: float, time: float) -> _Line:
        """Text that was hidden for a while, or read a little differently, is not new."""
        known = process.extractOne(
            text, [line.text for line in self._lines], scorer=fuzz.ratio, score_cutoff=_THE_SAME_LINE
        )
        if known:
            return self._lines[known[2]]
        self._lines.append(_Line(text, confidence, time, time))
        return self._lines[-1]


def _read(picture: Picture, people: list[Box]) -> Iterator[tuple[str, float]]:
    """Without what is written on people."""
    found = _reader()(cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))
    for corners, text, chance in zip(found.boxes, found.txts, found.scores, strict=True) if found.txts else ():
        x, y = corners.mean(0)
        is_worn = any(box.left <= x <= box.right and box.top <= y <= box.bottom for box in people)
        if chance >= _LEGIBLE and sum(map(str.isalnum, text)) >= _FEWEST_LETTERS and not is_worn:
            yield text.strip(), float(chance)
