"""A lesson's activities: from its Activity column, from a plan, or from the teacher's own words."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from lessonlens.linking.activities import kind_of
from lessonlens.perception.acts import ACTIVITY_KINDS
from lessonlens.perception.source import Planned, Source
from lessonlens.perception.speech import KEPT_FROM, Fields, Speech, provenance
from lessonlens.perception.transcript import recognition
from lessonlens.perception.turns import Turn
from lessonlens.schema.facts import COUNTS_FROM, Provenance

_NAMES = {
    "example": "worked example",
    "pairs": "pair work",
    "groups": "group work",
    "independent": "independent work",
    "discussion": "class discussion",
    "exit": "exit ticket",
}
_ONE_ANNOUNCEMENT = 2
"""Sentences this close, in one turn, announce the same activity."""
_SAID_AGAIN = 2
"""Within this many turns."""
_LONG_INTO_A_TURN = 8
_SURE_OF_ITS_KIND = 0.8
_SUGGESTIVE = 0.02
_BY_THE_PLAN_ALONE = 0.7


@dataclass(frozen=True)
class _Start:
    name: str
    turn: int
    time: float | None
    confidence: float
    kind_confidence: float | None
    provenance: Provenance
    end: float | None = None


def activities(source: Source, turns: list[Turn], speech: Speech | None) -> tuple[list[Fields], list[str]]:
    """The facts, and any warning. `speech` is None where the teacher's words are not known."""
    if not source.plan and any(piece.activity for piece in source.transcript.pieces):
        return _facts(list(_from_the_column(source, turns)), turns), []
    heard = _without_repeats(list(_announced(speech))) if speech else []
    if not source.plan:
        return _facts(heard, turns), []
    planned = list(_from_the_plan(source.plan, turns, heard))
    lost = [step.name for step in source.plan if all(start.name != step.name for start in planned)]
    return _facts(planned, turns), [f"the plan's {name!r} can't be placed; give it a start time" for name in lost]


def _facts(starts: list[_Start], turns: list[Turn]) -> list[Fields]:
    """Each activity runs until the next one that counts."""
    facts = []
    for index, start in enumerate(starts):
        following = next((later for later in starts[index + 1 :] if later.confidence >= COUNTS_FROM), None)
        end = start.end or (following.time if following else turns[-1].pieces[-1].end)
        if start.name:
            facts.append(
                {
                    "family": "CONTEXT",
                    "predicate": "activity",
                    "value": start.name,
                    "start": start.time,
                    "end": None if end is None else max(end, start.time or 0),
                    "turn": start.turn,
                    "last_turn": max(start.turn, following.turn - 1) if following else len(turns),
                    "confidence": round(start.confidence, 3),
                    "kind_confidence": start.kind_confidence and round(start.kind_confidence, 3),
                    "provenance": start.provenance,
                }
            )
    return facts


def _from_the_column(source: Source, turns: list[Turn]) -> Iterator[_Start]:
    pieces = [(turn.number, piece) for turn in turns for piece in turn.pieces]
    for _, run in groupby(pieces, key=lambda pair: (pair[1].activity or "").casefold()):
        number, first = next(run)
        stated = provenance(source, first, "transcript").model_copy(update={"modality": "metadata"})
        yield _Start(first.activity or "", number, first.start, 1.0, None, stated)


def _announced(speech: Speech) -> Iterator[_Start]:
    chances = speech.chances["start"][:, 1:]
    cues = [
        index
        for index, (turn, _) in enumerate(speech.sentences)
        if turn.speaker.role == "teacher" and chances[index].sum() >= _SUGGESTIVE
    ]
    announcements: list[list[int]] = []
    for index in cues:
        if announcements and _goes_on(speech, announcements[-1], index):
            announcements[-1].append(index)
        else:
            announcements.append([index])
    taken = 0
    for indices in announcements:
        kinds = chances[indices].sum(0)
        if kinds.sum() < KEPT_FROM:
            continue
        cue = indices[int(chances[indices].sum(1).argmax())]
        turn, sentence = speech.sentences[cue]
        opens_it = turn.number != taken and turn.sentences.index(sentence) < _LONG_INTO_A_TURN
        time = turn.pieces[0].start if opens_it or sentence.first.start is None else sentence.first.start
        taken = turn.number if kinds.sum() >= COUNTS_FROM else taken
        kind = ACTIVITY_KINDS[int(np.argmax(kinds))]
        # Only one sentence can be the first to announce it, so their chances add up.
        confidence, sure_of_kind = min(float(kinds.sum()), 1.0), float(kinds.max() / kinds.sum())
        confidence *= recognition([sentence.first])
        said = speech.provenance(cue, "start").model_copy(update={"words": sentence.text})
        yield _Start(_NAMES.get(kind, kind), turn.number, time, confidence, sure_of_kind, said)


def _goes_on(speech: Speech, indices: list[int], index: int) -> bool:
    so_far, own = speech.chances["start"][indices, 1:].sum(0), speech.chances["start"][index, 1:]
    is_another = min(so_far.max(), own.max()) >= COUNTS_FROM and so_far.argmax() != own.argmax()
    in_one_turn = speech.sentences[indices[-1]][0] is speech.sentences[index][0]
    return in_one_turn and index - indices[-1] <= _ONE_ANNOUNCEMENT and not is_another


def _without_repeats(starts: list[_Start]) -> list[_Start]:
    """Saying it again at once makes a start surer. Later it starts nothing, unless it is another example."""
    kept: list[_Start] = []
    for start in starts:
        if kept and kept[-1].name == start.name and start.turn - kept[-1].turn <= _SAID_AGAIN:
            earlier = kept.pop()
            either = 1 - (1 - earlier.confidence) * (1 - start.confidence)
            kept.append(
                replace(
                    earlier if earlier.confidence >= min(start.confidence, COUNTS_FROM) else start, confidence=either
                )
            )
            continue
        current = next((earlier for earlier in reversed(kept) if earlier.confidence >= COUNTS_FROM), None)
        goes_on = current and current.name == start.name and (current.kind_confidence or 0) >= _SURE_OF_ITS_KIND
        if not goes_on or start.name == _NAMES["example"]:
            kept.append(start)
    return kept


def _from_the_plan(plan: list[Planned], turns: list[Turn], heard: list[_Start]) -> Iterator[_Start]:
    """A stated time is taken as it is. Otherwise the teacher's words place it, and failing that the planned lengths."""
    timed = [(turn.number, turn.pieces[0].start or 0) for turn in turns if turn.pieces[0].start is not None]
    previous: _Start | None = None
    for before, step in zip([None, *plan], plan, strict=False):
        stated = Provenance(detector="plan", modality="metadata", source=step.place)
        kind = kind_of(step.name) or "instruction"
        later = (start for start in heard if previous is None or start.turn > previous.turn)
        announced = [start for start in later if kind_of(start.name) == kind and start.confidence >= COUNTS_FROM]
        time, confidence = step.start, 1.0
        if time is None and before and before.length and previous and previous.name == before.name:
            time, confidence = (previous.time or 0) + before.length, _BY_THE_PLAN_ALONE
        number = next((number for number, start in timed if start >= time), None) if time is not None else None
        if number and step.start is not None:
            previous = _Start(step.name, number, time, confidence, None, stated, step.end)
        elif announced:
            previous = replace(announced[0], name=step.name, kind_confidence=1.0)
        elif number:
            previous = _Start(step.name, number, time, confidence, 1.0, stated)
        elif before is None:
            previous = _Start(step.name, 1, turns[0].pieces[0].start, 1.0, None, stated)
        else:
            continue
        yield previous
