"""The speech-act detector: a multilingual encoder with an adapter, run by ONNX Runtime."""

import json
import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from lessonlens.perception.acts import HEADS, OUTPUTS, Utterance, columns
from lessonlens.perception.windows import Encoded, Window, encode, windows
from lessonlens.runtime.compiling import compiled_folder, session
from lessonlens.runtime.hub import model_folder
from lessonlens.runtime.probabilities import softmax
from lessonlens.runtime.processors import cores
from lessonlens.runtime.progress import progress
from lessonlens.schema.errors import InputError

BASE = "FacebookAI/xlm-roberta-base"
WEIGHTS = Path(__file__).parent / "weights"
ADAPTER, SETTINGS = "detector.safetensors", "detector.json"
Array = NDArray[np.float32]
Chances = dict[str, Array]
"""For each head, a row for each sentence and a column for each label."""
_LAYOUT = 2
_MOST_THREADS = 8


class Network:
    def __init__(self, weights: Path) -> None:
        folder = compiled_folder(f"detector-{_LAYOUT}", __name__, weights / ADAPTER, BASE)
        with ThreadPoolExecutor() as threads:
            loading = threads.submit(session, folder / "encoder.onnx", 1)
            self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            self._session = loading.result()
        self._words, self._positions, self._features = (
            np.load(folder / f"{name}.npy", mmap_mode="r") for name in ("words", "positions", "features")
        )

    def outputs(self, utterances: Sequence[Utterance]) -> Array:
        lesson = encode(utterances, self.tokenizer)
        outputs = np.zeros((len(utterances), OUTPUTS), np.float32)
        cut = list(windows(lesson.bounds))
        # A window for each core is faster than all cores on one window.
        with ThreadPoolExecutor(min(cores(), _MOST_THREADS)) as threads:
            results = threads.map(partial(self._judged, lesson), cut)
            for window, judged in zip(progress(cut, "Marking speech acts"), results, strict=True):
                outputs[window.sentences] = judged
        return outputs

    def _judged(self, lesson: Encoded, window: Window) -> Array:
        tokens = lesson.tokens[window.tokens]
        inputs = (
            self._words[tokens]
            + self._positions[: len(tokens)]
            + np.einsum("tf,fw->tw", lesson.features[window.tokens], self._features)
        )
        by_token = self._session.run(None, {"x": inputs[None]})[0][0]
        edges = lesson.bounds[window.sentences.start : window.sentences.stop + 1] - window.tokens.start
        means: Array = np.add.reduceat(by_token[: edges[-1]], edges[:-1]) / np.diff(edges)[:, None]
        return means


class Detector:
    name = "speech-acts-2"

    def __init__(self, weights: Path) -> None:
        if not all((weights / file).is_file() for file in (ADAPTER, SETTINGS)):
            raise InputError(f"{weights}: it holds no detector; `lessonlens train detector` writes one")
        settings = json.loads((weights / SETTINGS).read_text(encoding="utf-8"))
        self._network = Network(weights)
        self._temperatures: dict[str, float] = settings["temperatures"]
        self.misses: dict[str, float] = settings["misses"]
        """For each predicate, the chance that a sentence holds one that leaves no fact."""

    def chances(self, utterances: Sequence[Utterance]) -> Chances:
        outputs = self._network.outputs(utterances)
        return {head: softmax(outputs[:, columns(head)] / self._temperatures[head]) for head in HEADS}


_loaded = cache(Detector)


def default_detector() -> Detector:
    return _loaded(Path(os.environ.get("LESSONLENS_DETECTOR") or WEIGHTS))


def _compile(folder: Path, weights_folder: Path) -> None:
    from lessonlens.runtime.onnx_bert import tuned_roberta

    weights = tuned_roberta(model_folder(BASE), weights_folder / ADAPTER, folder, coarse=True)
    np.save(folder / "features.npy", weights["features.weight"].T)


if __name__ == "__main__":
    _compile(Path(sys.argv[1]), Path(sys.argv[2]))
