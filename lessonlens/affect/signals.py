"""The voice and face encoders: a frozen wav2vec2 or ResNet, and a head that knows only the states it was trained on."""

import io
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import numpy as np
from safetensors.numpy import load_file, save_file

from lessonlens.affect.states import STATES, Array
from lessonlens.runtime.hub import model_folder, quiet_transformers
from lessonlens.runtime.probabilities import softmax
from lessonlens.schema.errors import InputError

Signal = Literal["voice", "face"]
SIGNALS: tuple[Signal, ...] = ("voice", "face")
_BASES = {"voice": "facebook/wav2vec2-base-960h", "face": "microsoft/resnet-50"}
_RATE, _SHORTEST, _LONGEST = 16_000, 0.5, 30
_VOICE_LAYERS = 5
"""Later ones were tuned to spell, and have lost the tone."""
_SIDE, _MOST_PIXELS = 224, 40_000_000
_MEAN, _SPREAD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


@dataclass(frozen=True)
class Head:
    states: list[int]
    """Places in STATES."""
    weights: Array
    """A row for each of those, with its bias last."""

    def chances(self, features: Array) -> Array:
        """NaN for a state that it can't speak on."""
        found = np.full(len(STATES), np.nan, np.float32)
        found[self.states] = softmax(self.weights @ np.append(features, np.float32(1)))
        return found

    def save(self, path: Path) -> None:
        save_file({"states": np.array(self.states), "weights": np.ascontiguousarray(self.weights, np.float32)}, path)


@cache
def head(folder: Path, signal: Signal) -> Head:
    if not (path := folder / f"{signal}.safetensors").is_file():
        raise InputError(f"{folder}: it holds no {signal} encoder; `lessonlens train affect` writes one")
    stored = load_file(path)
    return Head(stored["states"].tolist(), stored["weights"])


@cache
def _network(signal: Signal) -> Any:
    from transformers import AutoModel

    quiet_transformers()
    shape: dict[str, Any] = {"num_hidden_layers": _VOICE_LAYERS} if signal == "voice" else {}
    return AutoModel.from_pretrained(model_folder(_BASES[signal], ("*.safetensors",)), **shape).eval()


def features(signal: Signal, file: bytes) -> Array:
    if not all(map(find_spec, ("av", "PIL"))):
        raise InputError('this needs the recordings extra; in the project\'s folder, run: pip install ".[recordings]"')
    import torch

    inputs = torch.from_numpy(_sound(file) if signal == "voice" else _picture(file))[None]
    with torch.inference_mode():
        if signal == "voice":
            states = _network(signal)(inputs).last_hidden_state[0]
            return np.asarray(torch.cat([states.mean(0), states.std(0)]), np.float32)
        # A smile is a shape in one place, so a coarse layout is kept, from before the layers that name objects.
        maps = _network(signal)(inputs, output_hidden_states=True).hidden_states[3]
        return np.asarray(torch.nn.functional.adaptive_avg_pool2d(maps, 3).flatten(), np.float32)


def _sound(file: bytes) -> Array:
    import av

    pieces, length = [], 0
    try:
        # Only plain sound files: a playlist could make the decoder open other files.
        with av.open(
            io.BytesIO(file), "r", options={"format_whitelist": "wav,flac,ogg,mp3,matroska,webm,mov,mp4,m4a"}
        ) as container:
            resampler = av.AudioResampler("flt", "mono", _RATE)
            for frame in (piece for raw in container.decode(audio=0) for piece in resampler.resample(raw)):
                pieces.append(frame.to_ndarray()[0])
                if (length := length + frame.samples) > _LONGEST * _RATE:
                    break
    except (av.FFmpegError, IndexError) as error:
        raise InputError("the voice is not a sound file that can be read") from error
    samples = np.concatenate(pieces) if pieces else np.zeros(0)
    if not _SHORTEST * _RATE <= length <= _LONGEST * _RATE or not samples.std() > 0:
        raise InputError(f"the voice must be {_SHORTEST:g} to {_LONGEST} seconds of sound")
    return np.asarray((samples - samples.mean()) / samples.std(), np.float32)


def _picture(file: bytes) -> Array:
    from PIL import Image, ImageOps

    try:
        with Image.open(io.BytesIO(file), formats=("JPEG", "PNG", "WEBP")) as image:
            if image.width * image.height > _MOST_PIXELS:
                raise InputError(f"the face is over the limit of {_MOST_PIXELS // 10**6} megapixels")
            fitted = ImageOps.fit((ImageOps.exif_transpose(image) or image).convert("RGB"), (_SIDE, _SIDE))
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError("the face is not a JPEG, PNG or WebP picture that can be read") from error
    return np.asarray(((np.asarray(fitted) / 255 - _MEAN) / _SPREAD).transpose(2, 0, 1), np.float32)
