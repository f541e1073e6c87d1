"""The bundled question sets, each over three simulated lessons."""

import math
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from lessonlens.agent.settings import ModelSettings
from lessonlens.evaluators.simulation import Cast, simulated_lesson
from lessonlens.schema.answers import Answer
from lessonlens.schema.errors import InputError
from lessonlens.workflows.api import LessonLens

_FOLDER = Path(__file__).parent / "questions"
Verdict = Literal["wrong", "deferred", "right"]
WORST_FIRST: tuple[Verdict, ...] = ("wrong", "deferred", "right")


@dataclass(frozen=True)
class Question:
    category: str
    text: str
    program: str
    lessons: tuple[str | None, ...]


@contextmanager
def opened(name: str, model: ModelSettings | None = None) -> Iterator[tuple[LessonLens, list[Question]]]:
    casts = tomllib.loads((_FOLDER / "casts.toml").read_text(encoding="utf-8"))
    if name not in casts:
        raise InputError(f"the question sets are {', '.join(casts)}")
    lessons = [simulated_lesson(Cast(**casts[name]), number) for number in (1, 2, 3)]
    questions, category = [], ""
    for line in (_FOLDER / f"{name}.txt").read_text(encoding="utf-8").splitlines():
        text, arrow, program = line.partition(" => ")
        if arrow:
            asked_of = (None,) if category == "archive" else tuple(lesson.header.lesson for lesson in lessons)
            questions.append(Question(category, text, program, asked_of))
        elif line.startswith("#"):
            category = line[1:].strip()
    with tempfile.TemporaryDirectory() as folder, LessonLens(folder, model) as lens:
        for lesson in lessons:
            lens.archive.store(lesson, fingerprint="")
        yield lens, questions


def verdict(answer: Answer, gold: Answer) -> Verdict:
    """A deferral is right only for the right reason. Answering what should be deferred is wrong."""
    if answer.status == "deferred":
        return "right" if answer.reason == gold.reason else "deferred"
    return "right" if gold.status == "answered" and same_value(answer.value, gold.value) else "wrong"


def same_value(got: Any, wanted: Any) -> bool:
    if isinstance(got, list) and isinstance(wanted, list):
        return {_identity(item) for item in got} == {_identity(item) for item in wanted}
    if isinstance(got, dict) and isinstance(wanted, dict):
        return got.keys() == wanted.keys() and all(same_value(got[key], wanted[key]) for key in got)
    if {type(got), type(wanted)} <= {int, float}:
        return math.isclose(got, wanted, rel_tol=0.005, abs_tol=1e-6)
    return type(got) is type(wanted) and bool(got == wanted)


def _identity(item: Any) -> object:
    return (item["turn"] or item["start"]) if isinstance(item, dict) else item
