"""Multilingual embeddings of short phrases, for words that match by meaning but not by stem."""

import json
import shutil
import sys
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lessonlens.runtime.compiling import compiled_folder, session
from lessonlens.runtime.hub import model_folder

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
Array = NDArray[np.float32]
_LAYOUT = 1
_BATCH = 128
_MOST_TOKENS = 32
_MOST_ENCODED = 400
_REMEMBERED = 50_000


class _Encoder:
    def __init__(self) -> None:
        from tokenizers import Tokenizer

        folder = compiled_folder(f"embeddings-{_LAYOUT}", __name__, None, ENCODER)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        self._session = session(folder / "encoder.onnx")
        self._words, self._positions = (
            np.load(folder / f"{name}.npy", mmap_mode="r") for name in ("words", "positions")
        )
        self._known: dict[str, Array] = {}

    def vectors(self, texts: Sequence[str]) -> Array:
        known = self._known = self._known if len(self._known) < _REMEMBERED else {}
        new = [text for text in dict.fromkeys(texts) if text not in known]
        by_length = defaultdict(list)
        for text, encoding in zip(new, self._tokenizer.encode_batch_fast(new), strict=True):
            by_length[len(encoding.ids)].append((text, encoding.ids))
        for length, group in by_length.items():
            for start in range(0, len(group), _BATCH):
                batch, tokens = zip(*group[start : start + _BATCH], strict=True)
                states = self._session.run(None, {"x": self._words[np.array(tokens)] + self._positions[:length]})[0]
                known.update(zip(batch, _unit(states.sum(1)), strict=True))
        return np.array([known[text] for text in texts])

    def rough_vectors(self, texts: Sequence[str]) -> Array:
        encodings = self._tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)
        words = np.asarray(self._words)
        return _unit(np.array([words[encoding.ids].sum(0, dtype=np.float32) for encoding in encodings]))


def _unit(vectors: Array) -> Array:
    scaled: Array = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return scaled


_encoder = cache(_Encoder)


def embedded(texts: Sequence[str]) -> Array:
    return _encoder().vectors(texts)


def similarities(phrase: str, others: Sequence[str]) -> Array:
    vectors = embedded([phrase, *others])
    scores: Array = vectors[1:] @ vectors[0]
    return scores


def nearest(phrase: str, others: Collection[str]) -> list[tuple[str, float]]:
    """The others with their similarity, best first. Of very many, only those whose tokens look promising."""
    ordered = sorted(others)
    if not ordered:
        return []
    if len(ordered) > _MOST_ENCODED:
        rough = _encoder().rough_vectors([phrase, *ordered])
        ordered = [ordered[index] for index in np.argsort(-(rough[1:] @ rough[0]))[:_MOST_ENCODED]]
    return sorted(zip(ordered, similarities(phrase, ordered).tolist(), strict=True), key=lambda pair: -pair[1])


def _compile(folder: Path) -> None:
    from safetensors.numpy import load_file

    from lessonlens.runtime.onnx_bert import BertGraph

    base = model_folder(ENCODER)
    weights = load_file(base / "model.safetensors")
    graph = BertGraph(weights, json.loads((base / "config.json").read_text(encoding="utf-8")))
    graph.op("Identity", graph.encoder("x", ""), name="states")
    graph.save(["x"], ["states"], folder / "encoder.onnx")
    graph.save_embeddings("", 0, folder)
    shutil.copyfile(base / "tokenizer.json", folder / "tokenizer.json")


if __name__ == "__main__":
    _compile(Path(sys.argv[1]))
