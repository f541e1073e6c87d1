"""Answers and facts in a teacher's words, for the templates."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from lessonlens.policy.wording import figure
from lessonlens.schema.answers import Answer

_ACTS = {
    "help_request": "Asks for help",
    "failed_attempt": "Wrong answer",
    "called_on": "Calls on a student",
    "keeping_together": "Keeps the class together",
    "inviting_peer_response": "Invites a response",
    "press_for_accuracy": "Presses for an answer",
    "press_for_reasoning": "Presses for reasoning",
    "peer_reference": "Responds to a classmate",
    "information_request": "Asks for information",
}
_SUPPORT = ((0.9, "Strong support"), (0.7, "Good support"), (0.55, "Some doubt"), (0, "A rough figure"))
NEXT_STEPS = {
    "unknown_name": "Check the name or the topic, and ask again.",
    "not_observed": "Add what is missing, or ask something that this lesson records.",
    "unsupported": "Try one of the suggested questions.",
    "ambiguous": "Try other words.",
    "low_support": "Try other words, or confirm or reject the doubtful quotes.",
    "policy": "Ask about what was said or done.",
    "model_error": "Check that the model is running, and ask again. Suggested questions need no model.",
}
# What the command line tells people to type is a page here.
_COMMANDS = re.compile(
    r"(name|link) them with `lessonlens .*?`|import it (again )?with --roster FILE( --replace)?", re.IGNORECASE
)


def act_name(predicate: str) -> str:
    return _ACTS.get(predicate, predicate.replace("_", " ").capitalize())


def support_in_words(support: float) -> str:
    return next(words for least, words in _SUPPORT if support >= least)


def for_the_page(text: str) -> str:
    def in_place(command: re.Match[str]) -> str:
        verb = "name" if "--seat" in command[0] else "choose"
        step = "add or check the class list under People" if "roster" in command[0] else f"{verb} them under People"
        return step[0].upper() + step[1:] if command[0][0].isupper() else step

    return _COMMANDS.sub(in_place, text).replace(
        "with `lessonlens review LESSON`", "on the lesson's page, under “For you to confirm”"
    )


def why(answer: Answer) -> str:
    """A deferral's cause. The nearest question is shown apart, as a button."""
    cause = answer.text.removeprefix("This lesson can't answer that: ").partition(" The nearest that")[0]
    return sentence(for_the_page(cause))


def result(answer: Answer) -> str:
    text = answer.result or answer.text.removesuffix(".")
    # A name keeps its own case.
    return text if answer.value and isinstance(answer.value, list) and not answer.possibly else sentence(text)


def notes_shared(answers: Iterable[Answer]) -> list[str]:
    """Those that several answers or lines carry, to be said once."""
    parts = (part for answer in answers for part in [answer, *(line.answer for line in answer.lines)])
    return [note for note, count in Counter(note for part in parts for note in part.notes).items() if count > 2]


def rows(answer: Answer, titles: Mapping[str, str]) -> list[tuple[str, Any]]:
    table = answer.value if isinstance(answer.value, dict) else {}
    return [(titles.get(key, key) if answer.per == "lesson" else key, number) for key, number in table.items()]


def extent(answer: Answer) -> str:
    numbers = [number for _, number in rows(answer, {})]
    low, high = (figure(bound, answer.unit) for bound in (min(numbers), max(numbers)))
    return f"From {low} to {high}" if low != high else f"{high} for each"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]
