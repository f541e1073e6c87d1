"""Renames and merges speakers, and says who teaches."""

from collections.abc import Collection, Mapping

from lessonlens.linking.names import matching_names
from lessonlens.perception.readers.files import tidy
from lessonlens.perception.source import Source
from lessonlens.perception.speakers import known_as, label_key, names_nobody
from lessonlens.perception.turns import join_turns
from lessonlens.schema.errors import InputError
from lessonlens.schema.facts import HIDDEN, Role
from lessonlens.schema.lessons import Lesson

_LONGEST_NAME = 100


def correct_source(source: Source, names: Mapping[str, str], roles: Mapping[str, Role]) -> dict[str, str]:
    """A name that another speaker has merges the two. A role goes by either name. Returns who became whom."""
    people = {person.name: person for person in source.attendance().people}
    labels = {piece.speaker: label_key(piece.speaker) for piece in source.labelled if piece.speaker}
    named = source.keys_by_name()
    taken = set().union(*named.values())
    keys = {label: {key} for label, key in labels.items() if key not in taken} | named
    renamed = _resolved(names, keys)
    for old, new in renamed.items():
        kept = people[new] if new in people and new not in renamed else people.get(old)
        for key in keys[old]:
            source.names[key] = new
            source.roles.pop(key, None)
            if kept and (kept.role != "unknown" or any(person.role == "teacher" for person in people.values())):
                source.roles[key] = kept.role
        if not keys[old]:  # on the roster, and silent
            source.roster = [p.model_copy(update={"name": new}) if p.name == old else p for p in source.roster]
    for seat in source.seats:
        if seated := seat.person and known_as(seat.person, list(people.values())):
            seat.person = renamed.get(seated.name, seated.name)
    now = source.keys_by_name()
    if "teacher" in roles.values():
        # Naming the teacher corrects a guess; a teacher who is labelled as one stays.
        source.roles = {key: role for key, role in source.roles.items() if role != "teacher"}
    for name, role in roles.items():
        source.roles |= dict.fromkeys((keys | now)[_one_of(name, keys | now)] or [label_key(name)], role)
    # A class list may spell the new name its own way.
    heard_as = {key: name for name, own in source.keys_by_name().items() for key in own}
    return {old: next(filter(None, map(heard_as.get, keys[old])), new) for old, new in renamed.items()}


def correct_facts(lesson: Lesson, names: Mapping[str, str], roles: Mapping[str, Role]) -> dict[str, str]:
    """For a lesson that came as facts: its turns and acts stay as they were given."""
    header = lesson.header
    renamed = _resolved(names, [person.name for person in header.people])
    stays = {person.name: person for person in header.people if person.name not in renamed}
    keys, people = {}, []
    for person in header.people:
        old = person.key
        if person.name in renamed:
            person.name = renamed[person.name]
            person = stays.setdefault(person.name, person)
        keys[old] = person.key
        people.append(person)
    header.people = list({person.key: person for person in people}.values())
    for fact in lesson.facts:
        fact.args = [keys.get(arg, arg) for arg in fact.args]
    for name, role in roles.items():
        meant = _one_of(renamed.get(name, name), [person.name for person in header.people])
        for person in header.people:
            person.role = role if person.name == meant else person.role
    return renamed


def link_seats(source: Source, names: Mapping[int, str | None]) -> None:
    """A name that is not in the lesson yet is a student who never spoke."""
    seats, people = {seat.number: seat for seat in source.seats}, [p.name for p in source.attendance().people]
    for number, name in names.items():
        if number not in seats:
            raise InputError(f"there is no seat {number}; the seats are {', '.join(map(str, seats)) or 'none'}")
        if name and len(meant := matching_names(name, people, near=False)) > 1:
            raise InputError(f"{name!r} could be {' or '.join(meant)}")
        label = seats[number].label
        seats[number].person = _resolved({label: name}, [label])[label] if name else None


def reassign_source(source: Source, number: int, name: str) -> None:
    if name in HIDDEN:
        raise InputError("give the turn to the student by name")
    attendance = source.attendance()
    turns = join_turns(source.pieces, attendance.speakers)
    first = sum(len(turn.pieces) for turn in turns[: number - 1])
    # Under a label that already stands for that person, the turn follows any later renaming.
    labels = {speaker.name: piece.speaker for piece, speaker in zip(source.labelled, attendance.speakers, strict=True)}
    source.reassigned |= dict.fromkeys(
        source.anchors[first : first + len(turns[number - 1].pieces)], labels.get(name) or name
    )


def reassign_facts(lesson: Lesson, number: int, name: str) -> None:
    people = {person.name: person.key for person in lesson.header.people}
    key = people[_one_of(name, people)]
    for fact in lesson.facts:
        if fact.turn == number and fact.predicate != "activity":
            fact.args, fact.unnamed = [key, *fact.args[1:]], None


def _resolved(names: Mapping[str, str], known: Collection[str]) -> dict[str, str]:
    known = [name for name in known if name not in HIDDEN]
    for old, new in names.items():
        if not 0 < len(tidy(new)) <= _LONGEST_NAME:
            raise InputError(f"the new name for {old!r} takes 1 to {_LONGEST_NAME} characters")
        if names_nobody(new) or new in HIDDEN:
            raise InputError(f"{new!r} doesn't name one person; use a name, or a label such as “Student 2”")
    spelled = {label_key(name): name for name in known}
    return {_one_of(old, known): _spelled_as(tidy(new), old, spelled) for old, new in names.items()}


def _spelled_as(new: str, old: str, spelled: Mapping[str, str]) -> str:
    """Merging into "zoe" finds Zoë, but Zoe can still be renamed Zoë."""
    return new if label_key(new) == label_key(old) else spelled.get(label_key(new), new)


def _one_of(name: str, known: Collection[str]) -> str:
    found = matching_names(name, known, near=False)
    if len(found) != 1:
        raise InputError(f"{name!r} does not pick out one speaker; the speakers are {', '.join(known) or 'not named'}")
    return found[0]
