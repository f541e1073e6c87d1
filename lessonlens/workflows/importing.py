"""Files and folders into the archive."""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import IO, Literal

from lessonlens.archive.store import Archive, Entry, TakenError
from lessonlens.linking.embeddings import ENCODER
from lessonlens.perception.grounding import perceive
from lessonlens.perception.labels import sheet_labels
from lessonlens.perception.plugins import plugged_in
from lessonlens.perception.readers import READERS
from lessonlens.perception.readers.fact_files import read_fact_file
from lessonlens.perception.readers.plan import read_plan
from lessonlens.perception.readers.roster import read_roster
from lessonlens.perception.recordings.kinds import is_a_recording
from lessonlens.perception.source import Source
from lessonlens.perception.teacher import settle_teacher
from lessonlens.perception.transcript import Transcript
from lessonlens.policy.wording import listed
from lessonlens.runtime.hub import model_folder
from lessonlens.runtime.progress import progress
from lessonlens.schema.errors import InputError, ModelError
from lessonlens.schema.lessons import LessonHeader, Person
from lessonlens.workflows.api import LessonLens
from lessonlens.workflows.correcting import Draft, correcting, stored_overrides, stored_source
from lessonlens.workflows.crew import Sharing, crew_for
from lessonlens.workflows.placing import FACT_FILE, Given, Imported, ImportOptions, Placed, given_files, place
from lessonlens.workflows.recording import (
    Take,
    add_takes,
    name_voices_as_before,
    take_earlier_times,
    what_is_seen,
)

_PROCESSES = 4
_WORTH_SHARING = {"transcripts": 6, "fact files": 100}


def import_paths(
    lens: LessonLens,
    paths: Sequence[Path],
    options: ImportOptions,
    sharing: Sharing = Sharing(),  # noqa: B008
) -> Iterator[Imported]:
    """One bad file does not stop the rest. A lesson is stored as it is done, so a second run goes on from there."""
    if sharing.ray:
        paths, options = [path.absolute() for path in paths], _with_whole_paths(options)
    waiting = given_files(paths, options)
    for roster in {given.options.roster for given in waiting}:
        _roster(roster)  # a mistake in one would otherwise fail file after file
    while waiting:
        files, waiting = waiting, []
        places = place(lens.archive, files)
        work = [placed for placed in places if isinstance(placed, Placed)]
        with crew_for(lens, sharing if work else Sharing(), _PROCESSES if _is_worth_sharing(work) else 1) as crew:
            done = iter(progress(crew.map(_attempted, work, _lost), "Importing", len(work)))
            for given, placed in zip(files, places, strict=True):
                if result := next(done) if isinstance(placed, Placed) else placed:
                    yield result
                else:
                    waiting.append(given)
            next(done, None)


def _with_whole_paths(options: ImportOptions) -> ImportOptions:
    takes = [replace(take, path=take.path.absolute()) for take in options.takes]
    files = {name: path.absolute() for name in ("plan", "roster", "details") if (path := getattr(options, name))}
    return replace(options, takes=takes, **files)


def _roster(path: Path | None) -> list[Person]:
    return read_roster(path) if path else []


def _is_worth_sharing(work: list[Placed]) -> bool:
    """A recording takes every core and 2 GB by itself."""
    if any(is_a_recording(one.given.path) or one.given.options.takes for one in work):
        return False
    kinds = Counter("fact files" if one.given.path.suffix.lower() == FACT_FILE else "transcripts" for one in work)
    return any(count >= _WORTH_SHARING[kind] for kind, count in kinds.items())


def _lost(placed: Placed) -> Imported:
    path = placed.given.path
    return Imported(path, "failed", messages=[f"{path}: the process that read it died; it may need more memory"])


def _attempted(lens: LessonLens, placed: Placed) -> Imported | None:
    """None if another writer got to the lesson first, so that it has to be placed again."""
    path = placed.given.path
    try:
        with ExitStack() as cleanup:
            return _import(lens.archive, placed, cleanup)
    except TakenError:
        return None
    except InputError as error:
        return Imported(path, "failed", messages=[str(error)])
    except (OSError, sqlite3.Error, ModelError):
        raise  # such as a full disk, which the next file would meet too
    except Exception as error:  # only its kind, since a message could quote the lesson
        return Imported(path, "failed", messages=[f"{path}: it could not be read ({type(error).__name__})"])


def _as_placed(archive: Archive, placed: Placed) -> Entry | None:
    existing = archive.find(placed.lesson)
    if (existing and existing.file) != placed.replaces:
        raise TakenError(placed.lesson)
    return existing


