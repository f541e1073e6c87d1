"""Recordings for tests, made on the spot."""

import struct
from pathlib import Path

import av
import matplotlib.cbook
import numpy as np
from PIL import Image, ImageDraw, ImageFont

RATE = 16000
CODECS = {"m4a": "aac", "wav": "pcm_s16le", "mp3": "libmp3lame", "flac": "flac", "webm": "libopus"}
SPOKEN = """
Ms. Vega | Good morning, everyone. Today we are going to add fractions. What is one half plus one quarter?
2
Ben | I am stuck on the first problem. Can you help me, please?
Ms. Vega | Of course. Draw both fractions on a number line. What do you notice?
4
Grace | I think it is three quarters, because one half is the same as two quarters.
Ms. Vega | Well done. That is all for today.
"""


def write_media(path, sound=None, pictures=(), each=1.0):
    """Each picture is shown for `each` seconds."""
    kind = path.suffix[1:].lower()
    with av.open(str(path), "w") as container:
        if pictures:
            width, height = pictures[0].size
            film = container.add_stream("libvpx" if kind == "webm" else "libx264", 5, width=width, height=height)
        if sound is not None:
            track = container.add_stream(CODECS.get(kind, "aac"), 48000, layout="stereo")
            frame = av.AudioFrame.from_ndarray(np.float32(sound)[None], "flt", "mono")
            frame.sample_rate, frame.pts = RATE, 0
            container.mux([*track.encode(frame), *track.encode()])
        for picture in pictures:
            for _ in range(round(5 * each)):
                container.mux(film.encode(av.VideoFrame.from_ndarray(np.asarray(picture), "rgb24")))
        if pictures:
            container.mux(film.encode())
    return path


def held_upright(path: Path):
    """Marks an MP4 as a phone does: its pictures are to be turned a quarter clockwise."""
    data = bytearray(path.read_bytes())
    at = data.index(b"tkhd") + 44
    data[at : at + 36] = struct.pack(">9i", 0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30)
    path.write_bytes(data)
    return path


def slide(text, with_a_person=False):
    picture = Image.new("RGB", (960, 540), "white")
    ImageDraw.Draw(picture).text((40, 60), text, "black", ImageFont.load_default(48))
    if with_a_person:
        with matplotlib.cbook.get_sample_data("grace_hopper.jpg") as file:
            picture.paste(Image.open(file).resize((307, 360)), (620, 180))
    return picture


def tune(seconds):
    time = np.arange(seconds * RATE) / RATE
    pitch = 220 * 2 ** (np.array([0, 4, 7, 12, 9, 5, 2, 7])[(time * 3).astype(int) % 8] / 12)
    return sum(np.sin(2 * np.pi * pitch * n * time) / n for n in (1, 2, 3)) * np.exp(-3 * (time * 3 % 1)) * 0.3
