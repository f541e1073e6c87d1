"""Turns a transcript into a lesson of facts."""

import shlex
from collections import Counter
from dataclasses import asdict
from itertools import islice

from lessonlens.perception.activities import activities
from lessonlens.perception.languages import sentence_languages, turn_language
from lessonlens.perception.sightings import sightings, with_seats_named
from lessonlens.perception.sounding import sounds
from lessonlens.perception.source import Source
from lessonlens.perception.speakers import Attendance
from lessonlens.perception.speech import Fields, hear, provenance, spoken
from lessonlens.perception.speech_acts import speech_acts
from lessonlens.perception.transcript import recognition
from lessonlens.perception.turns import Turn, join_turns
from lessonlens.schema.facts import COUNTS_FROM, Fact
from lessonlens.schema.lessons import Carries, Lesson, LessonHeader, Person


def perceive(source: Source, lesson_id: str) -> tuple[Lesson, list[str]]:
    """The lesson, and anything that the person importing it should know."""
    attendance = source.attendance()
    people, turns = attendance.people, join_turns(source.pieces, attendance.speakers)
    has_teacher = any(person.role == "teacher" for person in people)
    carries = Carries(
        names=any(turn.speaker.name for turn in turns),
        starts=all(turn.pieces[0].start is not None for turn in turns),
        ends=all(turn.pieces[-1].end is not None for turn in turns),
        words=any(piece.text for piece in source.transcript.pieces),
        typed=source.transcript.typed,
    )
    speech = hear(source, turns) if carries.words else None
    acts, misses = speech_acts(speech, people) if speech else ([], {})
    phases, warnings = activities(source, turns, speech if has_teacher else None) if turns else ([], [])
    facts = [*phases, *(_turn(source, turn, carries) for turn in turns), *acts]
    if carries.words:
        _tag_languages(facts, turns, people)
    facts += sightings(source, attendance)
    if carries.words and has_teacher:
        tones, unread = sounds(source, turns, {f["turn"]: f["language"] for f in facts if f["predicate"] == "turn"})
        facts, misses = facts + tones, misses | unread
    looked_for = [predicate for findings in source.findings for predicate in findings.predicates]
    header = LessonHeader(
        lesson=lesson_id,
        people=people,
        duration=_duration(source, turns),
        observed=list(dict.fromkeys([*["turn"] * bool(turns), *misses, *["activity"] * bool(phases), *looked_for])),
        everyone_listed=bool(source.roster) and not attendance.off_the_roster,
        misses=misses,
        carries=carries,
        recorded_with=with_seats_named(source.recordings, people),
    )
    lesson = Lesson(header, [Fact(id=f"f{number}", **fields) for number, fields in enumerate(facts, 1)])
    return lesson, [*(_about_speakers(attendance, lesson_id) if turns else []), *warnings]


def _duration(source: Source, turns: list[Turn]) -> float | None:
    if turns and turns[-1].pieces[-1].end is None:
        return None
    ends = [piece.end for piece in source.transcript.pieces if piece.end is not None]
    return max([0, *ends, *(round(recording.offset + recording.duration, 2) for recording in source.recordings)])


def _turn(source: Source, turn: Turn, carries: Carries) -> Fields:
    fields: Fields = spoken(turn, turn.pieces[0], turn.pieces[-1]) | {
        "predicate": "turn",
        "value": turn.text if carries.words else None,
        "confidence": 1.0,
        "provenance": provenance(source, turn.pieces[0], "transcript"),
    }
    if not source.transcript.recogniser:
        return fields
    # A few doubtful words leave the turn itself sure. When most are, it may not be speech at all.
    words = recognition(turn.pieces)
    stated = round(words, 3) if turn.text else 0.0
    chance = min(piece.voice for piece in turn.pieces) * (1 - (1 - words) ** 2)
    return fields | {
        "confidence": round(max(chance, COUNTS_FROM), 3),
        "kind_confidence": stated,
        "words": [asdict(word) for piece in turn.pieces for word in piece.words],
        "provenance": fields["provenance"].model_copy(update={"recognition": stated}),
    }


def _tag_languages(facts: list[Fields], turns: list[Turn], people: list[Person]) -> None:
    sentences = [(turn.number, sentence.text) for turn in turns for sentence in turn.sentences]
    tagged = sentence_languages([text for _, text in sentences], [person.name for person in people])
    # Whisper can write Spanish while it takes it for English, so its tag decides only where the words can't.
    by_ear = (sentence.first.language for turn in turns for sentence in turn.sentences)
    tagged = [
        (heard if heard and words < 2 else tag, words) for heard, (tag, words) in zip(by_ear, tagged, strict=True)
    ]
    main = Counter(tag for tag, _ in tagged).most_common(1)[0][0]
    in_order = iter(tagged)
    of_turn = {turn.number: turn_language(list(islice(in_order, len(turn.sentences))), main) for turn in turns}
    of_sentence = dict(zip(sentences, tagged, strict=True))
    for fact in facts:
        if fact["predicate"] == "turn":
            fact["language"] = of_turn[fact["turn"]]
        elif fact["predicate"] != "activity":
            fact["language"] = of_sentence[fact["turn"], fact["value"]][0]


def _about_speakers(attendance: Attendance, lesson_id: str) -> list[str]:
    warnings = []
    if attendance.off_the_roster:
        warnings.append(f"the roster lacks {', '.join(attendance.off_the_roster)}, so it can't say who was silent")
    if not any(speaker.name for speaker in attendance.speakers):
        warnings.append("it names no speakers, so questions about who spoke can't be answered")
    elif not any(person.role == "teacher" for person in attendance.people):
        names = ", ".join(person.name for person in attendance.people[:8])
        warnings.append(
            f"the teacher can't be told among {names}; name them with `lessonlens speakers {shlex.quote(lesson_id)} "
            "--teacher NAME`"
        )
    return warnings
