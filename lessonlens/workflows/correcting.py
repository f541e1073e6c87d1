"""Corrections to a stored lesson. What was perceived is kept under them, so each can be taken back."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Self

from filelock import BaseFileLock, FileLock
from pydantic import BaseModel

from lessonlens.archive.notes import Notes
from lessonlens.archive.store import Archive, Entry
from lessonlens.perception.corrections import correct_facts, correct_source, link_seats, reassign_facts, reassign_source
from lessonlens.perception.grounding import perceive
from lessonlens.perception.overrides import Mark, Overrides, could_be_one_person, mark_on_fact, turn_numbered
from lessonlens.perception.source import Source
from lessonlens.perception.speakers import is_a_stand_in
from lessonlens.schema.errors import InputError
from lessonlens.schema.facts import ERASED, Fact, Role
from lessonlens.schema.lessons import Lesson, LessonHeader, Person
from lessonlens.schema.vocabulary import extended


class _Roster(BaseModel):
    roster: list[Person] = []


class _KeptHeader(BaseModel):
    header: LessonHeader


class _Kept(_KeptHeader):
    overrides: Overrides
    facts: list[Fact]


@dataclass
class Draft:
    """A lesson as it was perceived, with what it was perceived from and what a teacher has said of it."""

    lesson: Lesson
    source: Source | None
    overrides: Overrides
    fingerprint: str
    copies: Mapping[str, IO[bytes]] = field(default_factory=dict)
    """Of recordings that are new to it."""
    origin: str | None = None

    @classmethod
    def load(cls, archive: Archive, lesson_id: str) -> Self:
        entry, source, kept = (
            archive.entry(lesson_id),
            stored_source(archive, lesson_id),
            archive.corrections(lesson_id),
        )
        if kept is None:
            return cls(archive.lesson(lesson_id), source, Overrides(), entry.fingerprint)
        under = _Kept.model_validate_json(kept)
        return cls(Lesson(under.header, under.facts), source, under.overrides, entry.fingerprint)

    def hidden(self, archive: Archive) -> set[str]:
        """The people here who have opted out, in this lesson or in its class; and whoever was erased."""
        listed = {*self.overrides.opted_out, *Notes(archive).opt_outs(self.lesson.header.class_name)}
        people = (person.name for person in self.lesson.header.people)
        return {name for name in people if name == ERASED or any(could_be_one_person(name, other) for other in listed)}

    def save(self, archive: Archive, replace: bool = True, renames: str | None = None) -> Lesson:
        hidden, kept, lesson = self.hidden(archive), None, self.lesson
        if hidden or self.overrides != Overrides():
            kept = _Kept(overrides=self.overrides, header=lesson.header, facts=lesson.facts).model_dump_json()
            lesson = self.overrides.applied(lesson, hidden)
        source = self.source.model_dump_json() if self.source else None
        archive.store(lesson, self.fingerprint, replace, source, kept, self.copies, self.origin, renames)
        # Somebody may have opted out while an import, which takes no lock, was storing this.
        return lesson if hidden == self.hidden(archive) else self.save(archive)

    def correct_speakers(self, archive: Archive, names: Mapping[str, str], roles: Mapping[str, Role]) -> dict[str, str]:
        """Returns who became whom. A new spelling keeps its opt-out; another student's name takes theirs."""
        hidden, before = self.hidden(archive), {person.name for person in self.lesson.header.people}
        if self.source:
            renamed = correct_source(self.source, names, roles)
            self.perceive_afresh()
        else:
            renamed = correct_facts(self.lesson, names, roles)
        self.overrides.absent = [renamed.get(name, name) for name in self.overrides.absent]
        self.overrides.opted_out += [new for old, new in renamed.items() if old in hidden and new not in before]
        return renamed

    def reassign(self, turn: int, name: str) -> None:
        turn_numbered(self.lesson, turn)
        if self.source:
            reassign_source(self.source, turn, name)
            self.perceive_afresh()
        else:
            reassign_facts(self.lesson, turn, name)

    def arrange(self, seats: Mapping[int, str | None], offsets: Mapping[str, float]) -> None:
        """Says who sits where, and when each recording starts."""
        if not (self.source and self.source.recordings):
            raise InputError("no recording was imported for this lesson")
        link_seats(self.source, seats)
        for key, offset in offsets.items():
            self.source.move(key, offset)
        self.perceive_afresh()

    def add_roster(self, roster: list[Person]) -> None:
        if self.source:
            self.source.roster = roster
            self.perceive_afresh()
        else:
            known = {person.name for person in self.lesson.header.people}
            self.lesson.header.people += [person for person in roster if person.name not in known]
            self.lesson.header.everyone_listed = True

    def set_absent(self, names: Collection[str]) -> None:
        heard = {fact.args[0] for fact in self.lesson.facts if fact.args}
        if spoke := [p.name for p in self.lesson.header.people if p.name in names and p.key in heard]:
            raise InputError(f"{spoke[0]} takes part in this lesson, so can't be absent; change who spoke first")
        self.overrides.absent = sorted(names)

    def set_opted_out(self, archive: Archive, name: str, out: bool) -> None:
        """In this lesson and in its class; but "Speaker 2" is somebody else in another lesson."""
        notes, class_name = Notes(archive), self.lesson.header.class_name
        if name not in (person.name for person in self.lesson.header.people):
            raise InputError(f"{name!r} is not in this lesson")

        def changed(listed: Iterable[str]) -> list[str]:
            return sorted({*listed, name} if out else (o for o in listed if not could_be_one_person(name, o)))

        for_the_class = bool(class_name) and not is_a_stand_in(name)
        if not (out and for_the_class):
            self.overrides.opted_out = changed(self.overrides.opted_out)
        if class_name and for_the_class:
            notes.set_opt_outs(class_name, changed(notes.opt_outs(class_name)))

    def move_to_class(self, archive: Archive, class_name: str | None) -> None:
        """Whoever is hidden stays hidden. In a lesson's first class, they are hidden for the whole class."""
        hidden, had_none = self.hidden(archive), self.lesson.header.class_name is None
        if class_name != self.lesson.header.class_name:
            self.lesson.header.class_name, self.overrides.opted_out = class_name, [] if had_none else sorted(hidden)
            for name in hidden if had_none else ():
                self.set_opted_out(archive, name, True)

    def undo(self) -> None:
        self.overrides.marks = []
        if self.source and self.source.reassigned:
            self.source.reassigned = {}
            self.perceive_afresh()

    def mark_fact(self, fact_id: str, holds: bool) -> None:
        self.overrides.marks.append(mark_on_fact(self.overrides.applied(self.lesson), fact_id, holds))

    def mark_turn(self, turn: int, predicate: str, holds: bool) -> None:
        if predicate not in markable(self.lesson.header):
            raise InputError(f"{predicate!r} can't be marked here; it may be {', '.join(markable(self.lesson.header))}")
        self.overrides.marks.append(Mark.on_turn(self.lesson, turn, predicate, holds))

    def perceive_afresh(self) -> None:
        """Who spoke decides a transcript's turns, its acts and whom they are for."""
        assert self.source
        before = self.lesson.header
        self.lesson = perceive(self.source, before.lesson)[0]
        header = self.lesson.header
        header.title, header.class_name, header.date = before.title, before.class_name, before.date


