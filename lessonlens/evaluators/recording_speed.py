"""Times recognition beside faster-whisper, and a whole import with its memory."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from faster_whisper import BatchedInferencePipeline, WhisperModel

from lessonlens.evaluators.recordings import whole_sound
from lessonlens.evaluators.spoken_lesson import write_wav
from lessonlens.perception.audio.diarization import diarize
from lessonlens.perception.audio.recognition import recognise
from lessonlens.perception.audio.segmentation import local_speakers
from lessonlens.perception.audio.whisper import converted
from lessonlens.perception.recordings.media import RATE, Media
from lessonlens.runtime.processors import cores


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def beside_peer(recording: Path, model: str) -> dict[str, Any]:
    """Multiples of real time, greedy and int8. Ours includes finding speech, languages, word times and loading."""
    sound = whole_sound(recording)
    peer = WhisperModel(str(converted(model)), "cpu", compute_type="int8", cpu_threads=cores())
    greedy: dict[str, Any] = {"beam_size": 1, "temperature": 0}
    with Media(recording) as media:
        stretches = diarize(media)
        times = {"ours": _seconds(lambda: (local_speakers(media), recognise(media, stretches, model)))}
    times["faster-whisper"] = _seconds(lambda: list(peer.transcribe(sound, **greedy)[0]))
    batched = BatchedInferencePipeline(peer)
    times["batched, with voice detection"] = _seconds(lambda: list(batched.transcribe(sound, **greedy)[0]))
    times["the same, with word times and languages"] = _seconds(
        lambda: list(batched.transcribe(sound, word_timestamps=True, multilingual=True, **greedy)[0])
    )
    return {name: round(len(sound) / RATE / seconds, 1) for name, seconds in times.items()}


def whole_import(recording: Path, model: str, minutes: int) -> dict[str, Any]:
    """The recording's sound, repeated to that length, through the command."""
    with tempfile.TemporaryDirectory() as folder:
        write_wav(path := Path(folder, "long.wav"), np.resize(whole_sound(recording), minutes * 60 * RATE))
        command = ["import", str(path), "--archive", folder, "--speech-model", model]
        program = "from lessonlens.cli.main import main; main()"
        start, peak = time.perf_counter(), 0
        child = psutil.Popen([sys.executable, "-c", program, *command], stdout=subprocess.DEVNULL)
        while child.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(one.memory_info().rss for one in [child, *child.children(recursive=True)]))
            time.sleep(0.05)
        if child.returncode:
            raise OSError("the import failed")
    return {"times real time": round(60 * minutes / (time.perf_counter() - start), 1), "peak GB": round(peak / 1e9, 2)}
