"""Facts expire if the school says so. A lesson's class-level figures stay."""

import time
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import TYPE_CHECKING

from lessonlens.archive.layout import hand_over
from lessonlens.archive.notes import Notes
from lessonlens.archive.records import Aggregate, Event, Records
from lessonlens.archive.store import Archive
from lessonlens.schema.lessons import LessonHeader

if TYPE_CHECKING:
    from lessonlens.workflows.asking import Asker

FIGURES = {
    "turns": "turn | count",
    "student_turns": "turn | by students | count",
    "students_who_spoke": "turn | by students | headcount",
    "teacher_share_of_time": "turn | of_which | by teacher | share time",
    "teacher_share_of_words": "turn | of_which | by teacher | share words",
    "teacher_questions": "question | by teacher | count",
    "teacher_open_questions": "open_question | by teacher | count",
    "mean_wait_seconds": "wait | average time",
    "explanations": "explanation | by students | count",
    "help_requests": "help_request | by students | count",
}


def aggregate(asker: "Asker", header: LessonHeader) -> Aggregate:
    figures: dict[str, object] = {name: asker.run(program, header.lesson).value for name, program in FIGURES.items()}
    return Aggregate(header.lesson, header.class_name, str(header.date or "") or None, figures)


def finish_opt_outs(archive: Archive, lessons: Collection[str] | None = None) -> None:
    """A crash or a full disk can leave a lesson short of its class's opt-outs. It is not read until that is mended."""
    if (unsettled := set(Notes(archive).unsettled())) and (lessons is None or not unsettled.isdisjoint(lessons)):
        from lessonlens.workflows.correcting import correcting, settle

        with correcting(archive):
            settle(archive)


def expire(archive: Archive, asker: Callable[[], "Asker"]) -> None:
    archive.expire()
    finish_opt_outs(archive)
    days, records = archive.policy.retention.fact_days, Records(archive)
    for lesson in records.imported_before(time.time() - days * 86400) if days else ():
        if entry := archive.find(lesson):
            from lessonlens.linking.redaction import STAND_IN, Redactor
            from lessonlens.workflows.correcting import header_with_everyone

            names = (person.name for person in header_with_everyone(archive, entry).people if person.role != "teacher")
            nameless = Redactor(dict.fromkeys(names, STAND_IN))(lesson)
            records.keep(replace(aggregate(asker(), entry.header), lesson=nameless))
            archive.delete([lesson])
            with archive.connection() as database:
                hand_over(database, lesson, nameless)
            records.log(Event("expire", nameless, decision=f"facts older than {days:g} days"))
