"""Exports: all that is kept about one student, and lessons under pseudonyms."""

import json
import os
import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from lessonlens.archive.erasure import mentions
from lessonlens.archive.records import Event, Records
from lessonlens.archive.store import Archive
from lessonlens.dsl.syntax import Text
from lessonlens.linking.redaction import STAND_IN, Redactor
from lessonlens.linking.words import fold
from lessonlens.perception.overrides import Overrides
from lessonlens.perception.speakers import is_a_stand_in
from lessonlens.schema.errors import InputError
from lessonlens.schema.facts import A_STUDENT, ERASED, HIDDEN, THE_CLASS, Fact, Provenance
from lessonlens.schema.lessons import Lesson, LessonHeader, Person
from lessonlens.workflows.asking import Asker
from lessonlens.workflows.correcting import Draft, header_with_everyone
from lessonlens.workflows.students import Student, old_labels

_SHARED_FIELDS = {"date", "duration", "observed", "everyone_listed", "misses", "carries"}


def private_file(path: Path, mode: str = "w") -> IO[str]:
    try:
        return open(path, mode, encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def about_student(archive: Archive, asker: Asker, student: Student) -> dict[str, Any]:
    """It may go to their family, so other students' names are taken out, and what may be about one is left out."""
    lessons = [
        found for lesson in student.could_be_in(archive) if (found := _in_lesson(archive, asker, student, lesson))
    ]
    notes = mentions(archive, lambda text, lesson, group: student.redactor(lesson, group, only_if_sure=True)(text))
    teachers = {p.name for header in student.headers.values() for p in header.people if p.role == "teacher"}
    own = student.spellings.union(*student.labels.values())
    others = student.others().union(
        *(names for lesson in student.headers for names in old_labels(archive, lesson).values())
    )
    hide = Redactor(dict.fromkeys(others - own - teachers - {ERASED}, "[classmate]"), own, own)
    exported: dict[str, Any] = hide.throughout({"student": student.name, "lessons": lessons, **notes})
    Records(archive).log(Event("export", decision="one student's data"))
    return exported


def _in_lesson(archive: Archive, asker: Asker, student: Student, lesson: str) -> dict[str, Any] | None:
    draft, person = Draft.load(archive, lesson), student.present.get(lesson)
    redact, hidden = student.redactor(lesson, only_if_sure=True), draft.hidden(archive)
    # Their own opt-out only hides what is still kept.
    whole = Overrides(marks=draft.overrides.marks).applied(draft.lesson, hidden - {person and person.name})
    facts = [fact.model_dump(mode="json", exclude_none=True) for fact in whole.facts]
    own = [fact for fact in facts if person and person.key in fact["args"]]
    said = [fact for fact in facts if not (person and person.key in fact["args"])]
    said = [fact for fact in said if redact.throughout(fact | {"provenance": None}) != fact | {"provenance": None}]
    said = [
        fact for fact in said if fact["predicate"] == "turn" or fact.keys() - Fact.model_fields or "turn" not in fact
    ]
    fields = {
        name: value for name, value in (whole.header.model_extra or {}).items() if redact.throughout(value) != value
    }
    if not (person or said or fields):
        return None
    return whole.header.model_dump(mode="json", include={"lesson", "title", "date", "class_name"}) | {
        "fields": fields,
        "listed_as": person and person.model_dump(exclude_none=True),
        "absent": bool(person and person.name in draft.overrides.absent),
        "opted_out": bool(person and person.name in hidden),
        "facts": own,
        "mentioned_in": said,
        "constructs": list(_constructs(asker, lesson, person)) if person else [],
        "recordings_kept": [r.file for r in whole.header.recorded_with if r.key in archive.copies(lesson)],
    }


def _constructs(asker: Asker, lesson: str, person: Person) -> Iterator[dict[str, Any]]:
    """The judgements about them, as the policy lets a teacher see those."""
    people = asker.reasoner(lesson).lessons.people.filter(key=person.key)
    for label in people["person"]:
        for name, rule in asker.library.rules.items():
            is_a_judgement = rule.of("alert") or rule.is_recommendation
            if is_a_judgement and (found := asker.run(f"{name} | by {Text(label)}", lesson).derived):
                moments = [fact.model_dump(exclude={"lesson", "rule", "person"}) for fact in found if fact.rule == name]
                yield {"rule": name, "meaning": rule.meaning, "moments": moments}


def write_with_pseudonyms(archive: Archive, out: Path, lessons: Sequence[str] = (), keep_words: bool = True) -> int:
    """Fact files that import again. A person has one pseudonym within an export, and another in the next."""
    headers = {entry.header.lesson: header_with_everyone(archive, entry) for entry in archive.entries()}
    chosen = [archive.entry(lesson).header.lesson for lesson in lessons] or list(headers)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: give a new or empty folder")
    out.mkdir(mode=0o700, parents=True, exist_ok=True)
    identities = sorted({_identity(header, person) for header in headers.values() for person in header.people})
    random.SystemRandom().shuffle(identities)
    numbers = {identity: number for number, identity in enumerate(identities, 1)}
    classes = {name: f"Class {n}" for n, name in enumerate(sorted({h.class_name or "" for h in headers.values()}), 1)}
    everyone = dict.fromkeys((p.name for h in headers.values() for p in h.people if p.name != ERASED), STAND_IN)
    strangers = Redactor(everyone)
    for number, lesson_id in enumerate(chosen, 1):
        lesson = archive.lesson(lesson_id)
        header = lesson.header
        called = {
            p.key: f"{p.role.replace('unknown', 'person').title()}{numbers[_identity(headers[lesson_id], p)]}"
            for p in header.people
        }
        labels = old_labels(archive, lesson_id)
        known = Redactor({name: called[p.key] for p in header.people for name in (p.name, *labels.get(p.name, ()))})
        groups = {name: f"Group {n}" for n, name in enumerate(sorted({p.group or "" for p in header.people} - {""}), 1)}
        shared = LessonHeader(
            lesson=f"lesson-{number}",
            people=[Person(name=called[p.key], role=p.role, group=groups.get(p.group or "")) for p in header.people],
            **header.model_dump(include=_SHARED_FIELDS),
        )
        shared.class_name = header.class_name and classes[header.class_name]
        facts = [
            _pseudonymous(fact, index, called, (known, strangers), keep_words)
            for index, fact in enumerate(lesson.facts, 1)
        ]
        with private_file(out / f"{shared.lesson}.facts.jsonl") as file:
            file.writelines(f"{line}\n" for line in Lesson(shared, facts).lines())
    Records(archive).log(Event("export", decision=f"{len(chosen)} lessons, with pseudonyms"))
    return len(chosen)


def _identity(header: LessonHeader, person: Person) -> str:
    has_namesake = sum(fold(other.name) == fold(person.name) for other in header.people) > 1
    lesson = header.lesson if is_a_stand_in(person.name) else None
    return json.dumps([header.class_name, lesson, fold(person.name), person.key if has_namesake else None])


def _pseudonymous(
    fact: Fact, number: int, called: dict[str, str], passes: Sequence[Redactor], keep_words: bool
) -> Fact:
    """Only known fields are copied: a file's name, or a field of a school's own, could hold anything."""
    has_no_words = fact.predicate in ("activity", "gaze_target") or isinstance(fact.value, int | float)
    value = fact.value if keep_words or has_no_words else None
    for redact in passes:
        value = redact.throughout(value)
    nobody = (*HIDDEN, THE_CLASS, A_STUDENT)
    return Fact(
        **fact.model_dump(include={*Fact.model_fields, "word_count"} - {"id", "args", "value", "provenance"}),
        id=f"f{number}",
        args=[called.get(arg) or (arg if arg in nobody else passes[-1](arg)) for arg in fact.args],
        value=value,
        provenance=Provenance(detector=passes[-1](fact.provenance.detector), modality=fact.provenance.modality),
    )