def markable(header: LessonHeader) -> list[str]:
    """Only acts that something looked for: one added by hand would make the rest look absent."""
    vocabulary = extended(header.observed)
    return [name for name in header.observed if name != "turn" and vocabulary[name].family in ("UTTER", "EVENT")]


def stored_source(archive: Archive, lesson_id: str) -> Source | None:
    stored = archive.source(lesson_id)
    return Source.model_validate_json(stored) if stored else None


def stored_overrides(archive: Archive, lesson_id: str) -> Overrides:
    kept = archive.corrections(lesson_id)
    return _Kept.model_validate_json(kept).overrides if kept else Overrides()


def header_with_everyone(archive: Archive, entry: Entry) -> LessonHeader:
    """With those who are absent, have opted out, or are only on its class list."""
    kept, source = archive.corrections(entry.header.lesson), archive.source(entry.header.lesson)
    header = _KeptHeader.model_validate_json(kept).header if kept else entry.header
    named = {person.name for person in header.people}
    roster = _Roster.model_validate_json(source).roster if source else []
    return header.model_copy(update={"people": header.people + [p for p in roster if p.name not in named]})


def correcting(archive: Archive) -> BaseFileLock:
    """Held from reading to writing, so that two corrections at once don't lose one."""
    return FileLock(archive.folder / "correct.lock", mode=0o600)


@contextmanager
def revising(archive: Archive, lesson_id: str) -> Iterator[Draft]:
    with correcting(archive):
        draft = Draft.load(archive, lesson_id)
        try:
            yield draft
            archive.entry(lesson_id)  # it may have been deleted meanwhile
            draft.save(archive)
        finally:
            settle(archive)


def settle(archive: Archive) -> None:
    """Brings lessons into line with their class's opt-outs. The caller holds the `correcting` lock."""
    for lesson in Notes(archive).unsettled():
        Draft.load(archive, lesson).save(archive)
