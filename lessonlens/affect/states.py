"""The six states, and where the encoders' weights are."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

STATES = ("bored", "confused", "engaged", "frustrated", "happy", "neutral")
SHIPPED = Path(__file__).with_name("weights")
Array = NDArray[np.float32]


def weights_folder() -> Path:
    return Path(os.environ.get("LESSONLENS_AFFECT") or SHIPPED)


def entropy(chances: Array) -> Array:
    """Along the last axis: 0 when one state is certain, and 1 when all are as likely."""
    return np.asarray(-(chances * np.log(chances.clip(1e-9))).sum(-1) / np.log(chances.shape[-1]), np.float32)
