"""Whose lessons a question is about: "in 5B", "in 5A and 5B", "in Mr. Diaz's lessons"."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

from lessonlens.linking.activities import names_an_activity
from lessonlens.linking.names import matching_names
from lessonlens.linking.scope import IS_A_TOPIC, SET_AGAINST, folded_in_place, without
from lessonlens.linking.words import fold
from lessonlens.schema.answers import Deferral

_PLACES = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")
_BEFORE = r"\b(?:in|for|from|of|between|across|en) (?:the |my )?$"
_A_TEACHERS = re.compile(r"\b(?:in|for|from|across|during) ((?:\w+\.? ){0,2}[\w-]+)'s? (?:lessons|class(?:es|room)?)\b")
_LIKE_A_CLASS = re.compile(
    rf"\b(?:in|for) (?:the |my )?((?:period|class) \d+\w?|(?:{'|'.join(_PLACES)}|\d+\w\w) period|\d\d?[a-h])\b"
)
_MOST_LISTED = 20


@dataclass(frozen=True)
class Cohort:
    classes: tuple[str, ...] = ()
    teacher: str | None = None

    @property
    def scope(self) -> tuple[str, ...]:
        return (f"teacher:{self.teacher}",) if self.teacher else tuple(f"class:{name}" for name in self.classes)


def split_cohort(question: str, classes: Collection[str], teachers: Collection[str]) -> tuple[str, Cohort]:
    """The question without those words. Where it names several classes, it asks "in each class"."""
    folded = folded_in_place(question)
    if (own := _A_TEACHERS.search(folded)) and len(found := matching_names(own[1], teachers, near=False)) == 1:
        if SET_AGAINST.search(folded[: own.start()]) or len(_A_TEACHERS.findall(folded)) > 1:
            raise Deferral("unsupported", "To compare teachers' lessons, ask for the figure “for each teacher”.")
        return without(own.span(), question), Cohort(teacher=found[0])
    mentions = sorted(_mentions(folded, classes), key=lambda mention: mention[1])
    if not mentions:
        if classes and (unknown := _LIKE_A_CLASS.search(folded)) and not IS_A_TOPIC.search(folded[: unknown.start()]):
            known = ", ".join(sorted(classes)[:_MOST_LISTED])
            raise Deferral(
                "unknown_name", f"No class is called “{question[slice(*unknown.span(1))]}”. The classes are: {known}."
            )
        return question, Cohort()
    names, start, end = tuple(dict.fromkeys(name for name, *_ in mentions)), mentions[0][1], mentions[-1][2]
    if len(mentions) == 1 and folded[start - 1 : start] == "(" and folded[end : end + 1] == ")":
        return without((start - 1, end + 1), question), Cohort(names)
    lead = re.search(_BEFORE, folded[:start])
    between = (folded[one[2] : other[1]] for one, other in pairwise(mentions))
    is_a_list = all(re.fullmatch(r",? (?:(?:and|y|vs\.?|versus) )?(?:in )?", words) for words in between)
    if not (lead and is_a_list) or SET_AGAINST.search(folded[: lead.start()]):
        raise Deferral("unsupported", f"For one class, say “in {names[0]}”. To compare classes, ask “in each class”.")
    if len(names) == 1:
        return without((lead.start(), end), question), Cohort(names)
    return f"{question[: lead.start()]}in each class{question[end:]}", Cohort(names)


def _mentions(folded: str, classes: Collection[str]) -> list[tuple[str, int, int]]:
    found = []
    for name in classes:
        spelled = fold(name)
        period = re.fullmatch(r"period ([1-9])", spelled)
        if not (spelled in folded or (period and "period" in folded)):
            continue
        typed = re.escape(spelled) + (rf"|(?:{_PLACES[int(period[1]) - 1]}|{period[1]}\w\w) period" if period else "")
        for match in re.finditer(rf"(?<![\w-])(class )?(?:{typed})( class| lessons)?(?![\w-])", folded):
            before = folded[: match.start()]
            is_plain = bool(match[1] or match[2] == " class" or (re.search(r"\d", name) and not name.isdigit()))
            # "In algebra" is the class of that name, but "about algebra" is a topic.
            is_led_to = re.search(rf"{_BEFORE}|\($", before) and not (name.isdigit() or names_an_activity(name))
            if is_plain or (is_led_to and not IS_A_TOPIC.search(before)):
                found.append((name, *match.span()))
    # "Period 1" is inside "Period 1 Algebra".
    return [one for one in found if not any(o[1] <= one[1] and one[2] <= o[2] and o[1:] != one[1:] for o in found)]
