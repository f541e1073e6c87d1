"""The text encoder: RoBERTa with an adapter, run by ONNX Runtime."""

import json
import re
import sys
from collections.abc import Collection
from functools import cache
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from lessonlens.affect.states import Array, weights_folder
from lessonlens.runtime.compiling import compiled_folder, session
from lessonlens.runtime.hub import model_folder
from lessonlens.runtime.probabilities import softmax
from lessonlens.schema.errors import InputError

BASE = "FacebookAI/roberta-base"
ADAPTER, SETTINGS = "text.safetensors", "text.json"
NAME = "text-affect-1"
_LAYOUT = 1
_MOST_TOKENS = 256
_WORD = re.compile(r"[\w']+|[^\w\s.,]+")
_MOST_TRIED, _MOST_SHOWN, _WORTH_SHOWING = 40, 3, 0.3


def tokenizer_from(folder: Path) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_truncation(_MOST_TOKENS)
    return tokenizer


def as_given(text: str) -> str:
    """A first word is then the same token as anywhere else."""
    return " " + " ".join(text.encode(errors="replace").decode().replace("’", "'").split())


class Network:
    def __init__(self, weights: Path) -> None:
        if not (weights / ADAPTER).is_file():
            raise InputError(f"{weights}: it holds no affect model; `lessonlens train affect` writes one")
        folder = compiled_folder(f"affect-{_LAYOUT}", __name__, weights / ADAPTER, BASE)
        # One thread, so that a result is the same on any machine, and a caller can run one for each core.
        self._session, self._tokenizer = session(folder / "encoder.onnx", 1), tokenizer_from(folder)
        self._words, self._positions = (
            np.load(folder / f"{name}.npy", mmap_mode="r") for name in ("words", "positions")
        )

    def logits(self, text: str) -> Array:
        tokens = self._tokenizer.encode(as_given(text)).ids
        inputs = self._words[tokens] + self._positions[: len(tokens)]
        return np.asarray(self._session.run(None, {"x": inputs[None]})[0][0].mean(0), np.float32)


class TextEncoder:
    def __init__(self, weights: Path) -> None:
        self._network = Network(weights)
        settings = json.loads((weights / SETTINGS).read_text(encoding="utf-8"))
        self._temperature, self._biases = settings["temperature"], np.array(settings["biases"], np.float32)

    def _logits(self, text: str) -> Array:
        return np.asarray(self._network.logits(text) / self._temperature + self._biases, np.float32)

    def hear(self, text: str) -> Array:
        """The chance of each state."""
        return softmax(self._logits(text))

    def words_behind(self, text: str) -> list[str]:
        """Those without which the likeliest state loses most. It reads the text once for each."""
        text, own = as_given(text), self._logits(text)

        def odds(logits: Array) -> float:
            return float(logits[own.argmax()] - np.logaddexp.reduce(np.delete(logits, own.argmax())))

        words = sorted(dict.fromkeys(_WORD.findall(text)), key=len, reverse=True)[:_MOST_TRIED]
        losses = {word: odds(own) - odds(self._logits(without(text, [word]))) for word in words}
        ranked = sorted(losses, key=losses.__getitem__, reverse=True)[:_MOST_SHOWN]
        return [word for word in ranked if losses[word] > max(_WORTH_SHOWING * losses[ranked[0]], 0)]


def without(text: str, words: Collection[str]) -> str:
    return _WORD.sub(lambda found: "" if found[0] in words else found[0], as_given(text))


_loaded = cache(TextEncoder)


def text_encoder() -> TextEncoder:
    return _loaded(weights_folder())


def _compile(folder: Path, adapter_folder: Path) -> None:
    from lessonlens.runtime.onnx_bert import tuned_roberta

    tuned_roberta(model_folder(BASE), adapter_folder / ADAPTER, folder, coarse=False)


if __name__ == "__main__":
    _compile(Path(sys.argv[1]), Path(sys.argv[2]))
