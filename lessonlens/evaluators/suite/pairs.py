"""Each lesson twice: as it was coded, and as LessonLens finds it without the codes."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from lessonlens.evaluators.suite.classroom import classroom
from lessonlens.evaluators.suite.grounding import names_by_overlap
from lessonlens.evaluators.suite.noise import MISSING, degraded
from lessonlens.evaluators.transcripts import LESSONS, timed_captions
from lessonlens.perception.acts import HEADS
from lessonlens.perception.grounding import perceive
from lessonlens.perception.labels import Labels, sheet_labels
from lessonlens.perception.readers import READERS
from lessonlens.perception.readers.coded_text import read_coded_text
from lessonlens.perception.readers.columns import tables
from lessonlens.perception.readers.fact_files import read_fact_file
from lessonlens.perception.readers.files import read_grids, read_lines, tidy
from lessonlens.perception.recordings.kinds import is_a_recording
from lessonlens.perception.source import Source
from lessonlens.perception.speech_acts import predicates
from lessonlens.perception.teacher import settle_teacher
from lessonlens.perception.transcript import Piece, Transcript
from lessonlens.schema.errors import InputError
from lessonlens.schema.lessons import Lesson
from lessonlens.workflows.api import LessonLens

SIMULATED, OVERCONFIDENT = "simulated", "simulated, with overconfident detectors"
MODEL_LABELLED, YOURS = "model-written and model-labelled", "your coded lessons"
NOISE = (0.0, 0.1, 0.2, 0.35, 0.5)
_CODED, _DETECTED, _FIELDS = ".facts.jsonl", ".detected.jsonl", "lessons.csv"


@dataclass(frozen=True)
class Pair:
    data: str
    """What kind of data it is."""
    coded: Lesson
    detected: Lesson
    fields: dict[str, str] = field(default_factory=dict)


def simulated(lessons: int, seed: int) -> Iterator[Pair]:
    for coded in map(classroom, range(100 * seed, 100 * seed + lessons)):
        for noise in NOISE:
            for missing in MISSING:
                yield Pair(SIMULATED, coded, degraded(coded, noise, missing), {"noise": f"{noise:g}"})
            yield Pair(OVERCONFIDENT, coded, degraded(coded, noise, MISSING[0], 3), {"noise": f"{noise:g}"})


def bundled_transcripts() -> Iterator[Pair]:
    for path in sorted(LESSONS.glob("*.txt")):
        pieces, labels = read_coded_text(path)
        timed_captions(pieces, random.Random(path.stem))
        yield Pair(MODEL_LABELLED, *_with_and_without(path, Transcript(pieces), labels))


def in_folder(folder: Path, scratch: LessonLens) -> Iterator[Pair]:
    if not folder.is_dir():
        raise InputError(f"{folder}: give a folder of coded lessons")
    files = [path for path in sorted(folder.rglob("*")) if path.is_file() and not path.name.startswith((".", "~$"))]
    coded = {path.with_name(path.name.removesuffix(_CODED)): path for path in files if path.name.endswith(_CODED)}
    listed = _fields(folder / _FIELDS)
    for stem, path in coded.items():
        lesson = read_fact_file(path)
        beside = [other for other in files if other.with_suffix("") == stem or other.name == stem.name + _DETECTED]
        stated = {"class": lesson.header.class_name, **(lesson.header.model_extra or {})}
        fields = {name: str(value) for name, value in stated.items() if isinstance(value, str | int | float)}
        yield Pair(YOURS, lesson, _detected(lesson, beside, scratch), fields | listed.get(stem.name, {}))
    for path in (path for path in files if path.with_suffix("") not in coded and path.name != _FIELDS):
        if path.suffix.lower() == ".txt" and read_lines(path)[0].startswith("teacher: "):
            pieces, labels = read_coded_text(path)
            transcript = Transcript(pieces)
        elif path.suffix.lower() in (".csv", ".tsv", ".xlsx"):
            transcript, labels = READERS[path.suffix.lower()](path), sheet_labels(path)
        else:
            continue
        yield Pair(YOURS, *_with_and_without(path, transcript, labels), listed.get(path.stem, {}))


def _fields(path: Path) -> dict[str, dict[str, str]]:
    if not path.exists():
        return {}
    if (table := next(tables(read_grids(path), {"lesson": "lesson|file"}, "lesson"), None)) is None:
        raise InputError(f"{path}: it needs a column headed Lesson, with each file's name")
    fields = {
        index: name.lower() for index, name in enumerate(table.header) if name and index != table.columns["lesson"]
    }
    return {
        table.text(row, "lesson"): {fields[n]: tidy(cell) for n, cell in enumerate(row) if n in fields and tidy(cell)}
        for _, row in table.rows
    }


def _with_and_without(path: Path, transcript: Transcript, labels: dict[int, Labels]) -> tuple[Lesson, Lesson]:
    """An act that nobody coded is left out of the coded lesson, since the detector would only agree with itself."""
    source = Source(file=path.name, transcript=transcript)
    settle_teacher(source, None)
    coded = perceive(source.model_copy(update={"labels": labels}), path.stem)[0]
    heads = {head for given in labels.values() for head in given} & HEADS.keys()
    kept = {
        "turn",
        *["activity"] * ("start" in heads),
        *(name for head in heads - {"start", "role"} for name in predicates(head)),
    }
    coded.header.observed, coded.header.misses = [name for name in coded.header.observed if name in kept], {}
    facts = [f for f in coded.facts if f.predicate in ("turn", "activity") or f.provenance.modality == "human"]
    return Lesson(coded.header, [f for f in facts if f.predicate in kept]), perceive(source, path.stem)[0]


def _detected(coded: Lesson, beside: list[Path], scratch: LessonLens) -> Lesson:
    """From a school's own detectors, or else from the lesson's files, or else from the coded turns' words."""
    if given := [path for path in beside if path.name.endswith(_DETECTED)]:
        return read_fact_file(given[0])
    if raw := [path for path in beside if path.suffix.lower() in READERS or is_a_recording(path)]:
        lesson = scratch.import_files(*raw, replace=True)[0].lesson or ""
        if names := names_by_overlap(scratch.facts(lesson), coded):
            scratch.correct_speakers(lesson, names)
        return scratch.facts(lesson)
    people = {person.key: person for person in coded.header.people}
    pieces = [
        Piece(
            who.name if who else None,
            str(turn.value or ""),
            turn.start,
            turn.end,
            turn.id,
            role=who.role if who else None,
            opens_turn=True,
        )
        for turn in sorted((fact for fact in coded.facts if fact.predicate == "turn"), key=lambda fact: fact.turn or 0)
        for who in [people.get(next(iter(turn.args), ""))]
    ]
    source = Source(file=coded.header.lesson, transcript=Transcript(pieces), roster=coded.header.people)
    return perceive(source, coded.header.lesson)[0]
