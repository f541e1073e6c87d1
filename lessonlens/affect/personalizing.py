"""From suggestions to what a learner is shown next, without flipping back and forth."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lessonlens.schema.teaching import ACTIONS, MAIN, Item, Suggestion

_CHALLENGES = ("quiz", "harder")


class Choice(NamedTuple):
    show: str
    action: str | None
    rule: str | None
    why: str


def choose(
    item: Item, suggestions: Sequence[Suggestion], shown: Sequence[str], was_helped: bool, is_steady: bool
) -> Choice:
    """`shown` holds this item's variants so far. Help comes at once; going back, or from help to a challenge, waits."""
    now = shown[-1] if shown and shown[-1] in item.variants else MAIN
    for one in suggestions:
        variant = ACTIONS[one.action]
        if variant is None or variant == now:
            return Choice(now, one.action, one.rule, one.why)
        if variant not in item.variants:
            continue
        if not is_steady and (variant in shown or (was_helped and variant in _CHALLENGES)):
            why = f"A change to the {variant} variant would undo a recent one, so the state must last first."
            return Choice(now, "hold", one.rule, why)
        return Choice(variant, one.action, one.rule, one.why)
    wanted = " or ".join(dict.fromkeys(str(ACTIONS[one.action]) for one in suggestions))
    return Choice(now, None, None, f"The item has no {wanted} variant, so it stays as it is." if wanted else "")


def example_unit() -> list[Item]:
    unit = tomllib.loads(Path(__file__).with_name("example_unit.toml").read_text(encoding="utf-8"))
    return [Item.model_validate(item) for item in unit["items"]]


def is_help(variant: str) -> bool:
    return variant not in (MAIN, *_CHALLENGES)
