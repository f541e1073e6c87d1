"""Finds one student throughout the archive, for erasure or export. In doubt, another child is left alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from lessonlens.archive.erasure import mentions
from lessonlens.archive.store import Archive
from lessonlens.linking.names import matching_names
from lessonlens.linking.redaction import STAND_IN, Redactor
from lessonlens.linking.words import words
from lessonlens.perception.speakers import is_a_stand_in, label_key
from lessonlens.runtime.progress import progress
from lessonlens.schema.errors import InputError
from lessonlens.schema.facts import ERASED
from lessonlens.schema.lessons import LessonHeader, Person
from lessonlens.workflows.correcting import header_with_everyone, stored_source

Listed = tuple[LessonHeader, Person]


@dataclass
class Student:
    name: str
    present: dict[str, Person]
    """By lesson."""
    headers: dict[str, LessonHeader]
    """Of every lesson, with everyone whom it lists."""
    spellings: set[str]
    labels: dict[str, set[str]] = field(default_factory=dict)
    """What a lesson's file calls them, where a teacher has since given their name."""
    _redactors: dict[object, Redactor] = field(default_factory=dict)

    @cached_property
    def classes(self) -> set[str | None]:
        return {self.headers[lesson].class_name for lesson in self.present}

    def others(self, lesson: str | None = None, class_name: str | None = None) -> set[str]:
        where = [self.headers[lesson]] if lesson in self.headers else self.headers.values()
        where = [header for header in where if class_name in (None, header.class_name)]
        return {p.name for header in where for p in header.people if p is not self.present.get(header.lesson)}

    def redactor(self, lesson: str | None, class_name: str | None = None, only_if_sure: bool = False) -> Redactor:
        """In their own lessons, a first name that somebody shares goes too. In another class, only their whole name."""
        if (key := (lesson, class_name, only_if_sure)) not in self._redactors:
            of_class = self.headers[lesson].class_name if lesson in self.headers else class_name
            is_far = of_class is not None and of_class not in self.classes
            others = self.others(lesson, None if lesson in self.headers else class_name)
            own = {*self.spellings, *self.labels.get(lesson or "", ())}
            if is_a_stand_in(self.name) and lesson not in self.present:
                own -= {self.name}
            shared = others if only_if_sure or lesson not in self.present else ()
            self._redactors[key] = Redactor(dict.fromkeys(own, STAND_IN), others, shared, in_parts=not is_far)
        return self._redactors[key]

    def scrub(self, text: str, lesson: str | None, class_name: str | None) -> str:
        return self.redactor(lesson, class_name)(text)

    def could_be_in(self, archive: Archive) -> list[str]:
        """Their own lessons, and any other whose stored text has the words of their name."""
        return [
            lesson
            for lesson in progress(list(self.headers), "Searching")
            if lesson in self.present or self.redactor(lesson).could_change(archive.all_text(lesson))
        ]

    def maybe_also_in(self) -> list[str]:
        """Lessons with somebody who could be them, and is not taken to be."""
        names = {name for name in self.others() if not is_a_stand_in(name)}
        alike = {name for name in names if _fitting(name, {self.name}) or _fitting(self.name, {name})}
        return [lesson for lesson in self.headers.keys() - self.present.keys() if alike & self.others(lesson)]


