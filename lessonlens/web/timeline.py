"""A lesson laid out for its page: the transcript, and where each turn falls along the lesson."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import accumulate

from lessonlens.schema.facts import COUNTS_FROM, OPTED_OUT, Fact
from lessonlens.schema.lessons import Lesson
from lessonlens.schema.vocabulary import SOUNDS

MOMENTS = ("help_request", "explanation", "praise", "failed_attempt", "hand_raise")
_SIGHTS = ("hand_raise", "board_text")
_SHOWN_FROM, _SURE = 0.3, 0.8
_THINNEST = 0.25
_WORDS_A_SECOND = 2.5
_UNNAMED = {"student": "A student", "teacher": "Teacher"}


@dataclass
class Line:
    turn: Fact
    speaker: str
    role: str
    left: float = 0
    width: float = 0
    """Both in percent of the lesson."""
    acts: dict[str, Fact] = field(default_factory=dict)
    """The surest fact of each predicate."""
    opens: list[tuple[str, str]] = field(default_factory=list)
    """The name and the id of each activity that starts here."""


@dataclass(frozen=True)
class Timeline:
    lines: list[Line]
    lanes: list[tuple[str, list[Line]]]
    activities: list[tuple[str, float, float]]
    moments: dict[str, list[Line]]
    seconds: float | None
    """None where the turns are laid out by their words, for want of times."""
    sights: list[Fact]
    """Raised hands and text on the board."""


def timeline(lesson: Lesson) -> Timeline:
    people = {person.key: person for person in lesson.header.people}
    lines = {}
    for turn in sorted((fact for fact in lesson.facts if fact.predicate == "turn"), key=lambda fact: fact.turn or 0):
        person = people.get(turn.args[0]) if turn.args else None
        role = person.role if person else turn.unnamed or "unknown"
        unnamed = OPTED_OUT if OPTED_OUT in turn.args else _UNNAMED.get(role, "Unnamed")
        lines[turn.turn] = Line(turn, person.name if person else unnamed, role)
    ordered = list(lines.values())
    seconds = _place(ordered)
    for fact in sorted(lesson.facts, key=lambda fact: fact.confidence):
        if (
            fact.predicate not in ("turn", "activity", *SOUNDS)
            and fact.turn in lines
            and fact.confidence >= _SHOWN_FROM
        ):
            lines[fact.turn].acts[fact.predicate] = fact
    spans = []
    for fact in (fact for fact in lesson.facts if fact.predicate == "activity" and fact.confidence >= COUNTS_FROM):
        inside = [line for line in ordered if _is_during(line.turn, fact)]
        if inside:
            name = f"{fact.value}{' (unsure)' if fact.confidence * (fact.kind_confidence or 1) < _SURE else ''}"
            inside[0].opens.append((name, fact.id))
            spans.append((name, inside[0].left, inside[-1].left + inside[-1].width - inside[0].left))
    lanes: dict[str, list[Line]] = defaultdict(list)
    talk: Counter[str] = Counter()
    for line in ordered:
        lanes[line.speaker].append(line)
        talk[line.speaker] += round(line.width * 100)
    moments = {
        name: [line for line in ordered if name in line.acts and line.acts[name].confidence >= COUNTS_FROM]
        for name in MOMENTS
    }
    by_talk = sorted(lanes.items(), key=lambda lane: (lane[1][0].role != "teacher", -talk[lane[0]]))
    seen = [fact for fact in lesson.facts if fact.predicate in _SIGHTS and fact.confidence >= COUNTS_FROM]
    sights = sorted((fact for fact in seen if fact.start is not None), key=lambda fact: fact.start or 0)
    marked = {name: found for name, found in moments.items() if found}
    return Timeline(ordered, by_talk, spans, marked, seconds, sights)


def _place(lines: list[Line]) -> float | None:
    spoken = [len(str(line.turn.value or "").split()) / _WORDS_A_SECOND for line in lines]
    timed = all(line.turn.start is not None for line in lines)
    starts = [line.turn.start or 0 for line in lines] if timed else [0, *accumulate(spoken)][:-1]
    ends = [
        line.turn.end if timed and line.turn.end else min(start + length, max(start, following))
        for line, start, length, following in zip(lines, starts, spoken, [*starts[1:], float("inf")], strict=False)
    ]
    total = max(ends, default=0) or 1
    for line, start, end in zip(lines, starts, ends, strict=True):
        line.left, line.width = round(100 * start / total, 2), round(max(100 * (end - start) / total, _THINNEST), 2)
    return total if timed else None


def _is_during(turn: Fact, activity: Fact) -> bool:
    if activity.turn and activity.last_turn:
        return activity.turn <= (turn.turn or 0) <= activity.last_turn
    timed = turn.start is not None and activity.start is not None
    return timed and (activity.start or 0) <= (turn.start or 0) < (activity.end or float("inf"))
