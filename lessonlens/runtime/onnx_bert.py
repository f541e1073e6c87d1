"""Writes an encoder of the BERT family as an ONNX graph, from its summed embeddings `x` to its last states."""

from pathlib import Path

import numpy as np

from lessonlens.runtime.onnx_graph import Graph


class BertGraph(Graph):
    def dense(self, x: str, layer: str) -> str:
        return self.op("Add", self.linear(x, layer), self.weights[f"{layer}.bias"])

    def norm(self, x: str, layer: str) -> str:
        scale, bias = (self.weights[f"{layer}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return self.op("LayerNormalization", x, scale, bias, epsilon=self.config["layer_norm_eps"])

    def encoder(self, x: str, prefix: str) -> str:
        x = self.norm(x, f"{prefix}embeddings")
        for index in range(self.config["num_hidden_layers"]):
            layer = f"{prefix}encoder.layer.{index}"
            parts = [self.dense(x, f"{layer}.attention.self.{part}") for part in ("query", "key", "value")]
            mixed = self.op(
                "MultiHeadAttention", *parts, domain="com.microsoft", num_heads=self.config["num_attention_heads"]
            )
            x = self._added(x, mixed, f"{layer}.attention.output")
            x = self._added(x, self.op("Gelu", self.dense(x, f"{layer}.intermediate.dense")), f"{layer}.output")
        return x

    def save_embeddings(self, prefix: str, first_position: int, folder: Path) -> None:
        """As files that can be mapped, since a lesson uses few of the rows."""
        words, positions, kinds = (
            self.weights[f"{prefix}embeddings.{name}_embeddings.weight"] for name in ("word", "position", "token_type")
        )
        np.save(folder / "words.npy", words.astype(np.float16))
        np.save(folder / "positions.npy", positions[first_position:] + kinds[0])

    def _added(self, x: str, update: str, layer: str) -> str:
        return self.norm(self.op("Add", x, self.dense(update, f"{layer}.dense")), layer)
