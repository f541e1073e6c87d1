"""A sheet that gives the class, date, teacher and roster of each file or folder in an import."""

import datetime
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lessonlens.linking.dates import DATE, days_of
from lessonlens.linking.words import fold
from lessonlens.perception.readers.columns import tables
from lessonlens.perception.readers.files import read_grids, tidy
from lessonlens.schema.answers import Deferral
from lessonlens.schema.errors import InputError

_HEADINGS = {
    "file": "file|filename|path|folder|transcript|recording|lesson",
    "class_name": "class|classname|section|course",
    "date": "date|lessondate|day",
    "teacher": "teacher|teachername",
    "roster": "roster|classlist",
}
_IN_NUMBERS = re.compile(r"(\d{1,4})[-/.](\d\d?)[-/.](\d{1,4})(?:[ t]\d\d?:\d\d.*)?")


@dataclass(frozen=True)
class Details:
    rows: dict[tuple[str, ...], dict[str, Any]]

    def of(self, file: Path) -> dict[str, Any] | None:
        """A row for the file outranks one for its folder, and a longer path a shorter one."""
        parts = _parts(str(file.absolute()))
        ends = [
            *(parts[:length] for length in range(1, len(parts))),
            _parts(str(file.absolute().with_suffix(""))),
            parts,
        ]
        found = [
            self.rows[end[-length:]] for end in ends for length in range(1, len(end) + 1) if end[-length:] in self.rows
        ]
        return {name: value for row in found for name, value in row.items()} if found else None


def _parts(path: str) -> tuple[str, ...]:
    return tuple(tidy(part).casefold() for part in re.split(r"[/\\]", path) if part not in ("", "."))


def read_details(path: Path) -> Details:
    table = max(tables(read_grids(path), _HEADINGS, "file"), key=lambda table: len(table.columns), default=None)
    if table is None or len(table.columns) < 2:
        raise InputError(f"{path}: it needs a File column, and one of Class, Date, Teacher and Roster")
    numbers = [found.groups() for _, row in table.rows if (found := _IN_NUMBERS.fullmatch(table.text(row, "date")))]
    # One date such as 25/10/2026 shows how all of them are written.
    day_at = {at for parts in numbers for at in (0, 1) if len(parts[0]) < 3 and int(parts[at]) > 12}
    rows: dict[tuple[str, ...], dict[str, Any]] = {}
    for number, row in table.rows:
        own: dict[str, Any] = {name: text for name in _HEADINGS if (text := table.text(row, name))}
        file = _parts(own.pop("file", ""))
        try:
            own |= {"date": _date(fold(own["date"]), day_at)} if "date" in own else {}
        except (ValueError, Deferral) as error:
            cause = f"{own['date']!r} is not one certain day; write it as 2026-10-05"
            raise InputError(f"{path}, row {number}: {cause}") from error
        own |= {"roster": path.parent / own["roster"]} if "roster" in own else {}
        if rows.setdefault(file, own) != own:
            raise InputError(f"{path}, row {number}: an earlier row says otherwise of {table.text(row, 'file')!r}")
    return Details(rows)


def _date(text: str, day_at: set[int]) -> datetime.date:
    if found := _IN_NUMBERS.fullmatch(text):
        first, second, last = map(int, found.groups())
        if len(found[1]) == 4:
            return datetime.date(first, second, last)
        if len(day_at) != 1 and first != second:
            raise ValueError(text)
        return datetime.date(last + 2000 * (last < 100), *((second, first) if 0 in day_at else (first, second)))
    if not ((found := re.search(DATE, text.replace("-", " "))) and re.search(r"\d{4}", found[0])):
        raise ValueError(text)
    return days_of(found[0], datetime.date.today(), ())[0]
