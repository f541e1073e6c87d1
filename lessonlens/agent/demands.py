"""Wordings that a small model reads as something simpler, and sure of it. Each needs a sign in the program."""

import re
from typing import NamedTuple

from lessonlens.linking.words import fold

_NOTHING = r"(?!)"
_OVER_TIME = r"per lesson|for_each (?:day|week|month)"
_CHANGE = (
    r"\b(?:(?:gone|going|go|went) (?:up|down)|improv(?:ed|ing)|(?:in|de)creas(?:ed?|ing)|declin\w+|changed|trend\w*)\b"
)


class _Demand(NamedTuple):
    wording: str
    sign: str
    cause: str
    only_across_lessons: bool = False


_DEMANDS = (
    _Demand(
        r"^(?!.*\b(?:not|never|fail\w*|wrong\w*|incorrect\w*|mistakes?|errors?)\b|.*n't)"
        r".*\b(?:correct (?:answer|response)s?|correctly|right answers?|(?:it|answers?) right)\b",
        r"^(?!.*failed_attempt)|(?:not with|but_not) \(?failed_attempt",
        "Wrong answers are recorded, but whether the others were right is not.",
    ),
    _Demand(
        r"\b(?:second|third|2nd|3rd)[ -](?:most|least|fewest|\w{2,}[^q]est)\b",
        "but_not",
        "Ask for the top two or three, or for each one's figure.",
    ),
    _Demand(
        r"\b(?:(?:different|unique|distinct) words|(?:how many|number of) sentences)\b",
        _NOTHING,
        "Turns and words are counted, but not sentences or vocabulary.",
    ),
    _Demand(r"\bhow (?:many times|often)\b.*\bthe word\b", _NOTHING, "Ask how many turns mention the word."),
    _Demand(
        r"\b\d+(?: to | and |-)\d+ (?:words|seconds)\b",
        r"where.*where|(?:after|before).*(?:after|before)",
        "Give one bound at a time.",
    ),
    _Demand(
        r"\b(?:thirds?|quarters?|fifths?) of (?:the |my )?(?:lesson|class)\b",
        "percent",
        "Give that stretch in minutes, or as a percentage.",
    ),
    _Demand(
        r"^(?:how|who)\b.*\band (?:how many|how much|how long|who) ",
        r"\b(?:per|and|but_not|who_not)\b",
        "Ask one thing at a time.",
    ),
    _Demand(
        r"^what (?:share|percent\w*|proportion|fraction) of\b",
        r"\b(?:share|share_of_class|divided_by)\b",
        "I can't work out that share.",
    ),
    _Demand(r"\bper \w+ who\b", r"divided_by|by \(", "An average per student includes those with none."),
    _Demand(r"\bhow long after\b", r"minus|\bwait\b|\bpause\b", "Ask when each of them happened."),
    _Demand(
        _CHANGE,
        rf"(?:{_OVER_TIME})(?!.*\b(?:most|least|top|bottom)\b)|hand_raise|minus|\bis\b",
        "For a change over time, ask for the figure “in each lesson” or “in each month”.",
        only_across_lessons=True,
    ),
)


def unmet_demand(question: str, program: str, across_lessons: bool) -> str | None:
    """Why the program can't be what the question meant. Words that it quotes are a topic, and demand nothing."""
    asked = fold(question)
    for quoted in re.findall(r'about "([^"]+)"', fold(program)):
        asked = asked.replace(quoted, "it")
    unmet = (one for one in _DEMANDS if re.search(one.wording, asked) and not re.search(one.sign, program))
    return next((one.cause for one in unmet if across_lessons or not one.only_across_lessons), None)
