"""A codebook of questions, asked of each of an archive's lessons."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import polars as pl

from lessonlens.archive.records import Event, Records
from lessonlens.dsl.declarations import Kind
from lessonlens.dsl.reading import reading
from lessonlens.dsl.syntax import ProgramError, parse
from lessonlens.rules.loading import Library, library_of
from lessonlens.runtime.progress import progress
from lessonlens.schema.errors import InputError
from lessonlens.schema.lessons import Listed
from lessonlens.schema.vocabulary import Vocabulary
from lessonlens.workflows.api import LessonLens
from lessonlens.workflows.batches.codebook import Item, save_codebook
from lessonlens.workflows.batches.results import require_writable, results_for, write_rows
from lessonlens.workflows.batches.rows import Shard, answer_shard
from lessonlens.workflows.batches.selection import Selection, selected
from lessonlens.workflows.batches.sheets import SHEETS
from lessonlens.workflows.crew import Sharing, crew_for, in_processes
from lessonlens.workflows.loading import calls_of, reach_for, vocabulary_of

_LESSONS_IN_A_SHARD = 350
_PROCESSES = 2
"""By default. Each takes about 0.8 GB with its sandbox."""


@dataclass
class Summary:
    items: list[Item]
    lessons: int
    undated: int = 0
    """Lessons that a choice by date had to leave out."""
    statuses: Counter[str] = field(default_factory=Counter)
    errors: list[str] = field(default_factory=list)


def run_study(
    lens: LessonLens, items: list[Item], selection: Selection, out: Path | None, programs: Path | None, sharing: Sharing
) -> Summary:
    if programs and programs.suffix.lower() not in SHEETS:
        raise InputError(f"{programs}: programs are saved as {' or '.join(SHEETS)}")
    lessons, undated = selected(lens, selection)
    if out:
        require_writable(out, len(items) * len(lessons))
    summary = Summary(_with_programs(lens, items, selection, len(lessons)), len(lessons), undated)
    if programs:
        with results_for(programs) as saved:
            save_codebook(summary.items, saved.whole, programs.suffix.lower())
    if out:
        _answer(lens, summary, lessons, out, sharing)
    else:
        summary.errors = [f"{item.id}: {item.note}" for item in summary.items if not (item.program or item.reason)]
    return summary


def _with_programs(lens: LessonLens, items: list[Item], selection: Selection, lessons: int) -> list[Item]:
    unread = list(dict.fromkeys(item.question for item in items if _is_unread(item)))
    written: dict[str, Item] = {}
    if unread:
        from lessonlens.workflows.batches.synthesis import synthesized

        # In a process of its own, a model gives its memory back before the lessons need it.
        is_large = lessons > _LESSONS_IN_A_SHARD and not lens.waits_on_a_server
        with in_processes(lens, 1) if is_large else crew_for(lens, Sharing(), 1, lens.waits_on_a_server) as crew:
            found = crew.map(partial(synthesized, selection=selection), unread)
            written = {item.question: item for item in progress(found, "Reading the questions", len(unread))}
    library = library_of(lens.archive)
    vocabulary = vocabulary_of(lens.archive, library)

    def completed(item: Item) -> Item:
        if _is_unread(item):
            return replace(written[item.question], id=item.id)
        return _checked(item, library, vocabulary) if item.program else item

    return list(map(completed, items))


def _is_unread(item: Item) -> bool:
    return not (item.program or item.reason or item.note)


def _checked(item: Item, library: Library, vocabulary: Vocabulary) -> Item:
    try:
        if (program := parse(item.program or "")).scope:
            raise ProgramError("leave out `lessons`, and choose them with --class, --teacher, --from and --to")
        calls = calls_of(program, library, vocabulary)
    except ProgramError as error:
        return replace(item, program=None, note=f"{error} (in {item.program})")
    return replace(item, reading=reading(calls[0], vocabulary, {}) if len(calls) == 1 else None)


def _shards(lens: LessonLens, items: list[Item], lessons: list[Listed]) -> list[Shard]:
    library, listing = library_of(lens.archive), lens.archive.listing
    programs, vocabulary = [parse(item.program) for item in items if item.program], vocabulary_of(lens.archive, library)
    calls = [call for program in programs for call in calls_of(program, library, vocabulary)]
    names = {text.written for call in calls for text in call.literals() if text.parameter is Kind.NAME}
    spelled_right = sorted(name for name in names if listing.is_a_name(name))
    # Only what decides the rows, so that a run from saved programs can take over a killed one.
    asked = [replace(item, reading=None, model=None) for item in items]
    shard = Shard(asked, (), reach_for(programs, library, vocabulary), spelled_right)
    # A rule for each student makes a fact for everyone in the class.
    rules = library.needed(name for call in calls for name in call.predicates())
    size = max(_LESSONS_IN_A_SHARD // (6 if any(rule.subject == "each_student" for rule in rules) else 1), 1)
    files = [(one.lesson, one.file) for one in lessons]
    return [replace(shard, lessons=files[at : at + size]) for at in range(0, len(files), size)]


def _answer(lens: LessonLens, summary: Summary, lessons: list[Listed], out: Path, sharing: Sharing) -> None:
    shards, records = _shards(lens, summary.items, lessons), Records(lens.archive)
    state = lens.archive.own_files(), records.decisions([one.lesson for one in lessons])
    with results_for(out) as results:
        with crew_for(lens, sharing, _PROCESSES if len(shards) > 1 else 1) as crew:
            pieces = results.gather(crew, answer_shard, shards, state)
        write_rows(pieces, results.whole, out.suffix.lower())
        rows = pl.scan_ipc(pieces, glob=False).select("id", "status", note=pl.when(status="error").then("note"))
        counted = rows.group_by(pl.all(), maintain_order=True).len().collect().rows()
    summary.errors = list(dict.fromkeys(note for _, status, note, _ in counted if status == "error"))
    for item in summary.items:
        own = Counter[str]()
        for status, count in ((status, count) for one, status, _, count in counted if one == item.id):
            own[status] += count
        summary.statuses += own
        decision = ", ".join(f"{status} in {count}" for status, count in sorted(own.items()))
        records.log(Event("batch", None, item.question, item.program, item.model, decision))
