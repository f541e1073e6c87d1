"""Files and folders into the archive."""

import datetime
import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import IO, Literal

from pydantic import ValidationError

from lessonlens.archive.store import Archive, Entry
from lessonlens.linking.embeddings import ENCODER
from lessonlens.perception.grounding import perceive
from lessonlens.perception.labels import sheet_labels
from lessonlens.perception.plugins import plugged_in
from lessonlens.perception.readers import READERS
from lessonlens.perception.readers.fact_files import read_fact_file
from lessonlens.perception.readers.files import read_bytes
from lessonlens.perception.readers.plan import read_plan
from lessonlens.perception.readers.roster import read_roster
from lessonlens.perception.recordings.kinds import EXTENSIONS, is_a_recording
from lessonlens.perception.source import Source
from lessonlens.perception.teacher import settle_teacher
from lessonlens.perception.transcript import Transcript
from lessonlens.policy.wording import listed
from lessonlens.runtime.hub import model_folder
from lessonlens.runtime.progress import progress
from lessonlens.schema.errors import InputError, first_problem
from lessonlens.schema.lessons import LessonHeader, Person
from lessonlens.workflows.correcting import Draft, stored_overrides, stored_source
from lessonlens.workflows.recording import (
    Take,
    add_takes,
    name_voices_as_before,
    recording_hash,
    take_earlier_times,
    what_is_seen,
)

_FACT_FILE = ".jsonl"
_NO_LESSON = re.compile("readme|licen[cs]e|source|notice", re.IGNORECASE)


@dataclass(frozen=True)
class ImportOptions:
    teacher: str | None = None
    roster: Path | None = None
    id: str | None = None
    replace: bool = False
    class_name: str | None = None
    date: datetime.date | None = None
    plan: Path | None = None
    labels: bool = False
    """Take the codes in a spreadsheet as human facts."""
    uploaded_as: str | None = None
    """The file's own name, where it came through the web page."""
    takes: Sequence[Take] = ()
    """More recordings of the one lesson."""
    speech_model: str | None = None


@dataclass(frozen=True)
class Imported:
    path: Path
    status: Literal["imported", "replaced", "unchanged", "failed"]
    lesson: str | None = None
    turns: int = 0
    messages: list[str] = field(default_factory=list)
    """Why it failed, or else what the person importing it should know."""
    speakers: str = ""
    """Who a transcript's labels were taken to be, so that a mistake shows at once."""
    recordings: list[str] = field(default_factory=list)


def import_paths(archive: Archive, paths: Sequence[Path], options: ImportOptions) -> Iterator[Imported]:
    """One bad file does not stop the rest."""
    in_folder = dict(pair for path in paths for pair in _files(path, options))
    files = _together(list(in_folder))
    if (options.id is not None or options.takes) and len(files) != 1:
        raise InputError(f"{'--with adds to' if options.takes else '--id names'} one lesson, so give one file with it")
    roster = read_roster(options.roster) if options.roster else []
    written: set[str | None] = set()
    for path, beside in progress(files.items(), "Importing"):
        try:
            with ExitStack() as cleanup:
                own = replace(options, takes=[*map(Take, beside), *options.takes])
                result = _import(archive, path, in_folder[path], own, roster, written, cleanup)
        except InputError as error:
            result = Imported(path, "failed", messages=[str(error)])
        written.add(result.lesson)
        yield result


def _together(files: list[Path]) -> dict[Path, list[Path]]:
    """Each lesson's main file, with its recordings. In one folder, lesson.vtt and lesson.mp4 are one lesson."""
    mains = sorted((file for file in files if file.suffix.lower() != _FACT_FILE), key=is_a_recording, reverse=True)
    main_of = {file.with_suffix(""): file for file in mains}
    lessons: dict[Path, list[Path]] = {}
    for file in files:
        main = main_of[file.with_suffix("")] if is_a_recording(file) else file
        lessons.setdefault(main, []).extend([file] * (main != file))
    return lessons


def _files(path: Path, options: ImportOptions) -> list[tuple[Path, bool]]:
    beside = {file.resolve() for file in (options.roster, options.plan, *(take.path for take in options.takes)) if file}
    if not path.is_dir():
        return [(path, False)]
    found = [
        (file, True)
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in (*READERS, *EXTENSIONS, _FACT_FILE)
        and file.is_file()
        and not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
        and file.resolve() not in beside
        and not _NO_LESSON.fullmatch(file.stem)
    ]
    if not found:
        raise InputError(f"{path}: the folder holds no transcripts, recordings or fact files")
    return found


