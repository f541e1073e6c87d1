"""A class list: a name on each row, with an optional group and role."""

from pathlib import Path

from lessonlens.perception.readers.columns import tables
from lessonlens.perception.readers.files import read_grids
from lessonlens.perception.speakers import role_of, stated_role
from lessonlens.schema.errors import InputError
from lessonlens.schema.lessons import Person

_HEADINGS = {
    "name": "name|student|studentname|fullname|firstname|pupil|nombre|estudiante|alumno",
    "surname": "lastname|surname|apellido|apellidos",
    "group": "group|team|table|grupo",
    "role": "role|rol",
}
_GRADEBOOK_FILLER = {"points possible", "test student", "total", "totals", "average"}


def read_roster(path: Path) -> list[Person]:
    table = max(tables(read_grids(path), _HEADINGS, "name"), key=lambda table: len(table.columns), default=None)
    if table is None:
        raise InputError(f"{path}, row 1: no column of names; head it “Name”")
    people: dict[str, Person] = {}
    for number, row in table.rows:
        surname, _, given = table.text(row, "name").rpartition(",")
        name = " ".join(f"{given} {surname or table.text(row, 'surname')}".split())
        if name in people:
            raise InputError(f"{path}, row {number}: {name!r} is listed twice; add an initial to tell them apart")
        if any(map(str.isalpha, name)) and name.lower() not in _GRADEBOOK_FILLER:
            stated = table.text(row, "role") or ("teacher" if role_of(name) == "teacher" else "student")
            people[name] = Person(name=name, role=stated_role(stated), group=table.text(row, "group") or None)
    if not people:
        raise InputError(f"{path}: the roster lists nobody")
    return list(people.values())
