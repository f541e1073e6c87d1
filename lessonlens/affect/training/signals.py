"""Fits the voice and face heads with people held out, and the attention that fuses them with the text."""

import json
import random
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

from lessonlens.affect.fusion import FILE, MODALITIES, fuse
from lessonlens.affect.signals import Head, Signal, features
from lessonlens.affect.states import STATES, Array
from lessonlens.affect.training.corpus import Example
from lessonlens.runtime.progress import progress
from lessonlens.schema.errors import InputError

_FOLDS = 5
_ENOUGH_TOGETHER, _ASSEMBLED = 50, 3000
Predictions = Mapping[Example, Array]


def features_of(signal: Signal, examples: Sequence[Example]) -> Array:
    found = []
    for path in progress([getattr(one, signal) for one in examples], f"Encoding each {signal}"):
        try:
            found.append(features(signal, path.read_bytes()))
        except (InputError, OSError) as error:
            raise InputError(f"{path}: {error}") from error
    return np.array(found)


def _fitted(inputs: Array, labels: Array) -> Head:
    mean, spread = inputs.mean(0), inputs.std(0) + 1e-3
    model = LogisticRegression(C=0.01, class_weight="balanced", max_iter=1000).fit((inputs - mean) / spread, labels)
    rows = np.c_[model.coef_ / spread, model.intercept_ - model.coef_ @ (mean / spread)]
    return Head(model.classes_.tolist(), np.vstack([0 * rows, rows]) if len(rows) == 1 else rows)


def train_head(signal: Signal, examples: Sequence[Example]) -> tuple[Head, Predictions]:
    """And for each example, the chances from a head that never met that person."""
    people, labels = [one.person for one in examples], np.array([STATES.index(one.state) for one in examples])
    if len(set(labels)) < 2 or any(
        len({one.person for one in examples if one.state == STATES[state]}) < _FOLDS for state in set(labels)
    ):
        raise InputError(f"the {signal} needs two states or more, each from at least {_FOLDS} people")
    inputs = features_of(signal, examples)
    whole = _fitted(inputs, labels)
    logits = np.zeros((len(examples), len(whole.states)))
    for taught, held in GroupKFold(_FOLDS).split(inputs, labels, people):
        weights = _fitted(inputs[taught], labels[taught]).weights
        logits[held] = inputs[held] @ weights[:, :-1].T + weights[:, -1]
    own = range(len(labels)), np.searchsorted(whole.states, labels)
    # It may be made less sure, but never surer: a few actors flatter it.
    warmth = minimize_scalar(lambda t: -log_softmax(logits / t, axis=1)[own].mean(), bounds=(1, 20)).x
    chances = np.full((len(examples), len(STATES)), np.nan, np.float32)
    chances[:, whole.states] = np.exp(log_softmax(logits / warmth, axis=1))
    return Head(whole.states, whole.weights / warmth), dict(zip(examples, chances, strict=True))


def together(predictions: Sequence[Predictions], seed: int = 0, present: float = 0.7) -> tuple[Array, Array]:
    """Examples × modalities × states, and the labels. Modalities are dropped at random, and one always stays.

    Without enough examples that have several, unrelated ones of the same state are put together.
    """
    chance, missing = random.Random(seed), np.full(len(STATES), np.nan, np.float32)
    joint = [one for one in predictions[0] if any(one in others for others in predictions[1:])]
    pools = [[[found for one, found in own.items() if one.state == state] for own in predictions] for state in STATES]
    rows, labels = [], []
    for _ in range(_ASSEMBLED):
        example = chance.choice(joint if len(joint) >= _ENOUGH_TOGETHER else list(predictions[0]))
        labels.append(state := STATES.index(example.state))
        if len(joint) >= _ENOUGH_TOGETHER:
            row = [own.get(example, missing) for own in predictions]
        else:
            row = [predictions[0][example], *(chance.choice(pool or [missing]) for pool in pools[state][1:])]
        kept = [one if chance.random() < present else missing for one in row]
        rows.append(row if np.isnan(kept).all() else kept)
    return np.array(rows), np.array(labels)


def train_fusion(predictions: Sequence[Predictions], out: Path) -> None:
    chances, labels = together(predictions)

    def loss(flat: Array) -> float:
        fused = fuse(chances, flat.reshape(len(MODALITIES), 2))[0]
        return float(-np.log(fused[np.arange(len(labels)), labels.astype(int)] + 1e-6).mean() + 0.003 * (flat**2).sum())

    fitted = minimize(loss, np.zeros(2 * len(MODALITIES)), method="Powell").x.reshape(-1, 2).round(3).tolist()
    (out / FILE).write_text(json.dumps(dict(zip(MODALITIES, fitted, strict=True))) + "\n", encoding="utf-8")
