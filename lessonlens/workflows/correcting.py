"""Corrections to a stored lesson."""

from collections.abc import Mapping

from lessonlens.archive.store import Archive
from lessonlens.perception.corrections import correct_facts, correct_source
from lessonlens.perception.grounding import perceive
from lessonlens.perception.source import Source
from lessonlens.schema.facts import Role
from lessonlens.schema.lessons import LessonHeader


def correct_speakers(
    archive: Archive, lesson_id: str, names: Mapping[str, str], roles: Mapping[str, Role]
) -> LessonHeader:
    """A transcript is perceived afresh, since who spoke decides its turns, its acts and whom they are for."""
    entry, stored = archive.entry(lesson_id), archive.source(lesson_id)
    if stored is None:
        lesson = archive.lesson(lesson_id)
        correct_facts(lesson, names, roles)
    else:
        source = Source.model_validate_json(stored)
        correct_source(source, names, roles)
        lesson, stored = perceive(source, lesson_id)[0], source.model_dump_json()
        lesson.header.class_name, lesson.header.date = entry.header.class_name, entry.header.date
    archive.store(lesson, entry.fingerprint, replace=True, source=stored)
    return lesson.header
