"""Times as people and spreadsheets write them."""

import datetime
import re

CLOCK = r"\d{1,3}:\d{1,2}(?::\d{1,2})?(?:[.,]\d{1,3})?(?: ?[AaPp][Mm])?"
_CLOCK = re.compile(
    r"(?:\d{4}-\d\d-\d\d[T ])?(?:(\d{1,3}):)?(\d{1,3}):([0-5]?\d(?:[.,]\d+)?)\s*(?:([ap])\.?m\.?|z)?", re.IGNORECASE
)
_FRAMES = re.compile(r"^(\d\d[:;]\d\d[:;]\d\d)[:;]\d\d$")
_SECONDS = re.compile(r"(\d{1,6}(?:[.,]\d+)?)\s*s?")
_DAY_ZERO = datetime.datetime(1899, 12, 31)


def seconds(cell: object) -> float | None:
    """A cell's time in seconds; None if it holds no time."""
    match cell:
        case bool():
            return None
        case int() | float():
            return float(cell) if cell >= 0 else None
        case datetime.timedelta():
            return seconds(cell.total_seconds())
        case datetime.datetime() if cell.year <= 1900:  # Excel shows 24 hours or more as a day in 1900
            return seconds(cell - _DAY_ZERO)
        case datetime.datetime() | datetime.time():
            return cell.hour * 3600 + cell.minute * 60 + cell.second + cell.microsecond / 1e6
        case datetime.date():
            return seconds(datetime.datetime.combine(cell, datetime.time()))
    text = str(cell).strip(" []()\t\xa0").replace(",", ".")
    text = _FRAMES.sub(r"\1", text).replace(";", ":")
    if plain := _SECONDS.fullmatch(text):
        return float(plain[1])
    clock = _CLOCK.fullmatch(text)
    if not clock:
        return None
    hours, minutes, rest = int(clock[1] or 0), int(clock[2]), float(clock[3])
    if clock[4]:
        if clock[1] is None:
            hours, minutes, rest = minutes, int(rest), 0.0
        hours = hours % 12 + (12 if clock[4].lower() == "p" else 0)
    return round(hours * 3600 + minutes * 60 + rest, 3)
