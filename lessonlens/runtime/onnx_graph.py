"""Builds an ONNX graph with 8-bit weights. A traced export needs torch, and over a minute at first use."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from lessonlens.runtime.adapters import Weights

# Each block of weights has its own scale, which keeps a few huge activations from drowning the rest.
_BLOCK = 128


class Graph:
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

    def save(self, inputs: list[str], outputs: list[str], path: Path) -> None:
        ports = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in side]
            for side in (inputs, outputs)
        )
        graph = helper.make_graph(self.nodes, path.stem, next(ports), next(ports), self.constants)
        opsets = [helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=11)
        onnx.save(model, path, save_as_external_data=True, location=f"{path.stem}.data")
