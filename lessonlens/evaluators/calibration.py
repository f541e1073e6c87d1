"""Fits the confidence in a reading, and its threshold, on wording that the model was not trained on."""

import json
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from lessonlens.agent.backends.built_in import BuiltIn
from lessonlens.agent.card import UNFITTED, Calibration, features
from lessonlens.evaluators.accuracy import TopReading, top_readings
from lessonlens.evaluators.question_sets import opened

_MOST_WRONG = 0.01
"""Half the promised rate, as a margin for wording further afield."""
_PULL = 0.5


def calibrate(weights: Path) -> Calibration:
    with opened("calibration") as (lens, questions):
        lens.backends = [BuiltIn(weights)]
        calibration = fitted(top_readings(lens, questions), len(questions))
    (weights / "calibration.json").write_text(json.dumps(asdict(calibration), indent=1) + "\n", encoding="utf-8")
    return calibration


def fitted(readings: list[TopReading], questions: int) -> Calibration:
    """Logistic regression, pulled towards the unfitted weights: some gaps are too rare here to learn from."""
    names = list(UNFITTED.weights)
    rows = np.array([[1.0, *map(features(top.probability, top.gaps).__getitem__, names)] for top in readings])
    signs = np.array([1.0 if top.right else -1.0 for top in readings])
    prior = np.array([UNFITTED.intercept, *UNFITTED.weights.values()])
    repeats = len(readings) / len({top.question for top in readings})

    def loss(weights: np.ndarray) -> float:
        return float(
            np.logaddexp(0, -signs * (rows @ weights)).sum() / repeats + _PULL * ((weights - prior) ** 2).sum()
        )

    bounds = [(None, None), (0, None), *[(None, 0)] * (len(names) - 1)]
    intercept, *weights = minimize(loss, prior, bounds=bounds).x.round(3).tolist()
    calibration = Calibration(intercept, dict(zip(names, weights, strict=True)), 0)
    errors = [(calibration.confidence(top.probability, top.gaps), top.question) for top in readings if not top.right]
    for threshold in np.arange(0.6, 0.96, 0.01).round(2).tolist():
        if len({question for confidence, question in errors if confidence >= threshold}) <= _MOST_WRONG * questions:
            break
    return replace(calibration, reading_threshold=threshold)
