"""Which lessons a question is about: "last lesson", "since October 5", "in fractions-2"."""

import datetime
import re
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import Protocol

from lessonlens.linking.activities import names_an_activity
from lessonlens.linking.dates import DATE, MONTH_ALONE, WEEKDAY, days_of
from lessonlens.linking.words import fold
from lessonlens.schema.answers import Deferral
from lessonlens.schema.lessons import Listed


class Catalogue(Protocol):
    def everything(self) -> Sequence[Listed]: ...
    def of_class(self, class_name: str | None) -> Sequence[Listed]: ...
    def of_teacher(self, teacher: str) -> Sequence[Listed]: ...
    def with_ids(self, ids: Collection[str]) -> Sequence[Listed]: ...
    def named_in(self, folded: str) -> Sequence[Listed]: ...
    def count(self) -> int: ...


_CLASS, _TEACHER = "class:", "teacher:"
_LESSON = r"(?:lessons?|class(?:es)?|sessions?)\b(?! (?:discussion|debrief|activity|work))"
_IN = r"(?:(?:in|during|over|across|from|on|of|en|durante|de) )?(?:(?:the|my|our|la|las|mi|mis) )?"
_COUNTS = {"two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "dos": 2, "tres": 3, "cuatro": 4, "cinco": 5}
_COUNT = rf"(?:(\d\d?|{'|'.join(_COUNTS)}) )?"
_BY_ORDER = re.compile(
    rf"\b{_IN}(?:(last|latest|most recent|previous|past|first|earliest) {_COUNT}{_LESSON}"
    rf"|(ultim|primer)as? {_COUNT}(?:clases?|lecci(?:on|ones))|(?:clase|leccion) (anterior|pasada))(?:'s)?"
)
_BY_DATE = re.compile(
    rf"\b(?:(?:between|from|entre|del) ({DATE}) (?:and|to|until|y|al?) ({DATE})"
    rf"|(?:(since|desde|after|despues de|before|antes de|until|hasta|up to|through) "
    rf"|{_IN}(?:{_LESSON} (?:on|of|from) )?)({DATE}))"
    rf"\b(?:'s)?(?: {_LESSON})?"
)
_EVERY_LESSON = re.compile(
    r"\b(?:(?:each|every|which|what|per|by|any) (?:single )?lesson|lessons|lesson[ -](?:to|by)[ -]lesson|over time"
    r"|(?:cada|que|cual|por) leccion|lecciones|todas las clases|cada clase)\b"
)
_NOT_ABOUT_THE_LESSON = re.compile(r"\b(?:for|by|para|about|mention\w*|say|said|word) (?:the )?$")
SET_AGAINST = re.compile(
    r"\b(?:(?:than|versus|vs\.?|compared? (?:to|with)|que) (?:\w+ ){0,3}|(?:since|before|after|until|except|excluding"
    r"|counting|besides|apart|aside|but|not|outside|desde|antes|despues|excepto|salvo) (?:for )?)$"
)
IS_A_TOPIC = re.compile(r"\b(?:about|mention\w*|say|said|says|word|topic|discuss\w*|sobre|mencion\w*)\b")
"""Over the words before something."""
_A_STRETCH_OF_DAYS = re.compile(
    r"\b(?:in|on|during|over|for|since|before|after|from|between|until|than)\b(?: [\w']+){0,4}? "
    rf"(?:(?:last|past|first|second|third|this|previous|\d+|two|three|four|five|six) (?:weeks?|months?|semesters?)"
    rf"|{WEEKDAY}s|{MONTH_ALONE})\b"
)
_UNCLEAR = "I can't tell which lessons that means. Name one lesson or a range of dates, or ask “in each lesson”."


def split_scope(
    question: str, current: Listed | None, catalogue: Catalogue, today: datetime.date
) -> tuple[str, tuple[str, ...]]:
    """The question without the words that choose lessons, and a program's scope for them."""
    folded = folded_in_place(question)
    start, end = _asking_part(folded)
    found = [
        match
        for pattern in (_BY_ORDER, _BY_DATE, *_by_name(folded, current, catalogue))
        for match in pattern.finditer(folded, start, end)
        if not _NOT_ABOUT_THE_LESSON.search(folded[: match.start()])
        and not (current and match.re is _BY_DATE and match[4] in ("today", "hoy") and not match[3])
    ]
    if not found:
        if not current:
            require_no_other_time(question)
        if current and _EVERY_LESSON.search(folded, start, end):
            if len(_classmates(current, catalogue)) == catalogue.count():
                return question, ("all",)
            return question, class_scope(current.class_name or "")
        return question, ()
    match = found[0]
    owns_something_else = current and match.re is _BY_DATE and match[0].endswith("'s")
    if len(found) > 1 or owns_something_else or SET_AGAINST.search(folded[: match.start()]):
        raise Deferral("unsupported", _UNCLEAR)
    rest = without(match.span(), question)
    require_no_other_time(rest)
    if match.re is _BY_DATE and re.search(
        r"\b(?:half|start|end|beginning|middle|week|days?) $", folded[: match.start()]
    ):
        raise Deferral("unsupported", _UNCLEAR)
    if match.re is _BY_ORDER:
        return rest, _in_order(match, current, catalogue)
    if match.re is _BY_DATE:
        return rest, _on_dates(match, current, catalogue, today)
    return rest, _ids(header for header in catalogue.named_in(folded) if match[1] in _names(header))


def folded_in_place(question: str) -> str:
    """Of the same length."""
    return "".join(fold(character)[:1] or " " for character in question)


def without(span: tuple[int, int], question: str) -> str:
    return re.sub(r"^[ ,]+| +(?=[?.,! ])", "", f"{question[: span[0]]} {question[span[1] :]}")


def require_no_other_time(question: str) -> None:
    """A model would take "the last two terms" for minutes, and "on Mondays" for a topic."""
    folded = folded_in_place(question)
    for found in _A_STRETCH_OF_DAYS.finditer(folded, *_asking_part(folded)):
        if not IS_A_TOPIC.search(folded[: found.end()]):
            raise Deferral("unsupported", _UNCLEAR)


def _asking_part(folded: str) -> tuple[int, int]:
    """A date in a preamble ("I was away last week. Who spoke?") does not choose the lesson."""
    breaks = [0, *(m.end() for m in re.finditer(r"(?<!\b\w\w\w)\. |(?<=\w{4})\. |[?!] |, so ", folded)), len(folded)]
    parts = [(start, end) for start, end in pairwise(breaks) if folded[start:end].strip()]
    return next((part for part in reversed(parts) if "?" in folded[slice(*part)]), parts[-1] if parts else (0, 0))


def _names(header: Listed) -> set[str]:
    return {fold(name) for name in (header.lesson, header.title) if name and len(name) > 3}


def _is_plainly_a_lesson(name: str, folded: str) -> bool:
    """Even if a lesson is titled "Group work", "in group work" means the activity."""
    labelled = re.search(rf"lesson \W?{re.escape(name)}|{re.escape(name)}\W? lesson", folded)
    return bool(labelled or (re.search(r"[\d_-]", name) and not names_an_activity(name)))


def _by_name(folded: str, current: Listed | None, catalogue: Catalogue) -> list[re.Pattern[str]]:
    if current and not re.search(r"[\d_-]|lesson|leccion", folded):
        return []
    names = sorted(
        {
            name
            for header in catalogue.named_in(folded)
            for name in _names(header)
            if name in folded and _is_plainly_a_lesson(name, folded)
        },
        key=len,
        reverse=True,
    )
    any_name = "|".join(map(re.escape, names))
    pattern = rf"\b(?:in|during|for|en) (?:the )?(?:lesson )?[\"“]?({any_name})(?![\w-])[\"”]?(?: lesson)?"
    return [re.compile(pattern)] if names else []


def _classmates(current: Listed | None, catalogue: Catalogue) -> Sequence[Listed]:
    return catalogue.of_class(current.class_name) if current else catalogue.everything()


def _ids(lessons: Iterable[Listed]) -> tuple[str, ...]:
    return tuple(listed.lesson for listed in lessons)


def _dated(lessons: Sequence[Listed]) -> list[tuple[datetime.date, str]]:
    if undated := [header.lesson for header in lessons if header.date is None]:
        raise Deferral("not_observed", f"“{undated[0]}” has no date. Name the lesson, or import it again with --date.")
    return sorted((header.date, header.lesson) for header in lessons if header.date)


def _in_order(match: re.Match[str], current: Listed | None, catalogue: Catalogue) -> tuple[str, ...]:
    which, number = match[1] or match[3] or match[5], match[2] or match[4] or "1"
    count = max(1, _COUNTS.get(number) or int(number))
    peers = _classmates(current, catalogue)
    ordered = [lesson for _, lesson in _dated(peers)] if len(peers) > 1 else [header.lesson for header in peers]
    if which in ("first", "earliest", "primer"):
        return tuple(ordered[:count])
    if current and count == 1 and which not in ("latest", "most recent"):
        ordered = ordered[: ordered.index(current.lesson)]
    if not ordered:
        raise Deferral("unknown_name", "There is no earlier lesson of this class in the archive.")
    return tuple(ordered[-count:])


def _on_dates(
    match: re.Match[str], current: Listed | None, catalogue: Catalogue, today: datetime.date
) -> tuple[str, ...]:
    peers = _classmates(current, catalogue)
    taught = [day for day, _ in _dated(peers)]
    first, last = days_of(match[1] or match[4], today, taught)[0], days_of(match[2] or match[4], today, taught)[1]
    day = datetime.timedelta(days=1)
    scope = {
        **dict.fromkeys(("since", "desde"), f"{first}.."),
        **dict.fromkeys(("after", "despues de"), f"{last + day}.."),
        **dict.fromkeys(("before", "antes de"), f"..{first - day}"),
        **dict.fromkeys(("until", "hasta", "up to", "through"), f"..{last}"),
    }.get(match[3], str(first) if first == last else f"{first}..{last}")
    return (scope,) if len(peers) == catalogue.count() else _ids(_matching(scope, peers))


def names_lessons_by_order(question: str) -> bool:
    return bool(_BY_ORDER.search(fold(question)))


def class_scope(class_name: str) -> tuple[str, ...]:
    return (_CLASS + class_name,)


def lessons_in(scope: Sequence[str], catalogue: Catalogue) -> list[Listed]:
    """Those that a program's scope covers, in order of id."""
    chosen = {listed.lesson: listed for listed in catalogue.with_ids(scope)}
    for part in [part for part in scope if part not in chosen]:
        if part.startswith(_CLASS):
            among = catalogue.of_class(part.removeprefix(_CLASS) or None)
        else:
            among = (
                catalogue.of_teacher(part.removeprefix(_TEACHER))
                if part.startswith(_TEACHER)
                else catalogue.everything()
            )
        chosen |= {listed.lesson: listed for listed in _matching(part, among)}
    return [chosen[lesson] for lesson in sorted(chosen)]


def _matching(part: str, lessons: Sequence[Listed]) -> Sequence[Listed]:
    dates = re.fullmatch(r"(\d{4}-\d\d-\d\d)?(\.\.)?(\d{4}-\d\d-\d\d)?", part)
    if dates and (dates[1] or dates[3]):
        first, last = dates[1] or "", dates[3] or ("9" if dates[2] else dates[1])
        within = {lesson for day, lesson in _dated(lessons) if first <= str(day) <= last}
        lessons = [listed for listed in lessons if listed.lesson in within]
    elif part != "all" and not part.startswith((_CLASS, _TEACHER)):
        lessons = []
    if not lessons:
        raise Deferral("unknown_name", f"No lesson in the archive matches “{part}”.")
    return lessons
