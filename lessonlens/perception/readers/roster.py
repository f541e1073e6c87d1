"""A class list: a name on each row, with an optional group and role."""

import re
from pathlib import Path

from lessonlens.perception.readers.columns import Table, tables
from lessonlens.perception.readers.files import Row, read_grids, read_lines, tidy
from lessonlens.perception.speakers import role_of, stated_role
from lessonlens.schema.errors import InputError
from lessonlens.schema.lessons import Person

_HEADINGS = {
    "name": "firstname|givenname|first|prenom|vorname|name|studentname|fullname|userfullname|student|names|students"
    "|pupil|nombre|nombrecompleto|estudiante|alumno|nom|nome|eleve|schuler",
    "surname": "lastname|surname|familyname|last|apellido|apellidos|nomdefamille|nom|nachname|name",
    "group": "group|groups|groupname|team|table|grupo|grupos|groupe|groupes|gruppe",
    "role": "role|roles|rol",
}
_FILLER = re.compile(r"points( possible)?|test student|totals?|(class )?average|date|(class )?(list|roster)")
_SUFFIX = re.compile(r", ?((?:Jr|Sr|II|III|IV)\b\.?)")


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


def _full_name(table: Table, row: Row) -> str:
    given, surname = table.text(row, "name"), table.text(row, "surname")
    if table.columns.get("surname", table.columns["name"]) == table.columns["name"]:
        surname, _, given = _SUFFIX.sub(r" \1", given).rpartition(",")
    # Beside a first name, a column headed "Name" may hold the whole name.
    return tidy(surname if given and given in surname.split() else f"{given} {surname}")


def read_roster(path: Path) -> list[Person]:
    grids = read_grids(path)
    table = max(tables(grids, _HEADINGS, "name"), key=lambda table: len(table.columns), default=None)
    table = table or _bare_list(path, grids)
    people: dict[str, Person] = {}
    repeats = any(re.search("event name|join time", heading, re.IGNORECASE) for heading in table.header)
    for number, row in table.rows:
        name = _full_name(table, row)
        if name in people and not repeats:  # a log has a row for each visit
            raise InputError(f"{path}, row {number}: {name!r} is listed twice; add an initial to tell them apart")
        if any(map(str.isalpha, name)) and not _FILLER.fullmatch(name.lower()):
            stated = table.text(row, "role") or ("teacher" if role_of(name) == "teacher" else "student")
            stated = re.sub("enrollment|editing", "", stated, flags=re.IGNORECASE)
            people[name] = Person(name=name, role=stated_role(stated), group=table.text(row, "group") or None)
    if not people:
        raise InputError(f"{path}: the roster lists nobody")
    return list(people.values())
