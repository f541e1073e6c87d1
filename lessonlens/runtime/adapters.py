"""LoRA adapters: small enough to ship, and folded into the base model when it loads."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

Weights = dict[str, NDArray[np.float32]]


def with_adapter(base: Mapping[str, NDArray[np.float32]], adapter: Path) -> Weights:
    """The base weights with the adapter's updates added, and the weights that it holds whole."""
    tuned = {name: weight.astype(np.float32) for name, weight in load_file(adapter).items()}
    weights = dict(base)
    for name, weight in tuned.items():
        layer, _, part = name.rpartition(".")
        if part == "lora_A":
            weights[f"{layer}.weight"] = base[f"{layer}.weight"] + tuned[f"{layer}.lora_B"] @ weight
        elif part != "lora_B":
            weights[name] = weight
    return weights
