"""Trains the detector, calibrates it on lessons that it has not seen, and writes its weights."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from sklearn.metrics import f1_score

from lessonlens.perception.acts import HEADS, columns
from lessonlens.perception.detector import ADAPTER, BASE, SETTINGS, Array, Network
from lessonlens.perception.speech import KEPT_FROM
from lessonlens.perception.speech_acts import predicates
from lessonlens.perception.training.corpus import Corpus
from lessonlens.perception.training.network import UNKNOWN, Recipe, train_network
from lessonlens.runtime.hub import model_folder, quiet_transformers
from lessonlens.runtime.probabilities import calibration_error, softmax
from lessonlens.runtime.progress import progress
from lessonlens.runtime.training import save_adapter
from lessonlens.schema.facts import COUNTS_FROM

BINS = 15
_FEWEST_EXAMPLES = 10
_ROLE_HEAD = "role"


def train_detector(corpus: Corpus, recipe: Recipe, out: Path, checkpoints: Path) -> dict[str, Any]:
    quiet_transformers()
    save_adapter(train_network(model_folder(BASE), corpus.training, recipe, checkpoints), out / ADAPTER)
    return calibrate(corpus, out)


def calibrate(corpus: Corpus, weights: Path) -> dict[str, Any]:
    """Runs the network as users will, with 8-bit weights."""
    network = Network(weights)
    held_out = [(source, lesson) for source, lessons in corpus.held_out.items() for lesson in lessons]
    outputs = np.concatenate([network.outputs(lesson.utterances) for _, lesson in progress(held_out, "Calibrating")])
    labels = np.concatenate([lesson.labels for _, lesson in held_out])
    sources = np.concatenate([[source] * len(lesson.labels) for source, lesson in held_out])
    roles = np.array([utterance.role for _, lesson in held_out for utterance in lesson.utterances])
    settings: dict[str, Any] = {"temperatures": {_ROLE_HEAD: 1.0}, "misses": {}, "held_out": {}}
    for column, (name, head) in enumerate(HEADS.items()):
        if name == _ROLE_HEAD:
            continue
        known, own = labels[:, column] != UNKNOWN, outputs[:, columns(name)]
        settings["temperatures"][name] = temperature = _temperature(own[known], labels[known, column])
        chances = softmax(own / temperature)
        for source in corpus.held_out:
            rows = known & (sources == source)
            if (labels[rows, column] > 0).sum() >= _FEWEST_EXAMPLES:
                settings["held_out"].setdefault(source, {})[name] = _figures(name, chances[rows], labels[rows, column])
        if name != "start":
            heard = chances if head.role is None else chances[roles == head.role]
            settings["misses"] |= _misses(name, chances[known], labels[known, column], heard)
    (weights / SETTINGS).write_text(json.dumps(settings, indent=1) + "\n", encoding="utf-8")
    return settings


def _temperature(outputs: Array, gold: NDArray[np.int64]) -> float:
    def loss(temperature: float) -> float:
        return float(-np.log(softmax(outputs / temperature)[np.arange(len(gold)), gold] + 1e-12).mean())

    return round(float(minimize_scalar(loss, bounds=(0.5, 4), method="bounded").x), 2)


def marked(chances: Array) -> NDArray[np.int64]:
    """A sentence's label is its most confident one that counts, or none."""
    return np.where(chances[:, 1:].max(1) >= COUNTS_FROM, chances[:, 1:].argmax(1) + 1, 0)


def _figures(head: str, chances: Array, gold: NDArray[np.int64]) -> dict[str, float]:
    """Macro-F1 with "none" for the talk moves; for the other heads, F1 of finding the act at all."""
    if head.endswith("_move"):
        f1 = f1_score(gold, marked(chances), average="macro")
    else:
        f1 = f1_score(gold > 0, chances[:, 0] <= 1 - COUNTS_FROM)
    error = calibration_error(chances.max(1), chances.argmax(1) == gold, BINS)
    return {"f1": round(float(f1), 3), "calibration_error": round(error, 3), "acts": int((gold > 0).sum())}


def _misses(head: str, chances: Array, gold: NDArray[np.int64], heard: Array) -> dict[str, float]:
    """An act that is found leaves a fact; so many again, in proportion, leave none."""
    misses = {}
    for index, predicate in enumerate(predicates(head), 1):
        # A question of the wrong kind, or praise for the wrong student, still leaves a fact.
        as_one = head in ("question", "praise")
        found, is_one = (1 - chances[:, 0], gold > 0) if as_one else (chances[:, index], gold == index)
        lost = ((found[is_one] < KEPT_FROM).sum() + 0.5) / (is_one.sum() + 1)
        rate = (1 - heard[:, 0] if head == "praise" else heard[:, index]).mean()
        misses[predicate] = round(float(rate * lost), 4)
    return misses
