"""What ships with the built-in model besides its adapter."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from lessonlens.agent.accounting import Accountant
from lessonlens.linking.spelling import Lexicon
from lessonlens.policy.gate import Thresholds

WEIGHTS = Path(__file__).parent / "weights"


@dataclass(frozen=True)
class Calibration:
    """A logistic model of whether a reading is right, from its pooled probability and the gaps in its account."""

    intercept: float
    weights: Mapping[str, float]
    reading_threshold: float

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(reading=self.reading_threshold)

    def confidence(self, probability: float, gaps: Mapping[str, float]) -> float:
        score = self.intercept + sum(self.weights[name] * value for name, value in features(probability, gaps).items())
        return 1 / (1 + math.exp(-score))


def features(probability: float, gaps: Mapping[str, float]) -> dict[str, float]:
    clipped = min(max(probability, 1e-3), 1 - 1e-3)
    return {"log_odds": math.log(clipped / (1 - clipped)), **gaps}


UNFITTED = Calibration(
    0.0,
    {"log_odds": 1.0, "name": -5.0, "number": -5.0, "negation": -4.5, "comparison": -4.5, "capitalised_word": -2.0}
    | {"unknown_word": -1.0, "cue": -2.0},
    reading_threshold=0.7,
)
"""For other models, and the starting point for fitting the built-in one's."""


@dataclass(frozen=True)
class Card:
    base: str
    pieces: list[str]
    accountant: Accountant
    calibration: Calibration


@cache
def read_card(folder: Path = WEIGHTS) -> Card:
    model = json.loads((folder / "model.json").read_text(encoding="utf-8"))
    fitted = folder / "calibration.json"
    calibration = Calibration(**json.loads(fitted.read_text(encoding="utf-8"))) if fitted.exists() else UNFITTED
    return Card(model["base"], model["pieces"], Accountant(Lexicon(model["words"]), model["cues"]), calibration)
