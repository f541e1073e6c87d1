"""The chance that a value survives the doubt in its facts."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from lessonlens.dsl.checker import Type
from lessonlens.dsl.declarations import Kind

_TOLERANCE = 0.1
_DOUBTFUL = 0.2
_LONG_LIST, _OF_A_LONG_LIST = 12, 0.5
"""A short list of moments must be exact. A long one is read as a sample to check, and may differ by this share."""


@dataclass(frozen=True)
class Firmness:
    chance: float
    possibly: list[str] = field(default_factory=list)
    """Names that are in the answer, or out of it, only narrowly."""
    range: tuple[float, float] | None = None


_CERTAIN = Firmness(1.0)


def firmness(values: list[Any], result: Type) -> Firmness:
    if len(values) == 1:
        return _CERTAIN
    value, *resampled = values
    survived = sum(_survives(value, other, result) for other in resampled)
    # Half a failure is added, since no finite sample shows certainty.
    chance = (survived + 0.5) / (len(resampled) + 1)
    if result.kind is Kind.NAMES:
        shares = {
            name: count / len(resampled) for name, count in Counter(n for names in resampled for n in names).items()
        }
        doubtful = [name for name in {*shares, *value} if abs((name in value) - shares.get(name, 0)) >= _DOUBTFUL]
        return Firmness(chance, possibly=sorted(doubtful))
    numbers = sorted(other for other in resampled if other is not None) if result.kind is Kind.NUMBER else []
    if value is None or not numbers:
        return Firmness(chance)
    tail = len(numbers) // 20
    low, high = min(numbers[tail], value), max(numbers[-1 - tail], value)
    return Firmness(chance, range=(low, high) if low < high else None)


def widened(firm: Firmness, value: float, result: Type) -> Firmness:
    """Doubting facts can only lower a count, but words that were hard to hear can also hide some."""
    reach = max(abs(bound - value) for bound in firm.range or [value])
    most = 1 if result.unit == "share" else float("inf")
    return replace(firm, range=(min(max(value - reach, 0), value), min(value + reach, most)))


def _survives(value: Any, other: Any, result: Type) -> bool:
    match result.kind:
        case Kind.NUMBER:
            return _close(value, other, result.unit)
        case Kind.TABLE:
            close = sum(_close(value.get(key), other.get(key), result.unit) for key in value | other)
            return close >= (1 - _TOLERANCE) * len(value | other)
        case Kind.FACTS:
            return len({*value} ^ {*other}) <= _OF_A_LONG_LIST * len(value) * (len(value) > _LONG_LIST)
    return bool(value == other)


def _close(value: float | None, other: float | None, unit: str | None) -> bool:
    """A figure survives if it moves by a tenth at most, or a count of three or more by one."""
    if value is None or other is None or unit == "clock":
        return value == other
    return abs(value - other) <= max(_TOLERANCE * abs(value), unit == "count" and value >= 3)
