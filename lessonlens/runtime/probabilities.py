"""From a model's outputs to probabilities, and how well those match what happens."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def softmax(outputs: NDArray[np.float32]) -> NDArray[np.float32]:
    odds = np.exp(outputs - outputs.max(-1, keepdims=True))
    shares: NDArray[np.float32] = odds / odds.sum(-1, keepdims=True)
    return shares


def calibration_error(chances: ArrayLike, outcomes: ArrayLike, bins: int) -> float:
    """Expected calibration error, over bins of equal width."""
    stated = np.asarray(chances)
    placed = np.minimum((stated * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(placed, stated - np.asarray(outcomes))).sum() / max(len(stated), 1))
