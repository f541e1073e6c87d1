"""Adds a recording to what a lesson is perceived from."""

import tempfile
from dataclasses import dataclass, replace
from math import ceil
from typing import IO

from lessonlens.perception.plugins import plugged_in
from lessonlens.perception.recordings.media import Media
from lessonlens.perception.recordings.playback import BETWEEN_PICTURES, PlayableCopy
from lessonlens.perception.source import Source
from lessonlens.perception.transcript import Piece
from lessonlens.runtime.progress import progress
from lessonlens.schema.errors import InputError
from lessonlens.schema.lessons import Recording

_BUILT_IN = ("posture", "rapidocr")


@dataclass(frozen=True)
class Added:
    copy: IO[bytes]
    """For the web page to play."""
    messages: list[str]


def add_recording(source: Source, media: Media, name: str, key: str, offset: float | None, model: str | None) -> Added:
    """The first recording with speech gives a lesson its words, unless a transcript did. Each gives what it shows."""
    earlier = next((recording for recording in source.recordings if recording.key == key), None)
    recording = earlier or Recording(
        file=name, key=key, duration=round(media.duration, 2), has_sound=media.has_sound, has_picture=media.has_picture
    )
    is_placed = earlier and (source.transcript.pieces or not earlier.gives_the_times)
    messages = [] if is_placed else _place(source, recording, media, offset, model)
    if not earlier:
        source.recordings.append(recording)
    elif offset is not None:
        source.move(key, offset)
    found, failures = plugged_in(media, key)
    source.findings = [kept for kept in source.findings if kept.recording != key or kept.detector in _BUILT_IN] + found
    copy = tempfile.TemporaryFile()  # noqa: SIM115 (with no name, so that an interrupted import leaves nothing)
    with PlayableCopy(media, copy) as playable:
        total = ceil(media.duration / BETWEEN_PICTURES) if media.has_picture else 0
        pictures = playable.passing(progress(media.pictures(BETWEEN_PICTURES), "Watching the video", total))
        if media.has_picture and not earlier:
            from lessonlens.perception.video.watching import watch

            watched = watch(pictures, media.duration, 1 + max((seat.number for seat in source.seats), default=0))
            recording.seats, recording.most_in_view = watched.seats, watched.most_in_view
            source.findings += [findings.model_copy(update={"recording": key}) for findings in watched.findings]
            if watched.most_in_view and not watched.seats:
                messages.append(
                    "nobody stays in one place in the picture, so raised hands and turned heads are unknown"
                )
        for _ in pictures:
            pass
        playable.finish()
    return Added(copy, [*media.warnings, *messages, *failures])


def _place(source: Source, recording: Recording, media: Media, offset: float | None, model: str | None) -> list[str]:
    pieces = source.transcript.pieces
    recording.offset = offset or 0
    if not pieces:
        return _take_words(source, recording, media, model)
    if any(piece.start is None for piece in pieces):
        return _take_times(source, recording, media, model)
    if offset is not None:
        return []
    from lessonlens.perception.recordings.syncing import found_offset

    if (found := found_offset(pieces, media)) is None:
        return [f"{recording.file} is taken to start with the lesson; if it doesn't, give its offset"]
    recording.offset = found
    return [
        f"{recording.file} starts {abs(found):.1f} seconds {'before' if found < 0 else 'into'} the lesson, by its sound"
    ]


def _take_words(source: Source, recording: Recording, media: Media, model: str | None) -> list[str]:
    if not media.has_sound:
        return [f"{recording.file} has no audio track, so it gives only what is seen"]
    from lessonlens.perception.audio.listening import listen

    heard = listen(media, model)
    if not any(piece.text for piece in heard.pieces):
        if not media.has_picture:
            raise InputError(f"{media.path}: no speech was heard in it")
        return [f"no speech was heard in {recording.file}, so it gives only what is seen"]
    source.transcript, source.file = replace(heard, pieces=_shifted(heard.pieces, recording.offset)), recording.file
    recording.gives_the_times = True
    return []


def _take_times(source: Source, recording: Recording, media: Media, model: str | None) -> list[str]:
    from lessonlens.perception.audio.listening import listen
    from lessonlens.perception.recordings.syncing import with_times

    heard = _shifted(listen(media, model).pieces, recording.offset) if media.has_sound else []
    if (timed := with_times(source.transcript.pieces, heard)) is None:
        why = "its words don't match what is heard" if media.has_sound else "the recording has no audio track"
        raise InputError(f"{media.path}: it can't be lined up with the transcript, which has no times: {why}")
    source.set_transcript(replace(source.transcript, pieces=timed))
    recording.gives_the_times = True
    return [f"the transcript had no times, so it takes them from {recording.file}"]


def _shifted(pieces: list[Piece], by: float) -> list[Piece]:
    def later(time: float | None) -> float:
        return round((time or 0) + by, 2)

    return [
        replace(
            piece,
            start=later(piece.start),
            end=later(piece.end),
            words=[replace(word, start=later(word.start), end=later(word.end)) for word in piece.words],
        )
        for piece in pieces
        if later(piece.start) >= 0
    ]