def _import(archive: Archive, placed: Placed, cleanup: ExitStack) -> Imported:
    path, options, existing = placed.given.path, placed.given.options, _as_placed(archive, placed)
    source, copies, messages = None, dict[str, IO[bytes]](), list[str]()
    if path.suffix.lower() == FACT_FILE:
        lesson = read_fact_file(path)
        if (
            ((options.teacher or options.roster) and not options.details)
            or options.plan
            or options.labels
            or options.takes
        ):
            messages = [
                "a fact file is taken as it is, so --teacher, --roster, --plan, --labels and --with don't apply"
            ]
    else:
        source = _source(placed.given)
        model_folder(ENCODER)  # fetched now, so that questions about topics later need no network
        earlier = stored_source(archive, placed.lesson)
        is_the_same = existing is not None and existing.fingerprint == placed.fingerprint
        if earlier:
            _keep_recordings(earlier, source, is_the_same, options)
        own = [Take(path, name=options.uploaded_as)] * is_a_recording(path)
        copies, messages = add_takes(source, [*own, *options.takes], options.speech_model, cleanup)
        found, failures = plugged_in(source.pieces) if source.transcript.pieces else ([], [])
        source.findings += found
        if earlier:
            same_voices = not source.transcript.recogniser or source.transcript == earlier.transcript
            _carry_over(earlier, source, is_the_same and same_voices, options)
            if is_the_same and not same_voices:
                name_voices_as_before(earlier, source)
        try:
            messages += [*failures, *source.transcript.warnings, *settle_teacher(source, options.teacher)]
            lesson, warnings = perceive(source, placed.lesson)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        messages += warnings
    header, before = lesson.header, existing.header if existing else lesson.header
    header.lesson = placed.lesson
    header.class_name = options.class_name or header.class_name or before.class_name
    header.title = header.title or before.title
    header.date = options.date or header.date or before.date
    with correcting(archive) if existing else nullcontext():
        _as_placed(archive, placed)
        overrides = stored_overrides(archive, placed.lesson)
        draft = Draft(lesson, source, overrides, placed.fingerprint, copies, placed.given.origin)
        header = draft.save(archive, replace=existing is not None).header
    turns = sum(fact.predicate == "turn" for fact in lesson.facts)
    speakers = who_is_who(header) if source else ""
    status: Literal["imported", "replaced"] = "replaced" if existing else "imported"
    return Imported(path, status, placed.lesson, turns, messages, speakers, what_is_seen(header))


def who_is_who(header: LessonHeader) -> str:
    roles = {role: [p.name for p in header.people if p.role == role] for role in ("teacher", "student", "unknown")}
    return "; ".join(f"{role}: {listed(names)}" for role, names in roles.items() if names)


def _source(given: Given) -> Source:
    path, options = given.path, given.options
    transcript = Transcript([]) if is_a_recording(path) else READERS[path.suffix.lower()](path)
    if not transcript.pieces and not is_a_recording(path):
        raise InputError("; ".join([f"{path}: it holds no speech", *transcript.warnings]))
    if options.labels and not (transcript.pieces and transcript.pieces[0].row):
        raise InputError(f"{path}: --labels reads the codes in a spreadsheet, and this is none")
    return Source(
        file=given.name.name.encode(errors="replace").decode(),
        transcript=transcript,
        roster=_roster(options.roster),
        plan=read_plan(options.plan) if options.plan else [],
        labels=sheet_labels(path) if options.labels else {},
    )


def _keep_recordings(earlier: Source, source: Source, same_file: bool, options: ImportOptions) -> None:
    """What was heard and seen in a recording is not worked out again, unless it could now come out differently."""
    is_timed_by_one = any(recording.gives_the_times for recording in earlier.recordings)
    is_timed = bool(source.transcript.pieces) and all(piece.start is not None for piece in source.transcript.pieces)
    if same_file:
        listens_again = options.speech_model and earlier.transcript.recogniser and is_a_recording(Path(source.file))
        source.transcript = earlier.transcript if is_timed_by_one and not listens_again else source.transcript
        source.recordings = earlier.recordings
    elif is_timed:
        source.recordings = [r.model_copy(update={"gives_the_times": False}) for r in earlier.recordings]
    elif earlier.recordings and source.transcript.pieces:
        if not take_earlier_times(earlier, source):
            raise InputError(
                f"{source.file}: it has no times, and is too unlike the lesson to keep its recording; use --id NAME"
            )
        source.recordings = earlier.recordings
    kept = {recording.key for recording in source.recordings}
    source.findings = [findings for findings in earlier.findings if findings.recording in kept]


def _carry_over(earlier: Source, source: Source, same_file: bool, options: ImportOptions) -> None:
    """Corrections survive a re-import. In a changed file, "Speaker 2" may be someone else, so those don't."""
    source.reassigned = earlier.reassigned
    keys = {key for key in source.keys if same_file or not re.search(r"\d", key)}
    if options.teacher:
        keys -= {key for key, role in earlier.roles.items() if role == "teacher"}
    source.names = {key: name for key, name in earlier.names.items() if key in keys}
    source.roles = {key: role for key, role in earlier.roles.items() if key in keys}
    if same_file:
        source.roster, source.plan = source.roster or earlier.roster, source.plan or earlier.plan
        source.labels = source.labels or earlier.labels
