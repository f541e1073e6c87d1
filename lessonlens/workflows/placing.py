"""Which files an import takes, and which lesson each becomes. This is settled before any work is shared."""

import datetime
import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import count
from pathlib import Path, PurePath
from typing import Literal, NamedTuple

from pydantic import ValidationError

from lessonlens.archive.store import Archive, Entry
from lessonlens.perception.readers import READERS
from lessonlens.perception.readers.details import read_details
from lessonlens.perception.readers.fact_files import read_header
from lessonlens.perception.readers.files import read_bytes
from lessonlens.perception.recordings.kinds import EXTENSIONS, is_a_recording
from lessonlens.runtime.progress import progress
from lessonlens.schema.errors import InputError, first_problem
from lessonlens.schema.lessons import LessonHeader
from lessonlens.workflows.recording import Take, recording_hash

FACT_FILE = ".jsonl"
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
    details: Path | None = None
    """A sheet with each file's own class, date, teacher and roster."""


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


@dataclass(frozen=True)
class Given:
    """A lesson's main file."""

    path: Path
    in_folder: bool
    options: ImportOptions
    lacks_details: bool = False

    @property
    def name(self) -> PurePath:
        return PurePath(self.options.uploaded_as or self.path.name)

    @property
    def origin(self) -> str | None:
        return None if self.options.uploaded_as else _origin(self.path)


def _origin(path: Path) -> str:
    """Its folder and its name, as hashes, since either may be a child's."""
    return "/".join(hashlib.sha256(os.fsencode(part)).hexdigest()[:32] for part in (path.parent.resolve(), path.name))


@dataclass(frozen=True)
class Placed:
    given: Given
    fingerprint: str
    lesson: str
    replaces: str | None = None
    """The file of the lesson that is there."""


def given_files(paths: Sequence[Path], options: ImportOptions) -> list[Given]:
    details = read_details(options.details) if options.details else None
    others = [options.roster, options.plan, options.details, *(take.path for take in options.takes)]
    others += [row.get("roster") for row in details.rows.values()] if details else []
    in_folder = dict(pair for path in paths for pair in _files(path, {file.resolve() for file in others if file}))
    files = _together(list(in_folder))
    if (options.id is not None or options.takes) and len(files) != 1:
        raise InputError(f"{'--with adds to' if options.takes else '--id names'} one lesson, so give one file with it")
    given = []
    for path, beside in files.items():
        own = details.of(path) if details else {}
        takes = [*map(Take, beside), *options.takes]
        given.append(Given(path, in_folder[path], replace(options, takes=takes, **own or {}), own is None))
    return given


def place(archive: Archive, files: Sequence[Given]) -> list[Placed | Imported | None]:
    """An `Imported` needs no work. None is for a second copy of a file, which has to wait for the first."""
    identities = [_identified(given) for given in progress(files, "Checking")]
    found = [
        one
        if isinstance(one, Imported)
        else _Found(given, *one, _same(archive, given, *one), _own(archive, given, one[0]))
        for given, one in zip(files, identities, strict=True)
    ]
    known = [one for one in found if isinstance(one, _Found)]
    unchanged = {one.same.header.lesson for one in known if one.same}
    placer = _Placer(archive, unchanged, unchanged | {one.own.header.lesson for one in known if one.own})
    return [one if isinstance(one, Imported) else placer.place(one) for one in found]


def _same(archive: Archive, given: Given, wanted: str, fingerprint: str) -> Entry | None:
    """A file that was given "NAME-2" keeps it, and so does one in a folder that has only been renamed."""
    found = archive.made_from(fingerprint)
    lesson = next((lesson for lesson in found if _is_called(lesson, wanted)), None)
    if lesson is None and found and given.in_folder:
        folder, beside = (
            _origin(given.path).partition("/")[0],
            _origins_in(given.path.parent, given.path.parent.stat().st_mtime_ns),
        )
        gone = (one for one, origin in found.items() if origin and origin.startswith(folder) and origin not in beside)
        lesson = next(gone, None) if given.path.suffix.lower() != FACT_FILE else None
    return None if lesson is None else archive.find(lesson)


@lru_cache(maxsize=1)
def _origins_in(folder: Path, changed: int) -> set[str]:
    return set(map(_origin, folder.iterdir()))


def _own(archive: Archive, given: Given, wanted: str) -> Entry | None:
    lessons, options = archive.made_at(given.origin), given.options
    if not lessons and options.replace and options.class_name and options.date:
        # The folder may have been moved.
        lessons = [one.lesson for one in archive.listing.of_class(options.class_name) if one.date == options.date]
    return next((archive.find(lesson) for lesson in lessons if _is_called(lesson, wanted)), None)


def _is_called(lesson: str, wanted: str) -> bool:
    return bool(re.fullmatch(r"(-\d+)?", lesson.removeprefix(wanted))) and lesson.startswith(wanted)


class _Found(NamedTuple):
    given: Given
    wanted: str
    fingerprint: str
    same: Entry | None
    """The lesson that was made from these bytes."""
    own: Entry | None
    """The one that was made from a file at this place."""


