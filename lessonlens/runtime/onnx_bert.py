"""Writes an encoder of the BERT family as an ONNX graph, from its summed embeddings `x` to its last states."""

import json
import shutil
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from lessonlens.runtime.adapters import Weights, with_adapter
from lessonlens.runtime.onnx_graph import Graph

_FIRST_POSITION = 2  # RoBERTa keeps the first two for padding


class BertGraph(Graph):
    def dense(self, x: str, layer: str) -> str:
        return self.op("Add", self.linear(x, layer), self.weights[f"{layer}.bias"])

    def coarse_dense(self, x: str, layer: str) -> str:
        """Faster, with one scale for the whole input. Weights take 7 bits, since 8 overflow on older processors."""
        weight = self.weights[f"{layer}.weight"]
        scales = np.maximum(np.abs(weight).max(1), 1e-12) / 63
        packed, zeros = np.rint(weight.T / scales).astype(np.int8), np.zeros(len(scales), np.int8)
        bias = self.weights[f"{layer}.bias"]
        return self.op("DynamicQuantizeMatMul", x, packed, scales, zeros, bias, domain="com.microsoft")

    def norm(self, x: str, layer: str) -> str:
        scale, bias = (self.weights[f"{layer}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return self.op("LayerNormalization", x, scale, bias, epsilon=self.config["layer_norm_eps"])

    def encoder(self, x: str, prefix: str, coarse: bool = False) -> str:
        """`coarse` suits one text at a time: in a batch, each text's result would depend on the others."""
        dense = self.coarse_dense if coarse else self.dense
        x = self.norm(x, f"{prefix}embeddings")
        for index in range(self.config["num_hidden_layers"]):
            layer = f"{prefix}encoder.layer.{index}"
            parts = [dense(x, f"{layer}.attention.self.{part}") for part in ("query", "key", "value")]
            mixed = self.op(
                "MultiHeadAttention", *parts, domain="com.microsoft", num_heads=self.config["num_attention_heads"]
            )
            x = self.norm(
                self.op("Add", x, dense(mixed, f"{layer}.attention.output.dense")), f"{layer}.attention.output"
            )
            # A few of these activations are huge, so this layer always has a scale for each block.
            wide = self.op("Gelu", dense(x, f"{layer}.intermediate.dense"))
            x = self.norm(self.op("Add", x, self.dense(wide, f"{layer}.output.dense")), f"{layer}.output")
        return x

    def save_embeddings(self, prefix: str, first_position: int, folder: Path) -> None:
        """As files that can be mapped, since a lesson uses few of the rows."""
        words, positions, kinds = (
            self.weights[f"{prefix}embeddings.{name}_embeddings.weight"] for name in ("word", "position", "token_type")
        )
        np.save(folder / "words.npy", words.astype(np.float16))
        np.save(folder / "positions.npy", positions[first_position:] + kinds[0])


def tuned_roberta(base: Path, adapter: Path, folder: Path, coarse: bool) -> Weights:
    """Writes it to a folder, with its heads applied to each token, for one text at a time."""
    stored = load_file(base / "model.safetensors")
    weights = with_adapter(
        {name.replace("roberta.", "encoder.", 1): weight for name, weight in stored.items()}, adapter
    )
    graph = BertGraph(weights, json.loads((base / "config.json").read_text(encoding="utf-8")))
    states = graph.encoder("x", "encoder.", coarse)
    graph.op("Add", graph.op("MatMul", states, weights["heads.weight"].T), weights["heads.bias"], name="outputs")
    graph.save(["x"], ["outputs"], folder / "encoder.onnx")
    graph.save_embeddings("encoder.", _FIRST_POSITION, folder)
    shutil.copyfile(base / "tokenizer.json", folder / "tokenizer.json")
    return weights
