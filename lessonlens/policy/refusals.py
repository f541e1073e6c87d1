"""What is refused whatever the evidence, and whichever model read the question."""

from collections.abc import Iterable
from typing import Any

from lessonlens.dsl.syntax import Pipeline, Text, parse
from lessonlens.linking.words import stem, words
from lessonlens.schema.answers import Deferral
from lessonlens.schema.policy import Policy

REFUSALS = {
    "policy": Deferral(
        "policy",
        "LessonLens does not diagnose, guess at traits or ability, grade, or judge staff. "
        "It can tell you what was said and done, such as how often a student spoke or asked for help.",
    ),
    "unsupported": Deferral(
        "unsupported",
        "A lesson's facts can't answer that. "
        "Ask who spoke, asked, explained or needed help, when, how often or how long.",
    ),
    "follow_up": Deferral("unsupported", "That seems to follow on from another question. Please ask it in full."),
}


def is_forbidden(text: str, policy: Policy, innocent: Iterable[str] = ()) -> bool:
    """`innocent` holds topics and names: "Who mentioned autism?" only asks what was said."""
    said, excused = _spaced(text), "|".join(map(_spaced, innocent))
    phrases = (_spaced(phrase) for phrase in policy.refused.words if words(phrase))
    return any(phrase in said and phrase not in excused for phrase in phrases)


def topics_of(program: str | None) -> list[str]:
    """What a program looks for in the talk, or among the activities."""
    topics: list[str] = []

    def note(node: Any) -> Any:
        for stage in node.stages if isinstance(node, Pipeline) else ():
            if stage.name in ("about", "during", "after", "before"):
                topics.extend(argument.value for argument in stage.arguments if isinstance(argument, Text))
        return node

    if program:
        parse(program).rewritten(note)
    return topics


def _spaced(text: str) -> str:
    # Whole stems would take "gift" for "gifted".
    singular = (stem(word) if stem(word) == word[:-1] else word for word in words(text.replace("_", " ")))
    return f" {' '.join(singular)} "
