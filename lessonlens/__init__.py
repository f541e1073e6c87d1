"""Ask a lesson questions in plain words, and get answers with their evidence."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lessonlens.agent.settings import ModelSettings
    from lessonlens.perception.observations import Observation
    from lessonlens.schema.answers import Answer
    from lessonlens.schema.errors import InputError
    from lessonlens.schema.lessons import Lesson
    from lessonlens.workflows.api import LessonLens

__all__ = ["Answer", "InputError", "Lesson", "LessonLens", "ModelSettings", "Observation"]

_HOMES = {
    "Answer": "schema.answers",
    "InputError": "schema.errors",
    "Lesson": "schema.lessons",
    "LessonLens": "workflows.api",
    "ModelSettings": "agent.settings",
    "Observation": "perception.observations",
}


def __getattr__(name: str) -> Any:
    # Lazy, so that the sandbox worker and `--help` load only what they use.
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"lessonlens.{_HOMES[name]}"), name)
