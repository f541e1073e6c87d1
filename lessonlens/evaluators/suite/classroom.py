"""Simulated lessons with speech and video. What is true of each student is planted, and not derived by the rules."""

import random
from typing import Any

from lessonlens.schema.facts import Fact, Provenance
from lessonlens.schema.lessons import Lesson, LessonHeader, Person
from lessonlens.schema.vocabulary import VOCABULARY

RATING = "collaboration_rating"
CODED = ("confusion_candidate", "early_warning", "speaking_opportunity", RATING)
SAID = {
    "open_question": ("Why do you think that happens?", "¿Por qué creen que pasa eso?"),
    "closed_question": ("Which of these is larger?", "¿Cuál de estos es mayor?"),
    "praise": ("That is careful thinking.", "Eso está muy bien pensado."),
    "press_for_accuracy": ("Read me the first line.", "Léeme la primera línea."),
    "claim": ("It is the second one.", "Es el segundo de los dos."),
    "explanation": ("It is larger because the parts are bigger.", "Es mayor porque las partes son más grandes."),
    "failed_attempt": ("Maybe it is the first one.", "Tal vez es el primero."),
    "help_request": ("I do not know what to do here.", "No sé qué hacer aquí."),
}
SEEN = ("hand_raise", "gaze_target")
_TEACHER = "Ms. Okafor"
_STUDENTS = "Amara Bilal Carmen Dmitri Esther Farid Gabriela Hugo Imani Joaquín Keiko Liam"
_BILINGUAL = ("Carmen", "Gabriela", "Joaquín")
_SHOWS = 0.8
"""How often a student in difficulty also does something that a camera can see."""


class _Room:
    def __init__(self, number: int) -> None:
        self.chance, self.rows, self.now, self.turn = random.Random(number), list[dict[str, Any]](), 0.0, 0
        self.students = _STUDENTS.split()
        self.quiet = self.chance.sample([name for name in self.students if name not in _BILINGUAL], 2)
        self.talkers = [name for name in self.students if name not in self.quiet]
        self.is_bilingual, self.leaves_pauses = number % 2 == 0, number % 3 != 0

    def say(self, who: str, act: str, then: float = 0.8, in_spanish: bool | None = None) -> None:
        if in_spanish is None:
            in_spanish = self.is_bilingual and who in _BILINGUAL and self.chance.random() < 0.5
        self.turn, end = self.turn + 1, round(self.now + self.chance.uniform(2, 7), 1)
        spoken = {"args": [who], "turn": self.turn, "start": self.now, "end": end}
        self.rows.append(
            {"predicate": "turn", "value": SAID[act][in_spanish], "language": "es" if in_spanish else "en", **spoken}
        )
        self.rows.append({"predicate": act, **spoken})
        if who != _TEACHER:
            self.note("speaking_opportunity", who, self.now)
        self.now = round(end + then, 1)

    def note(self, predicate: str, who: str | None, start: float, end: float | None = None, value: Any = None) -> None:
        when = {"start": start, "end": start + 3 if end is None else end}
        self.rows.append({"predicate": predicate, "args": [who] if who else [], "value": value, **when})

    def shows(self, who: str) -> None:
        if self.chance.random() < _SHOWS:
            self.note("hand_raise", who, self.now - 3)

    def recitation(self, who: str, right: bool) -> None:
        is_open = self.leaves_pauses and self.chance.random() < 0.2
        self.say(_TEACHER, "open_question" if is_open else "closed_question", 4 if is_open else 0.8)
        for name in self.students if is_open else ():
            self.note("speaking_opportunity", name, self.now - 4)
        self.say(who, self.chance.choice(["claim", "explanation"]) if right else "failed_attempt")
        if right and self.chance.random() < 0.4:
            self.say(_TEACHER, "praise")

    def confusion(self, who: str) -> None:
        """In Spanish, it is as often only the language."""
        in_spanish = self.is_bilingual and who in _BILINGUAL
        self.say(_TEACHER, "closed_question")
        self.say(who, "failed_attempt", in_spanish=in_spanish)
        self.say(_TEACHER, "closed_question")
        if not in_spanish or self.chance.random() < 0.5:
            self.note("confusion_candidate", who, self.now)
        self.say(who, "help_request", in_spanish=in_spanish)
        self.shows(who)

    def whole_class(self, until: float) -> None:
        """One student struggles for a spell, and then gets it."""
        struggler, confused, *others = self.chance.sample(self.talkers, len(self.talkers))
        since, signs = self.now + self.chance.uniform(0, 120), self.chance.choice([0, 2, 4, 4])
        due, confused_at = (
            [since + 70 * n for n in range(signs)],
            self.now + self.chance.uniform(0, 1.5 * (until - self.now)),
        )
        while self.now < until:
            if due and self.now >= due[0]:
                self.shows(struggler)
                self.recitation(struggler, right=False)
                if len(due := due[1:]) == 0 and signs > 2:
                    self.now += 30
                    self.note("early_warning", struggler, round(since, 1), self.now)
                    self.recitation(struggler, right=True)
            elif self.now >= confused_at:
                self.confusion(confused)
                confused_at = until
            elif self.chance.random() < 0.06:
                self.say(self.chance.choice(others), "help_request")
                self.say(_TEACHER, "press_for_accuracy")
            else:
                self.recitation(self.chance.choice(others), right=self.chance.random() < 0.9)
            self.now = round(self.now + self.chance.uniform(0, 25), 1)

    def group_work(self) -> None:
        for number in range(3):
            members, evenness = [n for n in self.students[4 * number :][:4] if n in self.talkers], self.chance.random()
            weights, last = [evenness**rank + 0.02 for rank in range(len(members))], None
            self.note(
                RATING,
                None,
                self.now,
                value={"group": f"Group {number + 1}", "rating": round(evenness * len(members), 2)},
            )
            for _ in range(16):
                if (who := self.chance.choices(members, weights)[0]) == last:
                    self.say(_TEACHER, "closed_question")
                self.say(last := who, self.chance.choice(["claim", "explanation"]))


def classroom(number: int) -> Lesson:
    room = _Room(number)
    for name, part in (("worked example", 420), ("group work", 0), ("discussion", 420)):
        start = room.now = room.now + 5
        room.whole_class(start + part) if part else room.group_work()
        room.note("activity", None, start, room.now, name)

    def fact(index: int, row: dict[str, Any]) -> Fact:
        family = VOCABULARY[row["predicate"]].family if row["predicate"] in VOCABULARY else "CONTEXT"
        modality = "audio" if "turn" in row else "video" if row["predicate"] in SEEN else "human"
        source = Provenance.model_validate({"detector": "simulation", "modality": modality})
        return Fact(id=f"f{index}", family=family, confidence=1.0, provenance=source, **row)

    students = [Person(name=name, role="student", group=f"Group {n // 4 + 1}") for n, name in enumerate(room.students)]
    header = LessonHeader(
        lesson=f"simulated-{number}",
        duration=room.now,
        people=[Person(name=_TEACHER, role="teacher"), *students],
        observed=["turn", "activity", *SAID, *SEEN, *CODED],
    )
    return Lesson(header, [fact(index, row) for index, row in enumerate(room.rows, 1)])