def find_student(
    archive: Archive, name: str, class_name: str | None = None, also: Sequence[str] = (), lesson: str | None = None
) -> Student:
    """The name must pick out one person. With `lesson`, it is whoever has it there."""
    headers = {entry.header.lesson: header_with_everyone(archive, entry) for entry in archive.entries()}
    people = [(header, person) for header in headers.values() for person in header.people if person.name != ERASED]
    if lesson is not None:
        archive.entry(lesson)
    elif class_name is not None and all(header.class_name != class_name for header in headers.values()):
        raise InputError(f"there is no class called {class_name!r}")
    found = _meant(
        name, [(h, p) for h, p in people if lesson in (None, h.lesson) and class_name in (None, h.class_name)]
    )
    nicknames = set(filter(words, also))
    if not found:
        # Their lessons may have been deleted, or have expired.
        gone = Student(name, {}, headers, {name, *nicknames})
        if words(name) and not (lesson or class_name) and any(mentions(archive, gone.scrub).values()):
            return gone
        near = matching_names(name, {person.name for _, person in people})
        raise InputError(f"no student is called {name!r}" + f"; did you mean {' or '.join(near)}?" * bool(near))
    _require_one(name, found)
    present = {header.lesson: person for header, person in [*_same_person(found, people), *found]}
    spellings = {text for p in present.values() for text in (p.name, p.id) if text and not text.isdigit()}
    student = Student(max((p.name for p in present.values()), key=len), present, headers, spellings | nicknames)
    student.labels = {lesson_id: old_labels(archive, lesson_id).get(p.name, set()) for lesson_id, p in present.items()}
    return student


def old_labels(archive: Archive, lesson: str) -> dict[str, set[str]]:
    """For each person, the other names that the lesson's file gave them."""
    if (source := stored_source(archive, lesson)) is None or not source.names:
        return {}
    labels = {
        piece.speaker
        for piece in source.transcript.pieces
        if piece.speaker and label_key(piece.speaker) in source.names
    }
    names = {label for label in labels if not is_a_stand_in(label) and len(label.split()) < 3 and "'" not in label}
    return {
        name: {label for label in names if label_key(label) in keys} for name, keys in source.keys_by_name().items()
    }


def _same_person(found: list[Listed], people: list[Listed]) -> list[Listed]:
    """In their class, "Ana" is the Ana Lopez of another lesson, unless she could be a second Ana."""
    classes, ids = {header.class_name for header, _ in found}, {person.id for _, person in found} - {None}
    students = [
        (header, person) for header, person in people if person.role != "teacher" and not is_a_stand_in(person.name)
    ]
    classmates = [(header, person) for header, person in students if header.class_name in classes]
    full = {_spelled(person.name): person.name for _, person in classmates if len(words(person.name)) > 1}

    def in_full(header: LessonHeader, person: Person) -> tuple[str, ...]:
        beside = {_spelled(other.name) for other in header.people if other is not person}
        fits = {_spelled(name) for name in _fitting(person.name, {*full.values()})} - beside
        return fits.pop() if len(fits) == 1 and _spelled(person.name) not in full else _spelled(person.name)

    own = {in_full(header, person) for header, person in found}
    has_namesake = any(sum(_spelled(p.name) in own for p in header.people) > 1 for header, _ in classmates)
    # A lesson with no class could be anyone's, so there only the whole name will do.
    elsewhere = [(h, p) for h, p in students if h.class_name is None and _spelled(p.name) in own & full.keys()]
    return [
        (header, person)
        for header, person in [*elsewhere, *classmates]
        if in_full(header, person) in own
        and (person.id in ids if has_namesake else not (ids and person.id) or person.id in ids)
    ]


def _spelled(name: str) -> tuple[str, ...]:
    return tuple(words(name))


def _fitting(short: str, names: set[str]) -> set[str]:
    return {name for name in names if matching_names(short, [name], near=False)}


def _meant(name: str, people: list[Listed]) -> list[Listed]:
    if by_id := [(header, person) for header, person in people if person.id == name]:
        return by_id
    spellings = set(map(_spelled, matching_names(name.strip(), {person.name for _, person in people}, near=False)))
    found = [(header, person) for header, person in people if _spelled(person.name) in spellings]
    # In a lesson that has both Jose and José, only the one that was typed.
    exact = {header.lesson for header, person in found if person.name == name}
    return [(header, person) for header, person in found if person.name == name or header.lesson not in exact]


def _require_one(name: str, found: list[Listed]) -> None:
    if len(names := {_spelled(person.name): person.name for _, person in found}) > 1:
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
