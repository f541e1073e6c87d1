"""From each seat's postures to raised hands, turned heads, and neighbours who face each other."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from math import dist
from statistics import median

from lessonlens.perception.observations import Observation
from lessonlens.perception.video.people import Box
from lessonlens.perception.video.seats import Place

_SIDEWAYS, _DOWN = 25, 15
"""Degrees beyond the class's usual turn and bow of the head, which is "ahead" wherever the camera stands."""
_BESIDE = 2.5
_LOOKS_HELD = {"hand_raise": 2, "gaze_target": 3, "mutual_orientation": 3}
# These have not been measured against coded classrooms, so none of them is ever sure.
_CONFIDENCE = {"hand_raise": 0.8, "gaze_target": 0.6, "mutual_orientation": 0.6}


def gestures(seats: Mapping[str, Place], every: float) -> Iterator[Observation]:
    postures = [posture for place in seats.values() for posture in place.postures.values()]
    ahead = median(
        [p.turned for p in postures if p.turned is not None and p.bowed is not None and len(seats) > 2] or [0]
    )
    level = median([p.bowed for p in postures if p.bowed is not None] or [0])
    boxes = {label: place.usual for label, place in seats.items()}
    facing: dict[str, dict[float, str | None]] = {label: {} for label in seats}
    for label, place in seats.items():
        neighbours = {side: _neighbour(boxes[label], boxes, side) for side in (-1, 1)}
        targets = {}
        for time, posture in place.postures.items():
            if posture.turned is not None and abs(turned := posture.turned - ahead) >= _SIDEWAYS:
                facing[label][time] = neighbours[1 if turned > 0 else -1]
                targets[time] = "classmate" if facing[label][time] else "side"
            elif posture.bowed is not None:
                targets[time] = "down" if posture.bowed - level >= _DOWN else "ahead"
        yield from _held("gaze_target", [label], targets, every)
        yield from _held("hand_raise", [label], dict.fromkeys(_hand_up(place, seats)), every)
    for label, turned_to in facing.items():
        for other in sorted({other for other in turned_to.values() if other}):
            both = [time for time, to in turned_to.items() if to == other and facing[other].get(time) == label]
            yield from _held("mutual_orientation", [label, other], dict.fromkeys(both), every)


def _hand_up(place: Place, seats: Mapping[str, Place]) -> Iterator[float]:
    """A hand in front of somebody further back is fitted to both. It is the nearer person's."""
    for time, own in place.postures.items():
        if own.hand:
            nearer = (
                seen for seat in seats.values() if (seen := seat.postures.get(time)) and seen.breadth > own.breadth
            )
            if not any(other.hand and dist(other.hand, own.hand) < 0.4 * other.breadth for other in nearer):
                yield time


def _neighbour(own: Box, boxes: Mapping[str, Box], side: int) -> str | None:
    """The nearest seat on that side, in about the same row."""
    across = {
        label: side * (box.middle - own.middle)
        for label, box in boxes.items()
        if abs(box.top - own.top) < own.width / 2
    }
    within_reach = [label for label, distance in across.items() if 0 < distance < _BESIDE * own.width]
    return min(within_reach, key=across.__getitem__, default=None)


def _held(predicate: str, who: list[str], values: Mapping[float, str | None], every: float) -> Iterator[Observation]:
    """A value that holds over several looks. One missed look doesn't end it."""
    times, spell, spells = list(values), 0, {}
    for before, time in zip([*times[:1], *times], times, strict=False):
        spell += time - before > 2.5 * every or values[time] != values[before]
        spells[time] = spell
    for _, run in groupby(times, key=spells.__getitem__):
        if len(looks := list(run)) >= _LOOKS_HELD[predicate]:
            yield Observation(
                predicate=predicate,
                start=round(looks[0], 2),
                end=round(looks[-1] + every, 2),
                confidence=_CONFIDENCE[predicate],
                value=values[looks[0]],
                who=who,
            )
