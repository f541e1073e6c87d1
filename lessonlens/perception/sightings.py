"""Detectors' observations as facts: on the lesson's clock, and with names where the teacher has given them."""

from collections import defaultdict
from collections.abc import Iterator

from lessonlens.perception.source import Source
from lessonlens.perception.speakers import Attendance, Speaker, known_as, label_key
from lessonlens.perception.speech import Fields
from lessonlens.policy.wording import clock
from lessonlens.schema.facts import A_STUDENT, COUNTS_FROM, Provenance
from lessonlens.schema.lessons import Person, Recording
from lessonlens.schema.vocabulary import extended


def with_seats_named(recordings: list[Recording], people: list[Person]) -> list[Recording]:
    """Copies, in which each seat has its person's name as the lesson spells it."""
    named = [recording.model_copy(deep=True) for recording in recordings]
    for seat in (seat for recording in named for seat in recording.seats):
        person = known_as(seat.person, people) if seat.person else None
        seat.person = person.name if person else None
    return named


def sightings(source: Source, attendance: Attendance) -> list[Fields]:
    if not source.findings:
        return []
    roles = {person.name: person.role for person in attendance.people}
    seats = [seat for recording in with_seats_named(source.recordings, attendance.people) for seat in recording.seats]
    known = dict(zip(source.keys, attendance.speakers, strict=True))
    known |= {label_key(seat.label): Speaker(seat.person, roles.get(seat.person or "", "student")) for seat in seats}
    return _seen_once(sorted(_facts(source, known), key=lambda fact: fact["start"] or 0))


def _facts(source: Source, known: dict[str, Speaker]) -> Iterator[Fields]:
    recordings, seats = {r.key: r for r in source.recordings}, {seat.label for seat in source.seats}
    for findings in source.findings:
        vocabulary, recording = extended(findings.predicates), recordings.get(findings.recording or "")
        offset, file = (recording.offset, recording.file) if recording else (0, source.file)
        for seen in findings.observations:
            start, end = (None if time is None else round(time + offset, 2) for time in (seen.start, seen.end))
            who = [known.get(label_key(label), Speaker(None, "unknown")) for label in seen.who]
            actor, entry = next(iter(who), None), vocabulary[seen.predicate]
            is_before_the_lesson = (end if end is not None else start or 0) < 0
            if is_before_the_lesson or (actor and entry.actor == "student" and actor.role == "teacher"):
                continue
            where = file if seen.start is None else f"{file}, {clock(seen.start)}"
            yield {
                "family": entry.family,
                "predicate": seen.predicate,
                "args": [one.name or A_STUDENT for one in who] if actor and actor.name else [],
                "unnamed": actor.role if actor and not actor.name else None,
                "value": seen.value,
                "start": start and max(start, 0),
                "end": end,
                "confidence": seen.confidence,
                "provenance": Provenance(detector=findings.detector, modality=findings.modality, source=where),
                **({"recording": recording.key} if recording else {}),
                **({"seats": seen.who} if seats.intersection(seen.who) else {}),
            }


def _seen_once(in_order: list[Fields]) -> list[Fields]:
    """What two cameras see of one person is one fact. At unnamed seats it may be, so the second is in doubt."""
    kept: list[Fields] = []
    latest: dict[object, dict[str | None, Fields]] = defaultdict(dict)
    for fact in in_order:
        alike, camera = latest[fact["predicate"], *fact["args"], str(fact["value"])], fact.get("recording")
        twin = next((o for key, o in alike.items() if key != camera and (o["end"] or 0) > (fact["start"] or 0)), None)
        if twin and not fact["unnamed"]:
            twin["end"] = max(twin["end"], fact["end"] or 0)
            twin["confidence"] = max(twin["confidence"], fact["confidence"])
            continue
        if twin:
            fact["confidence"] = min(fact["confidence"], COUNTS_FROM)
        kept.append(fact)
        alike[camera] = fact
    return kept
