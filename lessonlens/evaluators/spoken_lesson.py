"""Speaks an invented bilingual lesson with text-to-speech, so that it can be imported as a recording."""

import shutil
import subprocess
import wave
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.signal import resample_poly

from lessonlens.perception.recordings.media import RATE, Samples
from lessonlens.runtime.compiling import quiet_onnxruntime
from lessonlens.runtime.hub import model_folder
from lessonlens.schema.errors import InputError
from lessonlens.schema.lessons import Lesson

SCRIPT = Path(__file__).with_suffix(".txt")
ASKED_FOR_HELP = ["Ben", "Lucía"]
_ENGLISH = {
    "Ms. Vega": "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
    "Ben": "en/en_US/john/medium/en_US-john-medium",
    "Grace": "en/en_GB/cori/high/en_GB-cori-high",
}
"""Piper's voices."""
_SPANISH = {"Lucía": "es-419+f3", "Mateo": "es-419+m1"}
"""eSpeak NG's."""
_SPOKEN_RATE, _WAV_HEADER = 22050, 44
_BETWEEN_TURNS, _BETWEEN_SENTENCES = 0.7, 0.3


@dataclass(frozen=True)
class Line:
    speaker: str
    language: str
    text: str
    start: float
    end: float


def speak(out: Path, script: str | None = None) -> list[Line]:
    lines, parts, time = [], [], 0.0
    for line in (script or SCRIPT.read_text(encoding="utf-8")).strip().splitlines():
        if line.startswith("#"):
            continue
        if "|" in line:
            speaker, text = (field.strip() for field in line.split("|"))
            parts.append(_spoken(speaker, text))
            lines.append(
                Line(
                    speaker,
                    "es" if speaker in _SPANISH else "en",
                    text,
                    time,
                    time + len(parts[-1]) / RATE - _BETWEEN_SENTENCES,
                )
            )
        parts.append(np.zeros(round(RATE * (_BETWEEN_TURNS if "|" in line else float(line))), np.float32))
        time = sum(map(len, parts)) / RATE
    sound = np.concatenate(parts)
    write_wav(out, 0.5 * sound + np.random.default_rng(0).normal(0, 0.001, len(sound)))
    return lines


def write_wav(out: Path, sound: Any) -> None:
    with wave.open(str(out), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((sound.clip(-1, 1) * 32767).astype("<i2").tobytes())


def names_by_ear(lesson: Lesson, lines: list[Line]) -> dict[str, str]:
    """What a teacher would call each voice, on hearing it."""
    heard: Counter[tuple[str, str]] = Counter()
    for turn in (fact for fact in lesson.facts if fact.predicate == "turn" and fact.args):
        for line in lines:
            heard[turn.args[0], line.speaker] += round(
                10 * max(min(turn.end or 0, line.end) - max(turn.start or 0, line.start), 0)
            )
    return {voice: name for (voice, name), _ in reversed(heard.most_common())}


@cache
def _voice(file: str) -> Any:
    quiet_onnxruntime()
    from piper import PiperVoice

    return PiperVoice.load(model_folder("rhasspy/piper-voices", (f"{file}.onnx", f"{file}.onnx.json")) / f"{file}.onnx")


def _spoken(speaker: str, text: str) -> Samples:
    from piper import SynthesisConfig

    if speaker in _SPANISH:
        if not shutil.which("espeak-ng"):
            raise InputError("the Spanish voices need the program espeak-ng; install it with the system's packages")
        command = ["espeak-ng", "-v", _SPANISH[speaker], "-s", "150", "--stdout"]
        wav = subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout
        sound = np.frombuffer(wav[_WAV_HEADER:], "<i2") / 32768
    else:
        # With no noise in it, the same script always gives the same sound.
        sentences = _voice(_ENGLISH[speaker]).synthesize(text, SynthesisConfig(noise_scale=0, noise_w_scale=0))
        pause = (0, round(_SPOKEN_RATE * _BETWEEN_SENTENCES))
        sound = np.concatenate([np.pad(sentence.audio_float_array, pause) for sentence in sentences])
    spoken: Samples = resample_poly(sound, RATE, _SPOKEN_RATE)
    return spoken
