"""Writes a T5 model as two ONNX graphs with 8-bit weights: one reads a question, one takes a step.

A traced export needs torch and over a minute at first use, and gives no cache that beams can share.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from lessonlens.runtime.adapters import Weights

# Each block of weights has its own scale, which keeps T5's few huge activations from drowning the rest.
_BLOCK = 128


class _Graph:
    def __init__(self, weights: Weights, config: dict[str, Any]) -> None:
        self.weights, self.config = weights, config
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def op(self, kind: str, *inputs: str | NDArray[Any], name: str = "", **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        name = name or f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [name], **attributes))
        return name

    def _constant(self, value: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(value, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def linear(self, x: str, layer: str) -> str:
        weight = self.weights[f"{layer}.weight"]
        blocks = weight.reshape(len(weight), -1, _BLOCK)
        scales = np.maximum(np.abs(blocks).max(-1, keepdims=True), 1e-12) / 127
        packed = (np.rint(blocks / scales) + 128).astype(np.uint8)
        shape = {"K": weight.shape[1], "N": weight.shape[0], "bits": 8, "block_size": _BLOCK}
        return self.op("MatMulNBits", x, packed, scales.ravel(), domain="com.microsoft", accuracy_level=4, **shape)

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

    def save(self, inputs: list[str], outputs: list[str], path: Path) -> None:
        ports = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in side]
            for side in (inputs, outputs)
        )
        graph = helper.make_graph(self.nodes, path.stem, next(ports), next(ports), self.constants)
        opsets = [helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=11)
        onnx.save(model, path, save_as_external_data=True, location=f"{path.stem}.data")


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
