"""Days, weeks and months in a question, in English and Spanish."""

import calendar
import datetime
import re
from collections.abc import Collection

from lessonlens.schema.answers import Deferral

Span = tuple[datetime.date, datetime.date]
_DAY = datetime.timedelta(days=1)
_MONTHS = (
    "january|jan|enero", "february|feb|febrero", "march|mar|marzo", "april|apr|abril", "may|mayo", "june|jun|junio",
    "july|jul|julio", "august|aug|agosto", "september|sept?|septiembre", "october|oct|octubre",
    "november|nov|noviembre", "december|dec|diciembre",
)  # fmt: skip
_WEEKDAYS = (
    "monday|lunes", "tuesday|martes", "wednesday|miercoles", "thursday|jueves", "friday|viernes", "saturday|sabado",
    "sunday|domingo",
)  # fmt: skip
_MONTH, WEEKDAY = (f"(?:{'|'.join(names)})" for names in (_MONTHS, _WEEKDAYS))
_NUMBER, _YEAR = r"\d\d?(?:st|nd|rd|th)?", r"(?:,? (?:de )?[12]\d{3})?"
MONTH_ALONE = "(?:january|february|march|july|september|october|november|december)"
"""Those that are no child's name."""
_COUNTS = ("two", "three", "four", "five", "six", "seven", "eight")
DATE = (
    rf"(?:(?:the )?week of )?(?:(?:last|past) (?:\d\d?|{'|'.join(_COUNTS)}) (?:days|weeks|months)"
    rf"|[12]\d{{3}}-\d\d-\d\d|{_MONTH}\.? (?:the )?{_NUMBER}\b{_YEAR}"
    rf"|(?:the |el )?{_NUMBER} (?:of |de )?{_MONTH}\b{_YEAR}"
    rf"|(?:(?<=\bin )|(?<=\ben )|(?<=since )){_MONTH}\b{_YEAR}|(?<=\bon )\d\d?/\d\d?/[12]\d{{3}}"
    rf"|(?:(?<=before )|(?<=after )|(?<=until )|(?<=from )|(?<=between )|(?<= to )|(?<= and )|(?<=through ))"
    rf"{MONTH_ALONE}\b{_YEAR}"
    rf"|(?:last |el |(?<=\bon )|(?<=since )){WEEKDAY}(?: pasado)?|{WEEKDAY}(?='s)|yesterday|ayer|today|hoy"
    r"|(?:this|last) (?:week|month)|esta semana|este mes|la semana pasada|el mes pasado)"
)
"""A pattern over folded text."""


def _index(names: tuple[str, ...], text: str) -> int | None:
    return next((index for index, name in enumerate(names) if re.search(rf"\b({name})\b", text)), None)


def days_of(text: str, today: datetime.date, taught: Collection[datetime.date]) -> Span:
    """The first and last day that a match of `DATE` covers."""
    try:
        if "week of " in text:
            day = days_of(text.partition("week of ")[2], today, taught)[0]
            return day - _DAY * day.weekday(), day + _DAY * (6 - day.weekday())
        return _relative(text, today) or _absolute(text, today, taught)
    except ValueError as error:
        raise Deferral("unknown_name", f"“{text}” is not a date.") from error


def _relative(text: str, today: datetime.date) -> Span | None:
    past = bool(re.search("last|pasad", text))
    if text in ("today", "hoy", "yesterday", "ayer"):
        day = today - _DAY * (text in ("yesterday", "ayer"))
        return day, day
    if several := re.fullmatch(r"\w+ (\w+) (days|weeks|months)", text):
        count = _COUNTS.index(several[1]) + 2 if several[1] in _COUNTS else int(several[1])
        return today - _DAY * round(count * {"days": 1, "weeks": 7, "months": 30.5}[several[2]]), today
    if re.search("week|semana", text):
        monday = today - _DAY * (today.weekday() + 7 * past)
        return monday, monday + 6 * _DAY
    if re.search(r"month|\bmes\b", text):
        day = today.replace(day=1) - _DAY * past
        return _month(day.year, day.month)
    if (weekday := _index(_WEEKDAYS, text)) is not None:
        day = today - _DAY * ((today.weekday() - weekday) % 7 or 7 * past)
        return day, day
    return None


def _month(year: int, month: int) -> Span:
    return datetime.date(year, month, 1), datetime.date(year, month, calendar.monthrange(year, month)[1])


def _absolute(text: str, today: datetime.date, taught: Collection[datetime.date]) -> Span:
    numbers = [int(number) for number in re.findall(r"\d+", text)]
    month = _index(_MONTHS, text)
    if month is None:
        if "/" in text:
            first, second, year = numbers
            if first != second and max(first, second) <= 12:
                raise Deferral("unsupported", f"“{text}” could be either of two days. Write the month's name.")
            numbers = [year, min(first, second), max(first, second)]
        day = datetime.date(*numbers)
        return day, day
    days = [number for number in numbers if number < 100]
    stated = [number for number in numbers if number >= 100]
    # With no year, it is the latest one in which that month was taught, or else has come.
    years = stated or [day.year for day in taught if day.month == month + 1] or [today.year - (month >= today.month)]
    if not days:
        return _month(max(years), month + 1)
    day = datetime.date(max(years), month + 1, days[0])
    return day, day
