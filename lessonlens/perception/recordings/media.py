"""A recording's sound and pictures, read a little at a time so that memory stays flat."""

import tempfile
import threading
import wave
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from math import ceil
from pathlib import Path
from typing import Any, Self

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from numpy.typing import NDArray

from lessonlens.perception.recordings.kinds import MAX_HOURS
from lessonlens.policy.wording import clock
from lessonlens.runtime.progress import progress
from lessonlens.schema.errors import InputError

RATE = 16000
Samples = NDArray[np.float32]
Picture = NDArray[np.uint8]
# A playlist named lesson.mp4 would otherwise open other files or addresses.
_ONLY_MEDIA = {"format_whitelist": "mov,wav,w64,mp3,flac,ogg,aac,aiff,asf,amr,matroska,avi,mpegts"}
_MOST_PIXELS = 8192 * 4320
_WIDEST = 1920
_GAP, _MOST_LOST = 0.1, 2.0


class Media:
    """Times are seconds from the start of the file."""

    def __init__(self, path: Path) -> None:
        self.path, self.warnings = path, list[str]()
        self._decoded = tempfile.TemporaryFile()  # noqa: SIM115 (it has no name, so even a crash leaves no sound behind)
        self._reading = threading.Lock()
        with self._opened() as container:
            self.has_sound = bool(container.streams.audio)
            self.has_picture = (film := _film(container)) is not None
            self._stated = max((container.duration or 0) / av.time_base, _stated_by_a_wav(path))
            if film and film.width * film.height > _MOST_PIXELS:
                raise InputError(f"{path}: its picture is over the limit of 8K")
        if not self.has_sound and not self.has_picture:
            raise InputError(f"{path}: it has no audio track and no picture")
        self._check_length(self._stated)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._decoded.close()

    @cached_property
    def duration(self) -> float:
        return max(self.sound_length, self._picture_length)

    @cached_property
    def sound_length(self) -> float:
        if not self.has_sound:
            return 0
        for _ in progress(self._decode_sound(), "Reading the sound", ceil(self._stated / 60)):
            pass
        if not (length := self._decoded.tell() / 2 / RATE):
            raise self._damaged("its audio track is empty or can't be decoded")
        if max(length, self._picture_length) < self._stated - max(_MOST_LOST, 0.02 * self._stated):
            self.warnings.append(
                f"it seems to be damaged or cut short: {clock(length)} of {clock(self._stated)} could be read"
            )
        return length

    def sound(self, start: float, end: float) -> Samples:
        """Mono, at 16,000 samples a second, from -1 to 1. Outside the recording it is silence."""
        first, last = round(start * RATE), round(end * RATE)
        samples = np.zeros(last - first, np.float32)
        if self.sound_length and last > 0:
            with self._reading:
                self._decoded.seek(2 * max(first, 0))
                read = np.frombuffer(self._decoded.read(2 * (last - max(first, 0))), np.int16)
            samples[max(-first, 0) :][: len(read)] = read / 32768
        return samples

    def pictures(self, every: float) -> Iterator[tuple[float, Picture]]:
        """Upright RGB pictures, about `every` seconds apart, each with its time."""
        with self._opened() as container:
            if (film := _film(container)) is None:
                return
            film.thread_type = "AUTO"
            due = 0.0
            for time, frame in self._frames(container, film):
                if time is not None and time >= due - 1e-3:
                    due = (round(time / every, 2) // 1 + 1) * every
                    scale = min(1, _WIDEST / max(frame.width, frame.height))
                    width, height = round(frame.width * scale), round(frame.height * scale)
                    picture = frame.to_ndarray(format="rgb24", width=width, height=height, interpolation="AREA")
                    yield max(time, 0), np.ascontiguousarray(np.rot90(picture, round(frame.rotation / 90)))
        if not due:
            raise self._damaged("its picture can't be decoded")

    @cached_property
    def _picture_length(self) -> float:
        """From the packets, since a browser's recordings state no length."""
        with self._opened() as container:
            film, end = _film(container), 0.0
            for packet in container.demux(film) if film else ():
                if packet.pts is not None:
                    end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base) - _zero(container))
            return self._check_length(end)

    def _decode_sound(self) -> Iterator[None]:
        """Yields once for each minute."""
        resamplers: dict[object, av.AudioResampler] = {}
        minutes = 0
        with self._opened() as container:
            for time, frame in self._frames(container, container.streams.best("audio")):
                # A gap in the track stays a gap, or the sound would run ahead of the picture.
                if time is not None and time - self._decoded.tell() / 2 / RATE > _GAP:
                    self._decoded.seek(2 * round(time * RATE))
                frame.pts, layout = None, (frame.format.name, frame.layout.name, frame.sample_rate)
                if layout not in resamplers:
                    resamplers = {layout: av.AudioResampler("s16", "mono", RATE)}
                for mono in resamplers[layout].resample(frame):
                    self._decoded.write(memoryview(mono.planes[0])[: 2 * mono.samples])
                if self._check_length(self._decoded.tell() / 2 / RATE) // 60 > minutes:
                    minutes += 1
                    yield

    def _frames(self, container: InputContainer, stream: Any) -> Iterator[tuple[float | None, Any]]:
        """A bad packet is passed over. Many would leave holes that look like silence, so then the file is refused."""
        lost, zero = 0.0, _zero(container)
        for packet in container.demux(stream):
            try:
                frames = packet.decode()
            except av.FFmpegError:
                lost += float((packet.duration or 0) * packet.time_base) or 0.03
                if lost > _MOST_LOST:
                    raise self._damaged(f"over {_MOST_LOST:.0f} seconds of it can't be decoded") from None
                continue
            for frame in frames:
                yield None if frame.time is None else self._check_length(frame.time - zero), frame

    @contextmanager
    def _opened(self) -> Iterator[InputContainer]:
        try:
            with av.open(f"file:{self.path}", options=_ONLY_MEDIA, metadata_errors="ignore") as container:
                yield container
        except av.FFmpegError as error:
            raise self._damaged(error.strerror or "it can't be decoded") from error

    def _check_length(self, seconds: float) -> float:
        if seconds > MAX_HOURS * 3600:
            raise InputError(f"{self.path}: it is over the limit of {MAX_HOURS} hours; split it")
        return seconds

    def _damaged(self, cause: str) -> InputError:
        return InputError(
            f"{self.path}: it is damaged, or is not a recording ({cause.lower()}); copy or export it again"
        )


def _film(container: InputContainer) -> av.VideoStream | None:
    """A song's cover is a video stream too."""
    return next((s for s in container.streams.video if not s.disposition & Disposition.attached_pic), None)


def _stated_by_a_wav(path: Path) -> float:
    """FFmpeg takes a WAV's length from its size, and so can't tell that it was cut short."""
    with suppress(wave.Error, EOFError, RuntimeError, ZeroDivisionError), wave.open(str(path)) as file:
        # One that was streamed states the largest size that there is.
        if file.getnframes() * file.getnchannels() * file.getsampwidth() < 2**31 - 2**16:
            return float(file.getnframes() / file.getframerate())
    return 0


def _zero(container: InputContainer) -> float:
    return (container.start_time or 0) / av.time_base


def at_level(samples: Samples, decibels: float) -> Samples:
    """A child at the back of the room is as loud to a model as the teacher beside the microphone."""
    level = max(float(np.sqrt(np.mean(samples**2))), 1e-5)
    return samples * np.float32(10 ** (decibels / 20) / level)
