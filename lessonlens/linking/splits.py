"""Finds "by month" or "which class" in a question. A model is asked "by lesson", and its program is then changed."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from lessonlens.linking.scope import names_lessons_by_order
from lessonlens.schema.answers import Deferral

_UNITS = {"class": "class|clase|curso", "teacher": "teacher|docente", "day": "day|d[ií]a", "week": "week|semana"}
_UNITS |= {"month": "month|mes"}
_UNIT = "|".join(_UNITS.values())
_NOT_AN_ACTIVITY = r"(?! (?:discussion|debrief|activity|work|question|turn|talk|move)s?\b)"
_SPLITS = (
    (rf"\b(?:from )?(?P<unit>{_UNIT})[ -](?:by|to|a)[ -](?P=unit)\b", "in each lesson"),
    (r"\b(?P<unit>week|month)ly\b(?=\W*$)", "in each lesson"),
    (
        rf"\b(?:(?:in|for|on|of|en|para) )?(?:each|every|cada) (?P<unit>{_UNIT})\b(?!'s){_NOT_AN_ACTIVITY}(?=\W*$|,)",
        "in each lesson",
    ),
    (rf"\b(?:per|by(?! teacher)|por) (?P<unit>{_UNIT})\b{_NOT_AN_ACTIVITY}", "in each lesson"),
    (r"\b(?:each|every) (?P<unit>teacher)\b(?! (?:question|move|turn))", "the teacher"),
    (r"\b(?:across|between) (?:the |my |our )?(?P<unit>class|teacher|week|month)e?s\b", "in each lesson"),
    (r"\b(?:each|every|cada) (?P<unit>class|clase|week|semana|month|mes)\b(?!'s)" + _NOT_AN_ACTIVITY, "each lesson"),
    (
        rf"\b(?:which|what|qu[eé]) (?P<unit>class|clase|curso|day|d[ií]a|week|semana|month|mes)\b{_NOT_AN_ACTIVITY}",
        "which lesson",
    ),
)
_OF_A_LESSON = re.compile(
    r",? (?:on average,? )?(?:per|in an average|por) (?:lesson|lecci[oó]n)\b(?:,? on average)?", re.IGNORECASE
)


@dataclass(frozen=True)
class Split:
    unit: str
    is_per_lesson: bool


def split_across(question: str, has_several: Callable[[str], bool]) -> tuple[str, Split | None]:
    """Where there is only one class, "each class" means each lesson, and is left as it is."""
    for pattern, instead in _SPLITS:
        for found in re.finditer(pattern, question, re.IGNORECASE):
            unit = next(unit for unit, spellings in _UNITS.items() if re.fullmatch(spellings, found["unit"].lower()))
            if unit not in ("class", "teacher") or has_several(unit):
                sides = [_OF_A_LESSON.subn("", side) for side in (question[: found.start()], question[found.end() :])]
                rest = sides[0][0] + instead + sides[1][0]
                if split_across(rest, has_several)[1] or names_lessons_by_order(rest):
                    raise Deferral(
                        "unsupported", "Ask for a figure by one thing at a time, such as by month in one class."
                    )
                if instead == "the teacher":
                    rest = re.sub(r"(?=\W*$)", " in each lesson", rest, count=1)
                return rest, Split(unit, any(count for _, count in sides))
    if re.search(
        r"\b(?:which|what) teachers?\b(?! (?:question|move|turn|talk))", question, re.IGNORECASE
    ) and has_several("teacher"):
        raise Deferral("unsupported", "LessonLens does not rank staff. Ask for the figure “for each teacher”.")
    return question, None
