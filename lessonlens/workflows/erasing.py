"""Erases a student. Their turns stay as nameless, wordless placeholders, so that everyone else's figures hold."""

from dataclasses import dataclass, replace
from itertools import count

from lessonlens.archive.erasure import compact, erase_mentions
from lessonlens.archive.notes import Notes
from lessonlens.archive.records import Event, Records
from lessonlens.archive.store import Archive
from lessonlens.linking.redaction import Redactor
from lessonlens.perception.overrides import Mark, blank, could_be_one_person
from lessonlens.perception.source import Source
from lessonlens.perception.speakers import known_as, label_key
from lessonlens.runtime.progress import progress
from lessonlens.schema.facts import ERASED, Fact
from lessonlens.schema.lessons import Lesson, LessonHeader, Person
from lessonlens.workflows.correcting import Draft, correcting, settle
from lessonlens.workflows.students import Student

_PLACEHOLDER = Person(name=ERASED, role="student")


@dataclass(frozen=True)
class Erased:
    lessons: int
    """In which they were present."""
    mentioned_in: int
    """Other lessons."""
    maybe_also_in: list[str]
    """Lessons with somebody of a like name, who was left alone."""
    left_in: list[str]
    """The school's own rule and policy files that still hold the name."""


def erase(archive: Archive, student: Student) -> Erased:
    """Their own lessons go last, so that an interrupted erasure can be run again."""
    with correcting(archive):
        erase_mentions(archive, student.scrub)
        in_order = sorted(student.could_be_in(archive), key=student.present.__contains__)
        changed = sum(_erase_from(archive, lesson, student) for lesson in progress(in_order, "Erasing"))
        _forget_opt_outs(Notes(archive), student)
        settle(archive)
    Records(archive).log(Event("erase", decision=f"a student, from {changed} lessons"))
    compact(archive)
    left_in = [name for name, text in archive.own_files() if student.scrub(text, None, None) != text]
    return Erased(len(student.present), changed - len(student.present), sorted({*student.maybe_also_in()}), left_in)


def _forget_opt_outs(notes: Notes, student: Student) -> None:
    """Never one that hides somebody else."""
    for class_name, name in notes.all_opt_outs():
        is_theirs = (class_name in student.classes or not student.present) and could_be_one_person(name, student.name)
        if is_theirs and not any(could_be_one_person(name, other) for other in student.others(None, class_name)):
            notes.set_opt_outs(class_name, notes.opt_outs(class_name) - {name})


def _erase_from(archive: Archive, lesson_id: str, student: Student) -> bool:
    draft, person, redact = Draft.load(archive, lesson_id), student.present.get(lesson_id), student.redactor(lesson_id)
    before, source_before = draft.lesson, draft.source and draft.source.model_dump_json()
    draft.lesson = _lesson_without(before, person, redact)
    if draft.source:
        draft.source = _source_without(draft.source, person, redact)
    if draft.lesson == before and source_before == (draft.source and draft.source.model_dump_json()):
        return False
    overrides = draft.overrides
    overrides.marks = [
        moved for mark in overrides.marks if (moved := _moved(mark, before, draft.lesson, person, redact))
    ]
    overrides.absent = [name for name in overrides.absent if redact(name) == name]
    others = student.others(lesson_id)
    overrides.opted_out = [
        n for n in overrides.opted_out if redact(n) == n or any(could_be_one_person(n, o) for o in others)
    ]
    archive.delete_copies(lesson_id)
    header = draft.lesson.header
    if header.lesson == lesson_id:
        draft.save(archive)
    else:
        names = (header.lesson + (f"-{number}" if number > 1 else "") for number in count(1))
        header.lesson = next(name for name in names if not archive.find(name))
        draft.save(archive, replace=False, renames=lesson_id)
    return True


