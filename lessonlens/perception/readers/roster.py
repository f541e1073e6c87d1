"""A class list: a name on each row, with an optional group and role."""

import re
from pathlib import Path

from lessonlens.perception.readers.columns import Table, tables
from lessonlens.perception.readers.files import Row, read_grids, read_lines, tidy
from lessonlens.perception.speakers import role_of, stated_role
from lessonlens.schema.errors import InputError
from lessonlens.schema.lessons import Person

_HEADINGS = {
    "name": "name|student|studentname|fullname|firstname|pupil|userfullname|givenname"
    "|nombre|nombrecompleto|estudiante|alumno|prenom|vorname|nom|nome|eleve|schuler",
    "surname": "lastname|surname|familyname|apellido|apellidos|nom|nachname",
    "group": "group|team|table|grupo",
    "role": "role|rol",
}
_GRADEBOOK_FILLER = {"points possible", "test student", "total", "totals", "average"}


def _bare_list(path: Path, grids: list[list[Row]]) -> Table:
    """A name on each line, with no heading."""
    in_one_column = path.suffix.lower() in (".txt", ".docx")
    grid: list[Row] = [[line] for line in read_lines(path)] if in_one_column else grids[0]
    rows = [(number, [cell for cell in map(tidy, row) if cell]) for number, row in enumerate(grid, 1)]
    if any(len(cells) > 1 for _, cells in rows):
        raise InputError(f"{path}, row 1: no column of names; head it “Name”")
    names = [(number, re.sub(r"^(\d+[.)]|[-*•]) ", "", cells[0])) for number, cells in rows if cells]
    if strays := [number for number, name in names if re.search(r"[\d:;]", name) or name.count(",") > 1]:
        raise InputError(f"{path}, row {strays[0]}: this is not one name; head the list with a row that says “Name”")
    return Table(["Name"], {"name": 0}, [(number, [name]) for number, name in names])


def read_roster(path: Path) -> list[Person]:
    grids = read_grids(path)
    table = max(tables(grids, _HEADINGS, "name"), key=lambda table: len(table.columns), default=None)
    table = table or _bare_list(path, grids)
    people: dict[str, Person] = {}
    for number, row in table.rows:
        surname, _, given = table.text(row, "name").rpartition(",")
        is_split = table.columns.get("surname", table.columns["name"]) != table.columns["name"]
        name = " ".join(f"{given} {surname or table.text(row, 'surname') * is_split}".split())
        if name in people and "Event name" in table.header:  # a Moodle log has a row for each click
            continue
        if name in people:
            raise InputError(f"{path}, row {number}: {name!r} is listed twice; add an initial to tell them apart")
        if any(map(str.isalpha, name)) and name.lower() not in _GRADEBOOK_FILLER:
            stated = table.text(row, "role") or ("teacher" if role_of(name) == "teacher" else "student")
            people[name] = Person(name=name, role=stated_role(stated), group=table.text(row, "group") or None)
    if not people:
        raise InputError(f"{path}: the roster lists nobody")
    return list(people.values())
