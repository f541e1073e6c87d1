"""Recordings into a lesson: at import, or added to one that is stored."""

import hashlib
import math
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from lessonlens.archive.store import Archive
from lessonlens.perception.readers.clock import seconds
from lessonlens.perception.recordings.kinds import EXTENSIONS, MAX_RECORDING_BYTES, is_a_recording, require_the_extra
from lessonlens.perception.source import Source
from lessonlens.perception.speakers import is_a_stand_in, stated_role
from lessonlens.perception.teacher import settle_teacher
from lessonlens.perception.transcript import Word
from lessonlens.policy.wording import clock
from lessonlens.schema.errors import InputError
from lessonlens.schema.lessons import LessonHeader
from lessonlens.workflows.correcting import revising, stored_source

_FARTHEST = 24 * 3600


@dataclass(frozen=True)
class Take:
    """A recording, as the user gives it."""

    path: Path
    offset: float | None = None
    """The lesson's time when it starts. If None, it is found from the sound."""
    name: str | None = None

    def __post_init__(self) -> None:
        check_offset(self.offset or 0)


def check_offset(offset: float) -> float:
    if not math.isfinite(offset) or abs(offset) > _FARTHEST:
        raise InputError("an offset is a number of seconds, less than a day either way")
    return offset


def offset_seconds(text: str) -> float:
    if (size := seconds(text.strip().lstrip("+-"))) is None:
        raise InputError(f"the offset {text!r} is not a time; write seconds, such as 90 or -12.5, or 1:30")
    return check_offset(-size if text.strip().startswith("-") else size)


def recording_hash(path: Path) -> str:
    if not is_a_recording(path):
        raise InputError(f"{path}: a recording is one of {', '.join(EXTENSIONS)}")
    try:
        if not (size := path.stat().st_size):
            raise InputError(f"{path}: the file is empty")
        if size > MAX_RECORDING_BYTES:
            raise InputError(f"{path}: it is over the limit of {MAX_RECORDING_BYTES >> 30} GB; export a smaller copy")
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def add_takes(
    source: Source, takes: Sequence[Take], model: str | None, cleanup: ExitStack
) -> tuple[dict[str, IO[bytes]], list[str]]:
    """The copies to keep, by key, and what the user should know. Every file is opened before the long work starts."""
    if not takes:
        return {}, []
    require_the_extra(takes[0].path)
    from lessonlens.perception.recordings.adding import add_recording
    from lessonlens.perception.recordings.media import Media

    opened = {recording_hash(take.path)[:16]: (take, cleanup.enter_context(Media(take.path))) for take in takes}
    copies, messages = {}, []
    for key, (take, media) in opened.items():
        name = (take.name or take.path.name).encode(errors="replace").decode()
        added = add_recording(source, media, name, key, take.offset, model)
        copies[key] = cleanup.enter_context(added.copy)
        messages += added.messages
    return copies, messages


def add_to_lesson(archive: Archive, lesson_id: str, take: Take, model: str | None = None) -> list[str]:
    """The lesson can be corrected meanwhile, since this takes minutes."""
    archive.entry(lesson_id)
    if (before := stored_source(archive, lesson_id)) is None:
        raise InputError(f"{lesson_id!r} came as a fact file, which is taken as it is; import the recording by itself")
    source = before.model_copy(deep=True)
    with ExitStack() as cleanup:
        copies, messages = add_takes(source, [take], model, cleanup)
        with revising(archive, lesson_id) as draft:
            now = draft.source
            keys = [recording.key for recording in before.recordings]
            if now is None or now.transcript != before.transcript or [r.key for r in now.recordings] != keys:
                raise InputError(f"{lesson_id!r} was imported again meanwhile; add the recording once more")
            untouched = {recording.key: recording for recording in now.recordings if recording.key not in copies}
            now.recordings = [untouched.get(recording.key, recording) for recording in source.recordings]
            now.set_transcript(source.transcript)
            now.file, now.findings, draft.copies = source.file, source.findings, copies
            if not before.transcript.pieces:
                messages += [*now.transcript.warnings, *settle_teacher(now, None)]
            draft.perceive_afresh()
    return messages


def name_voices_as_before(earlier: Source, source: Source) -> None:
    """Heard again, a voice may get another number. Its name, and so its opt-out, goes with the time that it speaks."""
    before, shared = earlier.pieces, Counter[tuple[str, int]]()
    starts = [piece.start or 0 for piece in before]
    for piece, key in zip(source.labelled, source.keys, strict=True):
        middle = ((piece.start or 0) + (piece.end or 0)) / 2
        if is_a_stand_in(key) and before and middle <= (before[index := max(bisect(starts, middle) - 1, 0)].end or 0):
            shared[key, next(i for i, p in enumerate(before) if p.speaker == before[index].speaker)] += len(piece.text)
    for (key, index), _ in reversed(shared.most_common()):
        if name := before[index].speaker:
            source.names[key] = name
            source.roles |= {key: stated_role(role)} if (role := before[index].role) else {}


def take_earlier_times(earlier: Source, source: Source) -> bool:
    """For a transcript with no times that has been edited since its recording timed it."""
    from lessonlens.perception.recordings.syncing import with_times

    heard = [
        replace(p, words=p.words or [Word(p.text, p.start or 0, p.end or p.start or 0, 1)])
        for p in earlier.transcript.pieces
    ]
    if timed := with_times(source.transcript.pieces, heard):
        source.transcript = replace(source.transcript, pieces=timed)
    return bool(timed)


def what_is_seen(header: LessonHeader) -> list[str]:
    return [
        f"{recording.file}: {clock(recording.duration)}"
        + (f", from {recording.offset:g} s" if recording.offset else "")
        + (f"; people in view: {recording.most_in_view}; seats: {len(recording.seats)}" * recording.has_picture)
        for recording in header.recorded_with
    ]
