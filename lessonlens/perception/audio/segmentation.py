"""Who speaks at each instant of a 10-second window, by pyannote's model. Across windows, speakers are unrelated."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from lessonlens.perception.recordings.media import RATE, Media, Samples
from lessonlens.runtime.compiling import session
from lessonlens.runtime.hub import model_folder
from lessonlens.runtime.processors import cores
from lessonlens.runtime.progress import progress

MODEL = "onnx-community/pyannote-segmentation-3.0"
FRAME_SAMPLES = 270
FRAME = FRAME_SAMPLES / RATE
FRAMES, STEP = 589, 295
"""In a window, and from one window to the next."""
_WINDOW = 10
_LEAD = 360 / RATE
"""A frame hears 991 samples; starting this much early centres it on its own 270."""
_WIDEST_RANGE = 0.05
# The model's classes are nobody, each of three speakers, and each pair of them.
_SPEAKERS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32)


@cache
def _network() -> Any:
    return session(model_folder(MODEL, ("onnx/model.onnx",)) / "onnx/model.onnx", threads=1)


def local_speakers(media: Media) -> NDArray[np.float32]:
    """For each window, frame and speaker, the chance that they are speaking."""
    network = _network()

    def judged(index: int) -> NDArray[np.float32]:
        start = index * STEP * FRAME - _LEAD
        sound = media.sound(start, start + _WINDOW)
        if not sound.any():
            return np.zeros((FRAMES, 3), np.float32)
        chances: NDArray[np.float32] = (
            np.exp(network.run(None, {"input_values": _evened(sound)[None, None]})[0][0]) @ _SPEAKERS
        )
        return chances

    count = max(ceil((media.sound_length / FRAME - FRAMES) / STEP), 0) + 1
    with ThreadPoolExecutor(cores()) as workers:
        return np.stack(list(progress(workers.map(judged, range(count)), "Finding speech", count)))


def _evened(sound: Samples) -> Samples:
    """Beside a loud voice, the model takes a very faint one for silence."""
    levels = maximum_filter1d(np.sqrt((sound.reshape(-1, RATE // 10) ** 2).mean(1)), 15)
    gains = (_WIDEST_RANGE * levels.max() / levels.clip(1e-5)).clip(1)
    smooth = np.interp(np.linspace(0, len(gains) - 1, len(sound)), range(len(gains)), gains)
    return np.asarray(sound * smooth, np.float32)


def joined(windows: NDArray[np.float32]) -> NDArray[np.float32]:
    """From windows to one row for each frame. The model is surest in a window's middle."""
    weights = np.hamming(FRAMES).astype(np.float32)[:, None]
    total = np.zeros(((len(windows) - 1) * STEP + FRAMES, windows.shape[2]), np.float32)
    weighed = np.zeros((len(total), 1), np.float32)
    for index, window in enumerate(windows):
        total[index * STEP :][:FRAMES] += window * weights
        weighed[index * STEP :][:FRAMES] += weights
    return total / weighed


def runs(active: NDArray[np.bool_], bridged: float, shortest: float) -> Iterator[tuple[float, float]]:
    """The start and end of each stretch of active frames, across gaps shorter than `bridged`."""
    starts, ends = np.flatnonzero(np.diff(active, prepend=False, append=False)).reshape(-1, 2).T * FRAME
    apart = np.flatnonzero(starts[1:] - ends[:-1] >= bridged)
    for start, end in zip([*starts[:1], *starts[apart + 1]], [*ends[apart], *ends[-1:]], strict=True):
        if end - start >= shortest:
            yield float(start), float(end)
