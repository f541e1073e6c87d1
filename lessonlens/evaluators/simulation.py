"""Simulated lessons, as facts. A question's gold answer on them comes from running its gold program."""

import datetime
import random
from dataclasses import dataclass
from typing import Any

from lessonlens.schema.facts import Fact, Provenance
from lessonlens.schema.lessons import Lesson, LessonHeader, Person
from lessonlens.schema.vocabulary import QUESTIONS, VOCABULARY

_DURATION = 2700
_ACTIVITY_STARTS = (0, 330, 880, 1700, 2380)
_TEACHER_TURNS = (
    ("What do you notice about {}?", ("open_question",)),
    ("Why would that be true of {}?", ("open_question", "press_for_reasoning")),
    ("What exactly do we call {}?", ("closed_question", "press_for_accuracy")),
    ("Have we met {} before?", ("closed_question",)),
    ("That is careful thinking about {}.", ("praise",)),
    ("So your idea is that it comes down to {}.", ("revoicing",)),
    ("Take a minute to write about {}.", ()),
)
_STUDENT_TURNS = (
    ("It's {}.", ("claim",)),
    ("My answer is that it all comes from {}.", ("claim",)),
    ("It must be, because nothing else happened to {} in between.", ("explanation",)),
    ("I can't work out {}.", ("help_request",)),
    ("I agree with them about {}.", ("peer_reference",)),
    ("Um, no, I mixed up {}.", ("failed_attempt",)),
    ("Do we need {}?", ("closed_question",)),
    ("What would happen without {}?", ("open_question",)),
)
_OBSERVED = sorted(
    {"turn", "activity", "hand_raise", *(act for _, acts in _TEACHER_TURNS + _STUDENT_TURNS for act in acts)}
)


@dataclass(frozen=True)
class Cast:
    teacher: str
    groups: dict[str, list[str]]
    activities: list[str]
    topics: list[str]


def simulated_lesson(cast: Cast, number: int, duration: int = _DURATION) -> Lesson:
    chance = random.Random(number)
    students = [
        Person(name=name, role="student", group=group) for group, names in cast.groups.items() for name in names
    ]
    names = [student.name for student in students]
    keenness = [chance.choice([0, 0.5, 1, 2, 4, 7]) for _ in names[1:]] + [1]
    bilingual = chance.sample(names, min(4, len(names)))
    rows: list[dict[str, Any]] = [
        {"predicate": "activity", "value": name, "start": start, "end": end}
        for name, start, end in zip(cast.activities, _ACTIVITY_STARTS, (*_ACTIVITY_STARTS[1:], duration), strict=True)
    ]
    clock, speaker, turn, introduced = 1.0, "", 0, 0
    while clock < duration - 25:
        turn += 1
        previous, teaching = speaker, speaker != cast.teacher and chance.random() < 0.6
        speaker = cast.teacher if teaching else chance.choices(names, keenness)[0]
        if speaker == previous:
            speaker, teaching = cast.teacher, True
        text, acts = chance.choice(_TEACHER_TURNS if teaching else _STUDENT_TURNS)
        topic = chance.choice([*cast.topics[:introduced], "last one", "next bit"])
        if teaching and introduced < len(cast.topics) and clock > 200 + 420 * introduced:
            topic, introduced = cast.topics[introduced], introduced + 1
        end = round(clock + chance.uniform(1, 16 if teaching else 11), 1)
        spoken = {"args": [speaker], "turn": turn, "start": clock, "end": end}
        language = "es" if speaker in bilingual and chance.random() < 0.3 else "en"
        rows.append({"predicate": "turn", "value": text.format(f"the {topic}"), "language": language, **spoken})
        rows += [{"predicate": act, **spoken} for act in acts]
        if chance.random() < 0.12:
            rows.append(
                {"predicate": "hand_raise", "args": [chance.choice(names)], "start": end + 0.05, "end": end + 3}
            )
        clock = round(end + chance.uniform(0.2, 7 if set(acts) & set(QUESTIONS) else 2), 1)
    source = Provenance(detector="simulation", modality="metadata")
    facts = [
        Fact(id=f"f{index}", family=VOCABULARY[row["predicate"]].family, confidence=1.0, provenance=source, **row)
        for index, row in enumerate(rows, 1)
    ]
    header = LessonHeader(
        lesson=f"simulated-{number}",
        date=datetime.date(2025, 9, 1) + datetime.timedelta(days=number),
        duration=duration,
        people=[Person(name=cast.teacher, role="teacher"), *students],
        observed=_OBSERVED,
    )
    return Lesson(header, facts)