def _import(
    archive: Archive,
    path: Path,
    in_folder: bool,
    options: ImportOptions,
    roster: list[Person],
    written: set[str | None],
    cleanup: ExitStack,
) -> Imported:
    suffix = path.suffix.lower()
    if suffix not in (*READERS, *EXTENSIONS, _FACT_FILE) and path.exists():
        raise InputError(f"{path}: LessonLens reads {', '.join([*READERS, *EXTENSIONS])} and .facts.jsonl files")
    fingerprint = recording_hash(path) if is_a_recording(path) else hashlib.sha256(read_bytes(path)).hexdigest()
    lesson = read_fact_file(path) if suffix == _FACT_FILE else None
    wanted = options.id if options.id is not None else lesson.header.lesson if lesson else _name(path, options).stem
    try:
        LessonHeader(lesson=wanted)
    except ValidationError as error:
        raise InputError(f"{path}: {first_problem(error)}") from error
    if _joins_its_recording(archive.find(wanted), fingerprint, options.takes):
        options = replace(options, replace=True)
    lesson_id, existing = _place(archive, wanted, fingerprint, options.replace, written)
    if existing and not options.replace:
        has_options = options.teacher or options.roster or options.class_name or options.date or options.plan
        has = {recording.file for recording in existing.header.recorded_with}
        has_more = (
            options.labels
            or options.speech_model
            or any(take.path.name not in has or take.offset is not None for take in options.takes)
        )
        hint = ["to apply new options or recordings to it, add --replace"] if has_options or has_more else []
        return Imported(path, "unchanged", lesson_id, existing.turns, hint)
    if lesson_id != wanted and not existing and not in_folder and not options.uploaded_as:
        raise InputError(f"{path}: a different file is already the lesson {wanted!r}; use --id NAME or --replace")
    messages: list[str] = []
    source, copies = None, dict[str, IO[bytes]]()
    if lesson is None:
        source = _source(path, options, roster)
        model_folder(ENCODER)  # fetched now, so that questions about topics later need no network
        earlier = stored_source(archive, lesson_id)
        is_the_same = existing is not None and existing.fingerprint == fingerprint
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
            lesson, warnings = perceive(source, lesson_id)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        messages += warnings
    elif options.teacher or roster or options.plan or options.labels or options.takes:
        messages = ["a fact file is taken as it is, so --teacher, --roster, --plan, --labels and --with don't apply"]
    header, before = lesson.header, existing.header if existing else lesson.header
    header.lesson = lesson_id
    header.class_name = options.class_name or header.class_name or before.class_name
    header.title = header.title or before.title
    header.date = options.date or header.date or before.date
    draft = Draft(lesson, source, stored_overrides(archive, lesson_id), fingerprint, copies)
    header = draft.save(archive, replace=existing is not None).header
    speakers = who_is_who(header) if source else ""
    turns = sum(fact.predicate == "turn" for fact in lesson.facts)
    status: Literal["imported", "replaced"] = "replaced" if existing else "imported"
    return Imported(path, status, lesson_id, turns, messages, speakers, what_is_seen(header))


def _joins_its_recording(entry: Entry | None, fingerprint: str, takes: Sequence[Take]) -> bool:
    """The lesson came from a recording alone, and that recording now comes with a transcript."""
    if entry is None or entry.fingerprint == fingerprint:
        return False
    came_from = {one.file for one in entry.header.recorded_with if entry.fingerprint.startswith(one.key)}
    return any(take.path.name in came_from for take in takes)


def who_is_who(header: LessonHeader) -> str:
    roles = {role: [p.name for p in header.people if p.role == role] for role in ("teacher", "student", "unknown")}
    return "; ".join(f"{role}: {listed(names)}" for role, names in roles.items() if names)


def _name(path: Path, options: ImportOptions) -> PurePath:
    return PurePath(options.uploaded_as or path.name)


def _source(path: Path, options: ImportOptions, roster: list[Person]) -> Source:
    transcript = Transcript([]) if is_a_recording(path) else READERS[path.suffix.lower()](path)
    if not transcript.pieces and not is_a_recording(path):
        raise InputError("; ".join([f"{path}: it holds no speech", *transcript.warnings]))
    if options.labels and not (transcript.pieces and transcript.pieces[0].row):
        raise InputError(f"{path}: --labels reads the codes in a spreadsheet, and this is none")
    return Source(
        file=_name(path, options).name.encode(errors="replace").decode(),
        transcript=transcript,
        roster=roster,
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


def _place(
    archive: Archive, wanted: str, fingerprint: str, replace: bool, written: set[str | None]
) -> tuple[str, Entry | None]:
    """The id that a file takes, and the lesson that is there. A file that was given "NAME-2" keeps it."""
    taken: dict[str, Entry] = {}
    lesson_id = wanted
    while entry := archive.find(lesson_id):
        if entry.fingerprint == fingerprint:
            return lesson_id, entry
        taken[lesson_id] = entry
        lesson_id = f"{wanted}-{len(taken) + 1}"
    if replace and taken and wanted not in written:
        return wanted, taken[wanted]
    return lesson_id, None
