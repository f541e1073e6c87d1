"""The small copy of a recording that the web page plays. It has none of the original's metadata, such as its place."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from io import BytesIO
from pathlib import Path
from typing import IO, Any, Self

import av
from PIL import Image

from lessonlens.perception.recordings.media import RATE, Media, Picture
from lessonlens.runtime.progress import progress
from lessonlens.schema.lessons import Seat

BETWEEN_PICTURES = 0.2
_LONGER_SIDE = 854
_MILLISECOND = Fraction(1, 1000)


class PlayableCopy:
    """WebM, which every browser plays."""

    def __init__(self, media: Media, file: IO[bytes]) -> None:
        self._media, self._seconds = media, 0
        self._container = av.open(file, "w", "webm")
        self._sound: Any = None
        self._film: Any = None
        if media.has_sound:
            options = {"b": "24k", "compression_level": "2"}
            self._sound = self._container.add_stream("libopus", RATE, options, layout="mono", format="flt")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._container.close()

    def passing(self, pictures: Iterable[tuple[float, Picture]]) -> Iterator[tuple[float, Picture]]:
        """Copies the pictures on their way to a detector, so that the video is decoded once."""
        for time, picture in pictures:
            if self._film is None:
                scale = min(_LONGER_SIDE / max(picture.shape), 1)
                height, width = (max(round(side * scale / 2) * 2, 2) for side in picture.shape[:2])
                options = {"b": "250k", "deadline": "realtime", "cpu-used": "8", "g": "25"}
                self._film = self._container.add_stream("libvpx", 5, options, width=width, height=height)
                self._film.codec_context.time_base = _MILLISECOND
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame.pts, frame.time_base = round(time / _MILLISECOND), _MILLISECOND
            self._container.mux(self._film.encode(frame))
            self._add_sound(time)
            yield time, picture

    def finish(self) -> None:
        for time in progress(range(self._seconds, int(self._media.sound_length) + 31, 30), "Keeping a copy to play"):
            self._add_sound(time)
        for stream in filter(None, (self._sound, self._film)):
            self._container.mux(stream.encode())

    def _add_sound(self, until: float) -> None:
        while self._sound and self._seconds < min(until, self._media.sound_length):
            frame = av.AudioFrame.from_ndarray(self._media.sound(self._seconds, self._seconds + 1)[None], "flt", "mono")
            frame.sample_rate, frame.pts, frame.time_base = RATE, self._seconds * RATE, Fraction(1, RATE)
            self._container.mux(self._sound.encode(frame))
            self._seconds += 1


def seat_picture(copy: Path, seat: Seat) -> bytes:
    """A JPEG of whoever sits there, cut from the copy when it is asked for."""
    with av.open(str(copy)) as container:
        container.seek(int(seat.seen_at * av.time_base))
        for frame in container.decode(video=0):
            if frame.time >= seat.seen_at - BETWEEN_PICTURES / 2:
                break
    image = Image.fromarray(frame.to_ndarray(format="rgb24"))
    left, top, right, bottom = (edge * side for edge, side in zip(seat.box, image.size * 2, strict=True))
    image.crop((left - 4, top - 4, right + 4, bottom + 4)).save(jpeg := BytesIO(), "JPEG")
    return jpeg.getvalue()
