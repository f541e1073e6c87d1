"""Who a transcript's labels stand for, and which of them teaches."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from lessonlens.linking.names import matching_names
from lessonlens.linking.words import fold, words
from lessonlens.perception.transcript import Piece
from lessonlens.schema.errors import InputError
from lessonlens.schema.facts import ERASED, Role
from lessonlens.schema.lessons import Person

_TEACHER = re.compile(
    r"t ?\d?(/[rt]\d)?|(teacher|instructor|tutor|maestr[oa]|profe|profesora?|docente)\b.*|miss|sir|.*\(teacher\)"
    r"|(mr|mrs|ms|mx|miss|dr|sr|sra|srta|senora?|senorita|prof|mme)[. ] ?\w.*"
)
_UNNAMED_STUDENTS = re.compile(
    r"s[sn]?\??|(an?|all|another|several|many|some|multiple|unknown|unidentified|unspecified|male|female) stu.*"
    r"|students?|pupils?|child(ren)?|kids|boy|girl|(whole |full )?class( .*)?|all|everyone|others?|chorus|partner"
    r"|estudiantes?|alumn[oa]s?|tod[oa]s|nin[oa]s?|vari[oa]s|clase|.+( and | ?& ?|/).+|\w+ y \w+|.+,.+,.+|.*\w ?\?"
)
_OTHER_ADULT = re.compile(r"r\d|.*\b(observer|researcher|visitor|principal|assistant|aide|coach|video|camera)\b.*")
_ASIDE = re.compile(r"\s*[(\[](?!teacher)(?:[a-z]|To )[^()\[\]]*[)\]]$")
_PRONOUNS = re.compile(r"[ ,|-]*[(\[]?\b(?:she|he|they|ella|él)/\w+(?:/\w+)?[)\]]?", re.IGNORECASE)
_DETAILS = re.compile(r" ?\(.*\)|, ?(jr|sr|ii|iii)\b")
_NOBODY = re.compile(r"(unknown|unidentified|female|male)( speaker)?|speaker|someone.*|desconocido|n/a|[\W\d]*")


@dataclass(frozen=True)
class Speaker:
    name: str | None
    role: Role


@dataclass(frozen=True)
class Attendance:
    speakers: list[Speaker]
    """One for each piece."""
    people: list[Person]
    off_the_roster: list[str]
    """Speakers who may be, under another name, someone whom the roster would otherwise call silent."""


def is_a_stand_in(name: str) -> bool:
    """A label that tells one voice from another, but only within its lesson."""
    return bool(re.fullmatch(r"t|teacher|s\d+|(speaker|spk|hablante|participant|student)[ _]?\w{1,3}", fold(name)))


def names_nobody(label: str) -> bool:
    return identify([Piece(label, "", None, None, "")], []).speakers[0].name is None


def known_as(name: str, people: list[Person]) -> Person | None:
    found = matching_names(name, [person.name for person in people], near=False)
    return next((person for person in people if [person.name] == found), None)


def role_of(label: str) -> Role:
    is_helping = "(" in label and _OTHER_ADULT.fullmatch(fold(label))
    return "teacher" if _TEACHER.fullmatch(fold(label)) and not is_helping else "unknown"


def stated_role(text: str) -> Role:
    """From a Role column."""
    if re.search(r"\b(s|students?|pupil|child|learner|estudiante|alumn[oa])\b(?! teacher)", fold(text)):
        return "student"
    is_teacher = any(role_of(word) == "teacher" for word in words(text)) and not _OTHER_ADULT.fullmatch(fold(text))
    return "teacher" if is_teacher else "unknown"


def _spelling(label: str | None) -> str:
    """Without a stray colon, pronouns or a stage direction. A bare number is a speaker's."""
    if label == ERASED:
        return label
    label = _PRONOUNS.sub("", label or "")
    label = (label if _OTHER_ADULT.fullmatch(fold(label)) else _ASIDE.sub("", label)).strip(" :,`")
    return f"Speaker {label}" if re.fullmatch(r"\d[\d*]*", label) else label


@lru_cache(maxsize=4096)
def label_key(label: str | None) -> str:
    return fold(_spelling(label)).strip(".")


def identify(pieces: list[Piece], roster: list[Person]) -> Attendance:
    """Labels that differ only in case or accents are one person."""
    speakers: dict[str, Speaker] = {}
    people: dict[str, Person] = {}
    for label, _ in Counter(_spelling(piece.speaker) for piece in pieces).most_common():
        key = label_key(label)
        if label == ERASED:
            people[key] = Person(name=label, role="student")
        elif _NOBODY.fullmatch(key):
            speakers[key] = Speaker(None, "unknown")
        elif _UNNAMED_STUDENTS.fullmatch(_DETAILS.sub("", key)) and not _TEACHER.fullmatch(key):
            speakers[key] = Speaker(None, "student")
        else:
            people.setdefault(key, Person(name=label, role=role_of(label)))
    settled = {key for key in people if _OTHER_ADULT.fullmatch(key)}
    for piece in pieces:
        if person := people.get(key := label_key(piece.speaker)):
            person.group = person.group or piece.group
            if piece.role:
                person.role = stated_role(piece.role)
                settled.add(key)
    listed = _apply_roster(people, roster, {key for key in settled if people[key].role == "unknown"})
    if any(person.role == "teacher" for person in people.values()):
        for key, person in people.items():
            person.role = "student" if person.role == "unknown" and key not in settled | listed else person.role
    speakers |= {key: Speaker(person.name, person.role) for key, person in people.items()}
    heard = {person.name: person for person in people.values()}
    silent = [person for person in roster if person.name not in heard and person.role == "student"]
    strangers = [
        person.name for key, person in people.items() if silent and key not in listed and person.role == "student"
    ]
    present = [*heard.values(), *([] if strangers else silent)]
    return Attendance([speakers[label_key(piece.speaker)] for piece in pieces], present, strangers)


def _apply_roster(people: dict[str, Person], roster: list[Person], other_adults: set[str]) -> set[str]:
    """Gives speakers their roster's names, so that they are one person from lesson to lesson."""
    by_name = {person.name: person for person in roster}
    listed = set()
    for key, person in people.items():
        if person.role == "teacher" or key in other_adults:
            continue
        names = matching_names(person.name, by_name, near=False) or [
            name for name in by_name if matching_names(name, [person.name], near=False)
        ]
        if len(names) > 1:
            raise InputError(f"the speaker {person.name!r} could be {' or '.join(names)} on the roster")
        if names:
            entry = by_name[names[0]]
            people[key] = entry.model_copy(update={"group": entry.group or person.group})
            listed.add(key)
    return listed
