"""Progress on standard error, shown only in a terminal."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
_watcher: ContextVar[Callable[[float], None] | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(report: Callable[[float], None]) -> Iterator[None]:
    """Sends this thread's progress to `report`, as a share, in place of the terminal."""
    before = _watcher.set(report)
    try:
        yield
    finally:
        _watcher.reset(before)


def progress(items: Sequence[Item], description: str) -> Iterable[Item]:
    if len(items) < 2:
        return items
    if report := _watcher.get():
        return _reported(items, report)
    return track(items, description, console=console, transient=True) if console.is_terminal else items


def _reported(items: Sequence[Item], report: Callable[[float], None]) -> Iterator[Item]:
    for done, item in enumerate(items):
        report(done / len(items))
        yield item
