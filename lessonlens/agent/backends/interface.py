"""What the loop asks of a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from lessonlens.agent.card import Calibration
from lessonlens.agent.task import Task


@dataclass(frozen=True)
class Candidate:
    written: str
    probability: float


@dataclass(frozen=True)
class Failure:
    written: str
    error: str


class Backend(Protocol):
    name: str
    is_remote: bool

    @property
    def calibration(self) -> Calibration: ...

    def write(self, task: Task, failures: Sequence[Failure]) -> list[Candidate]:
        """Programs for the task, likeliest first. Raises ModelError if the model can't be reached."""
        ...