def _identified(given: Given) -> tuple[str, str] | Imported:
    """The id that it asks for, and its fingerprint."""
    path, suffix = given.path, given.path.suffix.lower()
    try:
        if given.lacks_details:
            raise InputError(f"{path}: no row of {given.options.details} names this file or its folder")
        if suffix not in (*READERS, *EXTENSIONS, FACT_FILE) and path.exists():
            raise InputError(f"{path}: LessonLens reads {', '.join([*READERS, *EXTENSIONS])} and .facts.jsonl files")
        fingerprint = recording_hash(path) if is_a_recording(path) else hashlib.sha256(read_bytes(path)).hexdigest()
        own = read_header(path).lesson if suffix == FACT_FILE else given.name.stem
        return LessonHeader(lesson=own if given.options.id is None else given.options.id).lesson, fingerprint
    except InputError as error:
        return Imported(path, "failed", messages=[str(error)])
    except ValidationError as error:
        return Imported(path, "failed", messages=[f"{path}: {first_problem(error)}"])


@dataclass
class _Placer:
    archive: Archive
    unchanged: set[str]
    claimed: set[str]
    placed: set[tuple[str, str]] = field(default_factory=set)
    numbers: dict[str, "count[int]"] = field(default_factory=dict)

    def place(self, found: _Found) -> Placed | Imported | None:
        given, wanted, fingerprint, same, own = found
        options = given.options
        if same and not options.replace:
            return Imported(given.path, "unchanged", same.header.lesson, same.turns, _hints(options, same))
        if (wanted, fingerprint) in self.placed:
            return None
        self.placed.add((wanted, fingerprint))
        own = own if own and own.header.lesson not in self.unchanged else None
        there = same or own or self.archive.find(wanted)
        is_another = given.in_folder and there is not None and _is_plainly_another(there.header, options)
        is_free = bool(same or own) or not (wanted in self.claimed or is_another)
        if is_free and (not there or options.replace or _joins_its_recording(there, fingerprint, options.takes)):
            placed = Placed(given, fingerprint, there.header.lesson if there else wanted, there.file if there else None)
        elif own and given.in_folder:
            cause = f"it has changed since it became the lesson {own.header.lesson!r}; "
            cause += "use --replace, or if it is another lesson, give it another name"
            return Imported(given.path, "failed", messages=[f"{given.path}: {cause}"])
        elif given.in_folder or options.uploaded_as:
            numbered = (f"{wanted}-{number}" for number in self.numbers.setdefault(wanted, count(2)))
            placed = Placed(
                given, fingerprint, next(n for n in numbered if not (n in self.claimed or self.archive.find(n)))
            )
        else:
            cause = f"a different file is already the lesson {wanted!r}; use --id NAME or --replace"
            return Imported(given.path, "failed", messages=[f"{given.path}: {cause}"])
        self.claimed.add(placed.lesson)
        return placed


def _is_plainly_another(header: LessonHeader, options: ImportOptions) -> bool:
    pairs = ((header.class_name, options.class_name), (header.date, options.date))
    return any(stored and given and stored != given for stored, given in pairs)


def _hints(options: ImportOptions, existing: Entry) -> list[str]:
    header = existing.header
    has = {recording.file for recording in existing.header.recorded_with}
    has_options = options.class_name not in (None, header.class_name) or options.date not in (None, header.date)
    has_options |= bool(options.plan or (options.roster and not header.everyone_listed))
    has_options |= bool(options.teacher) and not any(
        p.role == "teacher" and p.name == options.teacher for p in header.people
    )
    has_takes = any(take.path.name not in has or take.offset is not None for take in options.takes)
    is_news = has_options or options.labels or options.speech_model or has_takes
    return ["to apply new options or recordings to it, add --replace"] if is_news else []


def _together(files: list[Path]) -> dict[Path, list[Path]]:
    """Each lesson's main file, with its recordings. In one folder, lesson.vtt and lesson.mp4 are one lesson."""
    mains = sorted((file for file in files if file.suffix.lower() != FACT_FILE), key=is_a_recording, reverse=True)
    main_of = {file.with_suffix(""): file for file in mains}
    lessons: dict[Path, list[Path]] = {}
    for file in files:
        main = main_of[file.with_suffix("")] if is_a_recording(file) else file
        lessons.setdefault(main, []).extend([file] * (main != file))
    return lessons


def _files(path: Path, beside: set[Path]) -> list[tuple[Path, bool]]:
    if not path.is_dir():
        return [(path, False)]
    found = [
        (file, True)
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in (*READERS, *EXTENSIONS, FACT_FILE)
        and file.is_file()
        and not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
        and file.resolve() not in beside
        and not _NO_LESSON.fullmatch(file.stem)
    ]
    if not found:
        raise InputError(f"{path}: the folder holds no transcripts, recordings or fact files")
    return found


def _joins_its_recording(entry: Entry | None, fingerprint: str, takes: Sequence[Take]) -> bool:
    """The lesson came from a recording alone, and that recording now comes with a transcript."""
    if entry is None or entry.fingerprint == fingerprint:
        return False
    came_from = {one.file for one in entry.header.recorded_with if entry.fingerprint.startswith(one.key)}
    return any(take.path.name in came_from for take in takes)