def _lesson_without(lesson: Lesson, person: Person | None, redact: Redactor) -> Lesson:
    header = lesson.header.model_copy(deep=True)
    kept = {other.key for other in header.people if other != person}
    if person:
        header.people = [other for other in header.people if other != person and other.name != ERASED] + [_PLACEHOLDER]
        for seat in header.seating:
            seat.person = ERASED if seat.person == person.name else seat.person
    facts = []
    for fact in lesson.facts:
        args = [ERASED if person and arg == person.key else arg if arg in kept else redact(arg) for arg in fact.args]
        if args[:1] != [ERASED]:
            facts.append(Fact.model_validate(redact.throughout(fact.model_dump()) | {"args": args}))
        elif fact.predicate == "turn":
            place = fact.model_dump(include={"id", "family", "predicate", "turn", "start", "end", "confidence"})
            provenance = {"detector": "erasure", "modality": fact.provenance.modality}
            said = {"value": blank(fact.value), "language": fact.language and "und", "args": args}
            facts.append(Fact.model_validate({**redact.throughout(place), **said, "provenance": provenance}))
    people = [p.model_dump() | redact.throughout(p.model_dump(exclude={"name", "id"})) for p in header.people]
    return Lesson(LessonHeader.model_validate(redact.throughout(header.model_dump()) | {"people": people}), facts)


def _source_without(source: Source, person: Person | None, redact: Redactor) -> Source:
    people = source.attendance().people
    keys = source.keys_by_name().get(person.name, set()) if person else set()
    seats = [seat for seat in source.seats if person and seat.person and known_as(seat.person, people) == person]
    theirs = keys | {label_key(seat.label) for seat in seats}
    for seat in seats:
        seat.person = ERASED
    for findings in source.findings:
        findings.observations = [o for o in findings.observations if theirs.isdisjoint(map(label_key, o.who[:1]))]
    # Each piece takes the name that it now goes by, so that no old label is needed.
    pieces = [
        replace(piece, speaker=ERASED, role="student", group=None, text=blank(piece.text), words=[], language=None)
        if key in keys
        else replace(own, speaker=piece.speaker, role=piece.role)
        if own.speaker and redact(own.speaker) != own.speaker
        else own
        for own, piece, key in zip(source.transcript.pieces, source.pieces, source.keys, strict=True)
    ]
    for before, key, piece in zip(["", *source.keys], source.keys, pieces, strict=False):
        # Or two erased students' turns would join.
        piece.opens_turn |= piece.speaker == ERASED and (key in keys) != (before in keys)
    rows = {piece.row for piece in pieces if piece.speaker == ERASED}
    live = {anchor for anchor, piece in zip(source.anchors, pieces, strict=True) if piece.speaker != ERASED}
    source.reassigned = {anchor: label for anchor, label in source.reassigned.items() if anchor in live}
    source.labels = {row: labels for row, labels in source.labels.items() if row not in rows}
    source.names = {key: name for key, name in source.names.items() if key not in keys and redact(key) == key}
    source.roles = {key: role for key, role in source.roles.items() if key not in keys and redact(key) == key}
    if person and any(listed.name == person.name for listed in source.roster):
        source.roster = [p for p in source.roster if p.name not in (person.name, ERASED)] + [_PLACEHOLDER]
    source.set_transcript(replace(source.transcript, pieces=[replace(p, text=redact(p.text)) for p in pieces]))
    return Source.model_validate(redact.throughout(source.model_dump()))


def _moved(mark: Mark, before: Lesson, after: Lesson, person: Person | None, redact: Redactor) -> Mark | None:
    """A correction is tied to words, which may have changed."""
    turn, sentence = mark.its_turn(before), mark.sentence and redact(mark.sentence)
    actor = next(iter(turn.args), None) if turn else mark.actor
    if (person and actor == person.key) or (turn is None and mark.offset is not None):
        return None
    if turn and turn.turn:
        return Mark.on_turn(after, turn.turn, mark.predicate, mark.holds, sentence)
    return mark.model_copy(update={"sentence": sentence})
