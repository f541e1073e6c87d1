"""Who a transcript's labels stand for, and which of them teaches."""

import re
from collections import Counter
from dataclasses import dataclass

from lessonlens.linking.names import matching_names
from lessonlens.linking.words import fold
from lessonlens.perception.transcript import Piece
from lessonlens.schema.errors import InputError
from lessonlens.schema.facts import Role
from lessonlens.schema.lessons import Person

_TEACHER = re.compile(
    r"t ?\d?(/[rt]\d)?|(teacher|instructor|tutor|maestr[oa]|profe|profesora?|docente)\b.*|.*\(teacher\)"
    r"|(mr|mrs|ms|mx|miss|dr|sr|sra|srta|senora?|senorita|prof|mme)[. ] ?\w.*"
)
_UNNAMED_STUDENTS = re.compile(
    r"s[sn]?\??|(an?|all|another|several|many|some|multiple|unknown|unidentified|unspecified|male|female) stu.*"
    r"|students?|pupils?|child(ren)?|kids|boy|girl|(whole |full )?class( .*)?|all|everyone|others?|chorus|partner"
    r"|estudiantes?|alumn[oa]s?|tod[oa]s|.+( and | y | ?& ?|/).+|.+,.+,.+"
)
_NOBODY = re.compile(r"(unknown|unidentified|female|male)( speaker)?|speaker|someone.*|desconocido|n/a|[\W\d]*")


@dataclass(frozen=True)
class Speaker:
    name: str | None
    role: Role


def role_of(label: str) -> Role:
    return "teacher" if _TEACHER.fullmatch(fold(label)) else "unknown"


def _key(label: str | None) -> str:
    return fold(label or "").strip(" :.,`")


def identify(pieces: list[Piece], teacher: str | None, roster: list[Person]) -> tuple[list[Speaker], list[Person]]:
    """Each piece's speaker, and everyone present. Labels that differ only in case or accents are one person."""
    spellings = Counter(piece.speaker.strip(" :,`") for piece in pieces if piece.speaker)
    speakers: dict[str, Speaker] = {"": Speaker(None, "unknown")}
    people: dict[str, Person] = {}
    for label, _ in spellings.most_common():
        key = _key(label)
        if _NOBODY.fullmatch(key):
            speakers[key] = Speaker(None, "unknown")
        elif _UNNAMED_STUDENTS.fullmatch(key) and not _TEACHER.fullmatch(key):
            speakers[key] = Speaker(None, "student")
        else:
            people.setdefault(key, Person(name=label, role=role_of(label)))
    for piece in pieces:
        if person := people.get(_key(piece.speaker)):
            person.group = person.group or piece.group
            if piece.role:
                person.role = "teacher" if role_of(piece.role) == "teacher" else "student"
    silent = _apply_roster(list(people.values()), roster)
    if teacher:
        _name_teacher(list(people.values()), teacher)
    if any(person.role == "teacher" for person in people.values()):
        for person in people.values():
            person.role = "student" if person.role == "unknown" else person.role
    speakers |= {key: Speaker(person.name, person.role) for key, person in people.items()}
    return [speakers[_key(piece.speaker)] for piece in pieces], [*people.values(), *silent]


def _apply_roster(people: list[Person], roster: list[Person]) -> list[Person]:
    """Gives speakers their roster's roles and groups, and returns those on it who never spoke."""
    unheard = {listed.name: listed for listed in roster}
    for person in people:
        names = matching_names(person.name, [listed.name for listed in roster], near=False) or [
            listed.name for listed in roster if matching_names(listed.name, [person.name], near=False)
        ]
        if len(names) > 1:
            raise InputError(f"the speaker {person.name!r} could be {' or '.join(names)} on the roster")
        if names and person.role != "teacher" and (listed := unheard.pop(names[0], None)):
            person.role, person.group = listed.role, listed.group or person.group
    return [listed for listed in unheard.values() if listed.role == "student"]


def _name_teacher(people: list[Person], teacher: str) -> None:
    names = matching_names(teacher, [person.name for person in people], near=False)
    generic = [person for person in people if fold(person.name) in ("t", "teacher")]
    if len(names) == 1:
        next(person for person in people if person.name == names[0]).role = "teacher"
    elif not names and len(generic) == 1:
        generic[0].name = teacher
    else:
        speakers = ", ".join(person.name for person in people) or "not named"
        raise InputError(f"--teacher {teacher!r} does not pick out one speaker; the speakers are {speakers}")
