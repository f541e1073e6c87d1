"""Soft attention over whichever modalities are there."""

import json
from functools import cache
from pathlib import Path

import numpy as np

from lessonlens.affect.states import STATES, Array, entropy
from lessonlens.runtime.probabilities import softmax

MODALITIES = ("text", "voice", "face")
FILE = "fusion.json"


def fuse(chances: Array, attention: Array) -> tuple[Array, Array]:
    """The states' chances, and each modality's weight.

    `chances` is examples × modalities × states, with NaN where a modality is missing or was not trained on a state.
    `attention` has, for each modality, a bias and the weight of its entropy.
    """
    is_known = ~np.isnan(chances)
    text = np.where(is_known[:, :1], chances[:, :1], np.float32(1 / len(STATES)))
    # An encoder only shares out the chance that the text gives to its own states, so it never argues against the rest.
    spread = np.where(is_known, np.nan_to_num(chances) * (text * is_known).sum(2, keepdims=True), text)
    scores = attention[:, 0] + attention[:, 1] * entropy(np.nan_to_num(chances))
    weights = softmax(np.where(is_known.any(2), scores, -np.inf))
    return np.asarray((weights[..., None] * spread).sum(1), np.float32), weights


@cache
def attention_in(folder: Path) -> Array:
    fitted = json.loads((folder / FILE).read_text(encoding="utf-8"))
    return np.array([fitted[name] for name in MODALITIES], np.float32)
