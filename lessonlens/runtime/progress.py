"""Progress on standard error, shown only in a terminal."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def progress(items: Sequence[Item], description: str) -> Iterable[Item]:
    if len(items) < 2 or not console.is_terminal:
        return items
    return track(items, description, console=console, transient=True)
