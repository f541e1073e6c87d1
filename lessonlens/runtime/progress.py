"""Progress on standard error: a bar in a terminal, and elsewhere a line now and then."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from operator import length_hint
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")
Report = Callable[[str, float], None]
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
_watcher: ContextVar[Report | None] = ContextVar("watcher", default=None)
_SECONDS_BETWEEN_LINES = 20


@contextmanager
def watching(report: Report) -> Iterator[None]:
    """Sends this thread's step and its share done to `report`, which may raise to stop the work."""
    before = _watcher.set(report)
    try:
        yield
    finally:
        _watcher.reset(before)


def progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    total = total or length_hint(items)
    if total < 2:
        return items
    report = _watcher.get()
    if console.is_terminal and not report:
        return track(items, description, total, console=console, transient=True)
    return _reported(items, description, total, report or _in_lines())


def _in_lines() -> Report:
    last = time.monotonic()

    def report(description: str, share: float) -> None:
        nonlocal last
        if time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            console.print(f"{description}: {share:.0%}")

    return report


def _reported(items: Iterable[Item], description: str, total: int, report: Report) -> Iterator[Item]:
    report(description, 0)
    for done, item in enumerate(items, 1):
        yield item
        report(description, min(done / total, 1))
