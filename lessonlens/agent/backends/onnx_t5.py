"""Writes a T5 model as two ONNX graphs: one reads a question, and one takes a step with a cache that beams share."""

from pathlib import Path
from typing import Any

import numpy as np

from lessonlens.runtime.adapters import Weights
from lessonlens.runtime.onnx_graph import Graph


class _Graph(Graph):
    def norm(self, x: str, layer: str, name: str = "") -> str:
        scale = self.weights[f"{layer}.weight"]
        return self.op("RMSNormalization", x, scale, name=name, epsilon=self.config["layer_norm_epsilon"])

    def heads(self, x: str, layer: str) -> str:
        """From (batch, length, width) to (batch, heads, length, size)."""
        split = self.op("Reshape", self.linear(x, layer), np.array([0, 0, self.config["num_heads"], -1]))
        return self.op("Transpose", split, perm=[0, 2, 1, 3])

    def attend(self, x: str, normed: str, keys: str, values: str, layer: str, biased: bool) -> str:
        scores = self.op("MatMul", self.heads(normed, f"{layer}.q"), self.op("Transpose", keys, perm=[0, 1, 3, 2]))
        shares = self.op("Softmax", self.op("Add", scores, "bias") if biased else scores)
        mixed = self.op("Transpose", self.op("MatMul", shares, values), perm=[0, 2, 1, 3])
        return self.op("Add", x, self.linear(self.op("Reshape", mixed, np.array([0, 0, -1])), f"{layer}.o"))

    def feed_forward(self, x: str, layer: str) -> str:
        normed, dense = self.norm(x, f"{layer}.layer_norm"), f"{layer}.DenseReluDense"
        gate = self.op("Gelu", self.linear(normed, f"{dense}.wi_0"), approximate="tanh")
        return self.op("Add", x, self.linear(self.op("Mul", gate, self.linear(normed, f"{dense}.wi_1")), f"{dense}.wo"))

    def stack(self, tensors: list[str], name: str) -> None:
        self.op("Concat", *(self.op("Unsqueeze", tensor, np.array([0])) for tensor in tensors), name=name, axis=0)


def write_encoder(weights: Weights, config: dict[str, Any], path: Path) -> None:
    """Gives `memory`: each decoder layer's keys and values for the question."""
    graph, x = _Graph(weights, config), "x"
    for block in range(config["num_layers"]):
        layer = f"base.encoder.block.{block}.layer"
        normed = graph.norm(x, f"{layer}.0.layer_norm")
        keys, values = (graph.heads(normed, f"{layer}.0.SelfAttention.{part}") for part in "kv")
        x = graph.feed_forward(graph.attend(x, normed, keys, values, f"{layer}.0.SelfAttention", True), f"{layer}.1")
    x = graph.norm(x, "base.encoder.final_layer_norm")
    layers = (f"base.decoder.block.{block}.layer.1.EncDecAttention" for block in range(config["num_decoder_layers"]))
    graph.stack([graph.heads(x, f"{layer}.{part}") for layer in layers for part in "kv"], "memory")
    graph.save(["x", "bias"], ["memory"], path)


def write_decoder(weights: Weights, config: dict[str, Any], path: Path) -> None:
    """Gives each beam's `state` after one more token, and the `present` keys and values to pass back as `past`."""
    graph, x = _Graph(weights, config), "x"
    present = []
    for block in range(config["num_decoder_layers"]):
        layer = f"base.decoder.block.{block}.layer"
        normed = graph.norm(x, f"{layer}.0.layer_norm")
        past, memory = (
            [graph.op("Gather", store, np.array(2 * block + i)) for i in (0, 1)] for store in ("past", "memory")
        )
        new = (graph.heads(normed, f"{layer}.0.SelfAttention.{part}") for part in "kv")
        keys, values = (graph.op("Concat", *pair, axis=2) for pair in zip(past, new, strict=True))
        present += [keys, values]
        x = graph.attend(x, normed, keys, values, f"{layer}.0.SelfAttention", True)
        x = graph.attend(
            x, graph.norm(x, f"{layer}.1.layer_norm"), memory[0], memory[1], f"{layer}.1.EncDecAttention", False
        )
        x = graph.feed_forward(x, f"{layer}.2")
    graph.norm(x, "base.decoder.final_layer_norm", name="state")
    graph.stack(present, "present")
    graph.save(["x", "bias", "past", "memory"], ["state", "present"], path)
