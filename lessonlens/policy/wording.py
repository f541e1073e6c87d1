"""An answer in words. Every word comes from the program's reading and its value, and none from a model."""

from collections.abc import Sequence
from typing import Any

from lessonlens.dsl.checker import Type
from lessonlens.dsl.declarations import Kind
from lessonlens.policy.support import Firmness

_MOST_LISTED = 40


def listed(items: Sequence[str]) -> str:
    if len(items) > _MOST_LISTED:
        items = [*items[:_MOST_LISTED], f"{len(items) - _MOST_LISTED} more"]
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def clock(seconds: float) -> str:
    return f"{int(seconds // 60)}:{int(seconds % 60):02}"


def figure(number: float, unit: str | None) -> str:
    match unit:
        case "share":
            return f"{number:.1%}".replace(".0%", "%")
        case "change":
            return f"{number:+.3g}"
        case "clock":
            return clock(number)
        case "seconds" if number >= 60:
            return f"{round(number) // 60} min {round(number) % 60} s"
    plain = f"{number:.{1 if unit == 'seconds' else 2}f}".rstrip("0").rstrip(".")
    return f"{plain} s" if unit == "seconds" else plain


def in_words(value: Any, result: Type, firmness: Firmness) -> str:
    if value is None:
        return "there is nothing to measure or compare"
    match result.kind:
        case Kind.TRUTH:
            return "yes" if value else "no"
        case Kind.NUMBER if firmness.range:
            low, high = (figure(bound, result.unit) for bound in firmness.range)
            return f"about {figure(value, result.unit)} (likely {low} to {high})"
        case Kind.NUMBER:
            return figure(value, result.unit)
        case Kind.TABLE:
            return listed([f"{key} {figure(number, result.unit)}" for key, number in value.items()]) or "there are none"
        case Kind.NAMES:
            sure = listed([name for name in value if name not in firmness.possibly])
            nothing = "nobody" if result.key == "person" else "none"
            if firmness.possibly:
                return f"{sure or nothing + ' for certain'}; possibly {listed(firmness.possibly)}"
            return sure or nothing
    return f"{len(value) or 'no'} {'moment' if len(value) == 1 else 'moments'}"
