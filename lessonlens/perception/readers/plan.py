"""A lesson plan: its activities in order, each with a start, a length or neither."""

import re
from dataclasses import replace
from pathlib import Path

from lessonlens.perception.readers.clock import CLOCK, seconds
from lessonlens.perception.readers.columns import Table, tables
from lessonlens.perception.readers.files import read_grids, read_lines, tidy
from lessonlens.perception.source import Planned
from lessonlens.schema.errors import InputError

_HEADINGS = {
    "name": "activity|phase|segment|step|name|actividad|activite",
    "start": "start|starttime|from|begin|minute|inicio",
    "end": "end|endtime|to|fin",
    "length": "minutes|mins|min|length|duration|time|minutos|duracion|tiempo",
}
_MINUTES = r"\s*(?:minutes?|minutos?|mins?\.?|m\b|')"
_TIME = rf"{CLOCK}|\d{{1,3}}(?:[.,]\d+)?"
_SPAN = re.compile(rf"[(\[]?(?<![\w/])({_TIME})\s*(?:[-–—]|to)\s*({_TIME})(?:{_MINUTES})?[)\]]?", re.IGNORECASE)
_LENGTH = re.compile(rf"[(\[]?(\d{{1,3}}(?:[.,]\d+)?){_MINUTES}[)\]]?", re.IGNORECASE)
_ROUGH_LENGTH = re.compile(rf"(?<=\w )\(([1-9]\d?) ?[-–] ?\d\d?{_MINUTES}\)", re.IGNORECASE)
_START = re.compile(rf"[(\[]?({CLOCK})[)\]]?")
_BULLET = re.compile(r"^(?:[-*•#]+|\d{1,2}[.)])\s+")
_DETAIL = re.compile(r"\s+[-*•]|\W*(duration|length|(total )?time|total|grades?|date|materials)\b", re.IGNORECASE)
_MOST_ACTIVITIES = 60
_SHORTEST_LESSON = 150


def read_plan(path: Path) -> list[Planned]:
    table = (
        next(tables(read_grids(path), _HEADINGS, "name"), None) if path.suffix.lower() not in (".txt", ".md") else None
    )
    if table:
        steps = []
        for number, row in table.rows:
            start, end, length = (table.text(row, column) for column in ("start", "end", "length"))
            if span := _SPAN.fullmatch(start or length):
                start, end, length = span[1], span[2], ""
            elif not start and "length" in table.columns and _times_are_starts(table):
                start, length = length, ""
            times = (_seconds(cell, f"{path}, row {number}") for cell in (start, end, length))
            steps.append(Planned(table.text(row, "name"), f"{path.name}, row {number}", *times))
    elif path.suffix.lower() in (".txt", ".md", ".docx"):
        lines = enumerate(read_lines(path), 1)
        steps = [_step(path, number, tidy(line)) for number, line in lines if line.strip() and not _DETAIL.match(line)]
        # Where some lines have times, the others are titles and notes.
        steps = [step for step in steps if step.start is not None or step.length] or steps
    else:
        raise InputError(f"{path}, row 1: no column of activities; head it “Activity”")
    steps = [step for step in steps if any(map(str.isalnum, step.name)) and step.name.lower() != "total"]
    if not 0 < len(steps) <= _MOST_ACTIVITIES:
        raise InputError(f"{path}: a plan lists 1 to {_MOST_ACTIVITIES} activities, and this has {len(steps)}")
    return _from_zero(path, steps)


def _times_are_starts(table: Table) -> bool:
    """A column headed only "Time" may hold either."""
    cells = [table.text(row, "length") for _, row in table.rows]
    is_vague = table.header[table.columns["length"]].lower() in ("time", "tiempo")
    return is_vague and bool(cells) and (":" in cells[0] or seconds(cells[0]) == 0)


def _from_zero(path: Path, steps: list[Planned]) -> list[Planned]:
    """Times that would put the whole lesson inside two minutes or so are hours and minutes, perhaps of the day."""
    starts = [step.start for step in steps if step.start is not None]
    if starts != sorted(starts):
        raise InputError(f"{path}: give its times in order, as minutes from the start of the lesson")
    if len(starts) < 2:
        return steps
    scale = 60 if starts[-1] - starts[0] < _SHORTEST_LESSON and any(start % 60 for start in starts) else 1
    zero = starts[0] if starts[0] * scale >= 3600 else 0

    def mended(time: float | None) -> float | None:
        return None if time is None else (time - zero) * scale

    return [replace(step, start=mended(step.start), end=mended(step.end)) for step in steps]


def _step(path: Path, number: int, line: str) -> Planned:
    line, where = _BULLET.sub("", line), f"{path}, line {number}"
    start = end = length = ""
    found: re.Match[str] | None
    if rough := _ROUGH_LENGTH.search(line):
        found, length = rough, rough[1]
    elif (found := _SPAN.search(line)) and (
        found.start() == 0 or ":" in found[0] or not _LENGTH.search(line, found.end())
    ):
        start, end = found.groups()
    elif found := _LENGTH.search(line):
        length = found[1]
    elif found := _START.search(line):
        start = found[1]
    rest = f"{line[: found.start()]} : {line[found.end() :]}" if found else line
    name = next((part for part in (tidy(part).strip("-–—,*| ") for part in rest.split(":")) if part), "")
    return Planned(name, f"{path.name}, line {number}", *(_seconds(cell, where) for cell in (start, end, length)))


def _seconds(cell: str, where: str) -> float | None:
    """A plain number is minutes."""
    time = seconds(re.sub(f"{_MINUTES}$", "", cell, flags=re.IGNORECASE))
    if cell and time is None:
        raise InputError(f"{where}: {cell[:20]!r} is not a number of minutes, or a time such as 12:30")
    return time if time is None or ":" in cell else time * 60
