"""Corrections to a stored lesson. What was perceived is kept under them, so each can be taken back."""

import datetime
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

from filelock import FileLock
from pydantic import BaseModel

from lessonlens.archive.store import Archive
from lessonlens.perception.corrections import correct_facts, correct_source, reassign_facts, reassign_source
from lessonlens.perception.grounding import perceive
from lessonlens.perception.overrides import Mark, Overrides, mark_on_fact, turn_numbered
from lessonlens.perception.source import Source
from lessonlens.schema.errors import InputError
from lessonlens.schema.facts import Fact, Role
from lessonlens.schema.lessons import Lesson, LessonHeader, Person
from lessonlens.schema.vocabulary import extended


class _Kept(BaseModel):
    overrides: Overrides
    header: LessonHeader
    facts: list[Fact]


@dataclass
class Draft:
    """A lesson as it was perceived, with what it was perceived from and what a teacher has said of it."""

    lesson: Lesson
    source: Source | None
    overrides: Overrides
    fingerprint: str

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

    def save(self, archive: Archive, replace: bool = True) -> Lesson:
        under = _Kept(overrides=self.overrides, header=self.lesson.header, facts=self.lesson.facts)
        kept = under.model_dump_json() if self.overrides != Overrides() else None
        lesson = self.overrides.applied(self.lesson) if kept else self.lesson
        archive.store(lesson, self.fingerprint, replace, self.source.model_dump_json() if self.source else None, kept)
        return lesson

    def join_class(self, archive: Archive) -> None:
        """A student who opted out has done so for every lesson of the class."""
        if class_name := self.lesson.header.class_name:
            self.overrides.opted_out = sorted({*self.overrides.opted_out, *archive.opted_out(class_name)})

    def describe(self, title: str | None, class_name: str | None, date: datetime.date | None) -> None:
        self.lesson.header.title, self.lesson.header.class_name, self.lesson.header.date = title, class_name, date

    def correct_speakers(self, names: Mapping[str, str], roles: Mapping[str, Role]) -> None:
        if self.source:
            renamed = correct_source(self.source, names, roles)
            self._perceive_afresh()
        else:
            renamed = correct_facts(self.lesson, names, roles)
        self.overrides.absent = [renamed.get(name, name) for name in self.overrides.absent]
        self.overrides.opted_out += [renamed[name] for name in self.overrides.opted_out if name in renamed]

    def reassign(self, turn: int, name: str) -> None:
        turn_numbered(self.lesson, turn)
        if self.source:
            reassign_source(self.source, turn, name)
            self._perceive_afresh()
        else:
            reassign_facts(self.lesson, turn, name)

    def add_roster(self, roster: list[Person]) -> None:
        if self.source:
            self.source.roster = roster
            self._perceive_afresh()
        else:
            known = {person.name for person in self.lesson.header.people}
            self.lesson.header.people += [person for person in roster if person.name not in known]
            self.lesson.header.everyone_listed = True

    def set_absent(self, names: Collection[str]) -> None:
        heard = {fact.args[0] for fact in self.lesson.facts if fact.args}
        if spoke := [p.name for p in self.lesson.header.people if p.name in names and p.key in heard]:
            raise InputError(f"{spoke[0]} takes part in this lesson, so can't be absent; change who spoke first")
        self.overrides.absent = sorted(names)

    def set_opted_out(self, names: Collection[str]) -> None:
        """Those of the class who are not in this lesson stay as they are."""
        here = {person.name for person in self.lesson.header.people}
        self.overrides.opted_out = sorted(set(self.overrides.opted_out) - here | set(names))

    def mark_fact(self, fact_id: str, holds: bool) -> None:
        self.overrides.marks.append(mark_on_fact(self.overrides.applied(self.lesson), fact_id, holds))

    def mark_turn(self, turn: int, predicate: str, holds: bool) -> None:
        if predicate not in markable(self.lesson.header):
            raise InputError(f"{predicate!r} can't be marked here; it may be {', '.join(markable(self.lesson.header))}")
        self.overrides.marks.append(Mark.on_turn(turn_numbered(self.lesson, turn), predicate, holds))

    def _perceive_afresh(self) -> None:
        """Who spoke decides a transcript's turns, its acts and whom they are for."""
        assert self.source
        before = self.lesson.header
        self.lesson = perceive(self.source, before.lesson)[0]
        self.describe(before.title, before.class_name, before.date)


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


@contextmanager
def revising(archive: Archive, lesson_id: str) -> Iterator[Draft]:
    # Held from reading to writing, so that two corrections at once don't lose one.
    with FileLock(archive.folder / "correct.lock", mode=0o600):
        draft = Draft.load(archive, lesson_id)
        class_name, before = draft.lesson.header.class_name, set(draft.overrides.opted_out)
        yield draft
        if draft.lesson.header.class_name != class_name:
            draft.join_class(archive)
        archive.entry(lesson_id)  # it may have been deleted meanwhile
        draft.save(archive)
        now, moved = set(draft.overrides.opted_out), draft.lesson.header.class_name != class_name
        if (class_name := draft.lesson.header.class_name) and (now != before or (moved and now)):
            for entry in archive.entries():
                if entry.header.class_name == class_name and entry.header.lesson != lesson_id:
                    other = Draft.load(archive, entry.header.lesson)
                    other.overrides.opted_out = sorted(set(other.overrides.opted_out) - before | now)
                    other.save(archive)
