"""The built-in model, merged and quantized once into the user's cache, and run by ONNX Runtime."""

import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lessonlens.agent.card import read_card
from lessonlens.agent.pieces import Codec
from lessonlens.runtime.compiling import compiled_folder, session
from lessonlens.runtime.hub import model_folder

Array = NDArray[np.float32]
_LAYOUT = 1


def _compile(folder: Path, weights_folder: Path) -> None:
    from safetensors.numpy import load_file

    from lessonlens.agent.backends.onnx_t5 import write_decoder, write_encoder
    from lessonlens.runtime.adapters import with_adapter

    card = read_card(weights_folder)
    base = model_folder(card.base)
    config = json.loads((base / "config.json").read_text(encoding="utf-8"))
    weights = {f"base.{name}": weight for name, weight in load_file(base / "model.safetensors").items()}
    weights = with_adapter(weights, weights_folder / "adapter.safetensors")
    write_encoder(weights, config, folder / "encoder.onnx")
    write_decoder(weights, config, folder / "decoder.onnx")
    tokens = Codec(base, card.pieces).first_piece
    for table, name in (("shared", "inputs"), ("lm_head", "outputs")):
        rows = np.concatenate([weights[f"base.{table}.weight"][:tokens], weights[f"piece_{name}"]])
        np.save(folder / f"{name}.npy", rows.astype(np.float16))
    for side in ("encoder", "decoder"):
        bias = weights[f"base.{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
        np.save(folder / f"{side}_bias.npy", bias)
    shutil.copyfile(base / "tokenizer.json", folder / "tokenizer.json")


def _buckets(distances: NDArray[np.int64], count: int, farthest: int = 128) -> NDArray[np.int64]:
    """T5's relative positions: exact when near, and logarithmic beyond."""
    exact = count // 2
    far = exact + (np.log(np.maximum(distances, 1) / exact) / np.log(farthest / exact) * (count - exact) + 1e-6)
    return np.where(distances < exact, distances, np.minimum(far.astype(np.int64), count - 1))


class CompiledModel:
    def __init__(self, weights: Path) -> None:
        folder = compiled_folder(
            f"synthesizer-{_LAYOUT}", __name__, weights / "adapter.safetensors", read_card(weights).base
        )
        with ThreadPoolExecutor() as threads:
            sessions = threads.map(session, [folder / "encoder.onnx", folder / "decoder.onnx"])
            self.codec = Codec(folder, read_card(weights).pieces)
            self._encoder, self._decoder = sessions
        self._inputs, self._outputs, self._encoder_bias, self._decoder_bias = (
            np.load(folder / f"{name}.npy", mmap_mode="r")
            for name in ("inputs", "outputs", "encoder_bias", "decoder_bias")
        )

    def read(self, tokens: list[int]) -> Array:
        offsets = np.arange(len(tokens))[None, :] - np.arange(len(tokens))[:, None]
        half = len(self._encoder_bias) // 2
        bias = self._encoder_bias[(offsets > 0) * half + _buckets(np.abs(offsets), half)].transpose(2, 0, 1)
        memory: Array = self._encoder.run(None, {"x": self._inputs[tokens][None].astype(np.float32), "bias": bias})[0]
        return memory

    def output_rows(self, tokens: list[int]) -> Array:
        rows: Array = self._outputs[tokens].astype(np.float32)
        return rows

    def step(self, tokens: list[int], past: Array, memory: Array) -> tuple[Array, Array]:
        """`past` is (layers × 2, beams, heads, steps so far, size)."""
        bias = self._decoder_bias[_buckets(np.arange(past.shape[3], -1, -1), len(self._decoder_bias))].T[:, None]
        inputs = {"x": self._inputs[tokens][:, None].astype(np.float32), "bias": bias, "past": past, "memory": memory}
        state, present = self._decoder.run(None, inputs)
        return state[:, 0], present


if __name__ == "__main__":
    _compile(Path(sys.argv[1]), Path(sys.argv[2]))
