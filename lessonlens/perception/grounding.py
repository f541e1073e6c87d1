"""Turns a transcript into a lesson of facts."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from lessonlens.linking.words import words
from lessonlens.perception.acts import HEADS, NONE, utterances
from lessonlens.perception.readers import READERS
from lessonlens.perception.speakers import identify
from lessonlens.perception.transcript import Piece
from lessonlens.perception.turns import Turn, join_turns
from lessonlens.schema.errors import InputError
from lessonlens.schema.facts import Fact, Provenance
from lessonlens.schema.lessons import Lesson, LessonHeader, Person

KEPT_FROM = 0.1
"""Acts this likely are stored. Under 0.5 they don't count, but they show how an answer could be wrong."""
Fields = dict[str, Any]


def lesson_from_transcript(
    path: Path, lesson_id: str, teacher: str | None, roster: list[Person]
) -> tuple[Lesson, list[str]]:
    """The lesson, and anything that the person importing it should know."""
    transcript = READERS[path.suffix.lower()](path)
    if not transcript.pieces:
        raise InputError(f"{path}: it holds no speech")
    try:
        attendance = identify(transcript.pieces, teacher, roster)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    people, turns = attendance.people, join_turns(transcript.pieces, attendance.speakers)
    has_teacher = any(person.role == "teacher" for person in people)
    activities = list(_activities(path, turns))
    acts, misses = _speech_acts(path, turns, has_teacher)
    facts = [*activities, *(_turn(path, turn) for turn in turns), *acts]
    ends = [fact["end"] for fact in facts if fact["end"] is not None]
    header = LessonHeader(
        lesson=lesson_id,
        people=people,
        duration=max(ends) if turns[-1].pieces[-1].end is not None else None,
        observed=["turn", *misses, *(["activity"] if activities else [])],
        everyone_listed=bool(roster) and not attendance.off_the_roster,
        misses=misses,
    )
    warnings = list(transcript.warnings)
    if attendance.off_the_roster:
        warnings.append(f"the roster lacks {', '.join(attendance.off_the_roster)}, so it can't say who was silent")
    if not people:
        warnings.append("it names no speakers, so questions about who spoke can't be answered")
    elif not has_teacher:
        names = ", ".join(person.name for person in people[:8])
        warnings.append(f"the teacher can't be told among {names}; import it again with --teacher NAME --replace")
    return Lesson(header, [Fact(id=f"f{number}", **fields) for number, fields in enumerate(facts, 1)]), warnings


def _spoken(path: Path, turn: Turn, first: Piece, last: Piece, detector: str) -> Fields:
    name = turn.speaker.name
    overlapped = first.start is not None and last.end is not None and last.end < first.start
    return {
        "family": "UTTER",
        "args": [name] if name else [],
        "unnamed": None if name else turn.speaker.role,
        "turn": turn.number,
        "start": first.start,
        "end": None if overlapped else last.end,
        "provenance": Provenance(
            detector=detector, modality="text", source=f"{path.name}, {first.place}", row=first.row
        ),
    }


def _turn(path: Path, turn: Turn) -> Fields:
    spoken = _spoken(path, turn, turn.pieces[0], turn.pieces[-1], "transcript")
    return {**spoken, "predicate": "turn", "value": turn.text, "confidence": 1.0}


def _speech_acts(path: Path, turns: list[Turn], has_teacher: bool) -> tuple[list[Fields], dict[str, float]]:
    from lessonlens.perception.detector import default_detector

    detector = default_detector()
    # The other heads depend on knowing who teaches.
    heads = list(HEADS) if has_teacher else ["question"]
    sentences = list(utterances(turns))
    probabilities = detector.probabilities([utterance for _, _, utterance in sentences])
    students = {turn.speaker.name for turn in turns if turn.speaker.name and turn.speaker.role == "student"}
    acts = []
    for row, (turn, sentence, utterance) in enumerate(sentences):
        spoken = _spoken(path, turn, sentence.first, sentence.last, detector.name)
        if spoken["start"] is None:
            spoken["start"] = turn.pieces[0].start
        for head in (head for head in heads if head in utterance.heads):
            chances = dict(zip(HEADS[head][1:], probabilities[head][row, 1:].tolist(), strict=True))
            if head == "question":
                # Doubt between open and closed is no doubt that a question was asked.
                kind = max(chances, key=chances.__getitem__)
                asked = sum(chances.values())
                spoken_question = {**spoken, "kind_confidence": round(chances[kind] / max(asked, 1e-9), 3)}
                found = [(kind, min(asked, 1.0), spoken_question)]
            else:
                found = [(act, chance, spoken) for act, chance in chances.items()]
            if head == "praise":
                named = [name for name in students if set(words(name)[:1]) & set(words(sentence.text))]
                addressed = named if len(named) == 1 and spoken["args"] else []
                found = [("praise", chances["praise"], {**spoken, "args": spoken["args"] + addressed})]
            acts += [
                {**fields, "predicate": act, "value": sentence.text, "confidence": round(chance, 3)}
                for act, chance, fields in found
                if chance >= KEPT_FROM
            ]
    per_turn = len(sentences) / len(turns)
    marked = [act for head in heads for act in HEADS[head] if act != NONE]
    return acts, {act: round(1 - (1 - detector.misses[act]) ** per_turn, 4) for act in marked}


def _activities(path: Path, turns: list[Turn]) -> Iterator[Fields]:
    pieces = [(turn.number, piece) for turn in turns for piece in turn.pieces]
    runs = [list(run) for _, run in groupby(pieces, key=lambda pair: (pair[1].activity or "").casefold())]
    for run, following in zip(runs, [*runs[1:], None], strict=True):
        (first_turn, first), (last_turn, last) = run[0], run[-1]
        end = following[0][1].start if following else last.end
        if first.activity:
            yield {
                "family": "CONTEXT",
                "predicate": "activity",
                "value": first.activity,
                "start": first.start,
                "end": None if end is None else max(end, first.start or 0),
                "turn": first_turn,
                "last_turn": last_turn,
                "confidence": 1.0,
                "provenance": Provenance(
                    detector="transcript", modality="metadata", source=f"{path.name}, {first.place}", row=first.row
                ),
            }
