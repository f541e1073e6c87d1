"""Finds one student throughout the archive, for erasure or export."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from lessonlens.archive.store import Archive
from lessonlens.linking.names import matching_names
from lessonlens.linking.redaction import Redactor
from lessonlens.linking.words import words
from lessonlens.perception.speakers import is_a_stand_in
from lessonlens.schema.errors import InputError
from lessonlens.schema.lessons import LessonHeader, Person
from lessonlens.workflows.correcting import perceived_header

STAND_IN = "[name]"


@dataclass
class Student:
    name: str
    present: dict[str, Person]
    """By lesson."""
    headers: dict[str, LessonHeader]
    """Of every lesson in which a mention of the name could be of them."""
    spellings: set[str]
    class_name: str | None
    _redactors: dict[tuple[str | None, str | None], Redactor] = field(default_factory=dict)

    def redactor(self, lesson: str | None, class_name: str | None = None) -> Redactor:
        """Where they are present, a first name that somebody shares goes too, since it could be theirs."""
        if (lesson, class_name) not in self._redactors:
            where = [self.headers[lesson]] if lesson in self.headers else list(self.headers.values())
            others = {p.name for h in where for p in h.people if p is not self.present.get(h.lesson)}
            is_absent = lesson in self.headers and lesson not in self.present
            stand_ins = dict.fromkeys(self.spellings, STAND_IN)
            spared = others if lesson in self.headers else others - self.spellings
            self._redactors[lesson, class_name] = Redactor(stand_ins, spared, others if is_absent else ())
        return self._redactors[lesson, class_name]

    def scrub(self, text: str, lesson: str | None, class_name: str | None) -> str:
        elsewhere = self.class_name and (
            class_name not in (None, self.class_name) or lesson not in (None, *self.headers)
        )
        return text if elsewhere else self.redactor(lesson)(text)


def find_student(
    archive: Archive, name: str, class_name: str | None = None, also: Sequence[str] = (), lesson: str | None = None
) -> Student:
    """The name must pick out one person. With `lesson`, it is whoever has it there."""
    headers = [perceived_header(archive, entry) for entry in archive.entries()]
    if lesson is not None:
        class_name = archive.entry(lesson).header.class_name
        headers = [header for header in headers if header.lesson == lesson or not is_a_stand_in(name)]
    elif class_name is not None and all(header.class_name != class_name for header in headers):
        raise InputError(f"there is no class called {class_name!r}")
    if class_name is not None:
        headers = [header for header in headers if header.class_name in (class_name, None)]
    people = [(header, person) for header in headers for person in header.people]
    found = _meant(name, people)
    _require_one(name, found, people)
    # "Ana" in one lesson is the Ana Lopez of another, unless there is a second Ana.
    full = {person.name for _, person in people if len(words(person.name)) > 1}
    own = {person.name for _, person in found}
    linked = {
        short for _, p in people if (short := p.name) not in full and (fits := _fitting(short, full)) and fits <= own
    }
    linked |= {one for short in own - full if len(fits := _fitting(short, full)) == 1 for one in fits}
    classes = {header.class_name for header, _ in found} | {None}
    taken = {header.lesson for header, _ in found}
    found += [
        (h, p)
        for h, p in people
        if p.name in linked and p.role != "teacher" and h.class_name in classes and h.lesson not in taken
    ]
    spellings = {text for _, person in found for text in (person.name, person.id) if text and not text.isdigit()}
    present = {header.lesson: person for header, person in found}
    by_id = {header.lesson: header for header in headers}
    return Student(found[0][1].name, present, by_id, {*spellings, *filter(words, also)}, class_name)


def _fitting(short: str, names: set[str]) -> set[str]:
    return set() if is_a_stand_in(short) else {name for name in names if matching_names(short, [name], near=False)}


def _meant(name: str, people: list[tuple[LessonHeader, Person]]) -> list[tuple[LessonHeader, Person]]:
    if by_id := [(header, person) for header, person in people if person.id == name]:
        return by_id
    known = {person.name for _, person in people}
    spellings = {tuple(words(other)) for other in matching_names(name.strip(), known, near=False)}
    found = [(header, person) for header, person in people if tuple(words(person.name)) in spellings]
    # In a lesson that has both Jose and José, only the one that was typed.
    exact = {header.lesson for header, person in found if person.name == name}
    return [(header, person) for header, person in found if person.name == name or header.lesson not in exact]


def _require_one(
    name: str, found: list[tuple[LessonHeader, Person]], people: list[tuple[LessonHeader, Person]]
) -> None:
    if not found:
        near = matching_names(name, {person.name for _, person in people})
        raise InputError(f"no student is called {name!r}" + f"; did you mean {' or '.join(near)}?" * bool(near))
    if len(names := {tuple(words(person.name)): person.name for _, person in found}) > 1:
        raise InputError(f"{name!r} could be {' or '.join(sorted(names.values()))}; give the name in full")
    if any(person.role == "teacher" for _, person in found):
        raise InputError(f"{name!r} is a teacher, and not a student")
    if len(classes := sorted({header.class_name for header, _ in found if header.class_name})) > 1:
        raise InputError(f"there is a {name!r} in {' and in '.join(classes)}; choose one with --class")
    lessons = [header.lesson for header, _ in found]
    if len(lessons) > len(set(lessons)) or len({person.id for _, person in found} - {None}) > 1:
        keys = sorted({person.key for _, person in found})
        raise InputError(f"more than one student is called {name!r}; give one of {', '.join(keys)}")
    if is_a_stand_in(name) and len(lessons) > 1:
        raise InputError(f"{name!r} is somebody else in each lesson; choose one with --lesson")
