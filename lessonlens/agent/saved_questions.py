"""Recognises the rule library's questions: any of them by its own words, and the built-in ones by a classifier too."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from safetensors import safe_open

from lessonlens.agent.card import WEIGHTS
from lessonlens.linking.embeddings import Array, embedded, similarities
from lessonlens.linking.question import SLOT
from lessonlens.linking.words import stem, words
from lessonlens.runtime.probabilities import softmax

CLASSIFIER = "saved_questions.safetensors"
OTHER = "other"
_FILLER = frozenset(words("a an the this that my our please today el la los las un una hoy por favor"))
_WHICH_STUDENTS = re.compile(r"\b(?:which|what) (?:of )?(?:students?|kids?|pupils?|children)\b")
_NOT = re.compile(r"\b(?:(did|was|were|had|have|has|does|do|is|are|could)n ?t|(can) t)\b")
_NARROWS = re.compile(
    r"\b(during|durante|before|antes|(first|second|last) (half|part)|(?<!time )\d+|at the (start|beginning|end)"
    r"|(in|after) (the )?(\w+ )?(warm-?up|discussion|example|test|quiz|(group|pair)s? ?work)"
    r"|(about|with) (?!the same|each|their|my|a |me\b|whom?\b|help|what|joint|shared)\w)"
)
_SURELY_OTHER = 0.05
_WORTH_OFFERING, _RESEMBLES, _MOST_OFFERED = 0.15, 0.7, 2


@lru_cache(maxsize=4096)
def terms(text: str) -> tuple[str, ...]:
    plain = " ".join(word for word in words(text) if word not in _FILLER)
    return tuple(map(stem, _NOT.sub(r"\1\2 not", _WHICH_STUDENTS.sub("who", plain)).split()))


def term_features(texts: Sequence[str], known: Mapping[str, int]) -> Array:
    features = np.zeros((len(texts), len(known)), np.float32)
    for row, text in zip(features, texts, strict=True):
        row[[known[term] for term in terms(text) if term in known]] = 1 / max(len(terms(text)), 1) ** 0.5
    return features


def worded_as(question: str, wordings: Mapping[str, Sequence[str]]) -> str | None:
    return next((name for name, texts in wordings.items() if terms(question) in map(terms, texts)), None)


def has_particulars(linked_question: str) -> bool:
    """A name, a topic or a window, for which a saved program has no place."""
    return bool(SLOT.search(re.sub(r"\bact\d+", "", linked_question)) or _NARROWS.search(linked_question))


@dataclass(frozen=True)
class _Classifier:
    names: list[str]
    known: dict[str, int]
    weights: dict[str, Array]


@cache
def _classifier(path: Path = WEIGHTS / CLASSIFIER) -> _Classifier:
    with safe_open(path, "np") as file:
        card = {name: json.loads(value) for name, value in file.metadata().items()}
        weights = {name: file.get_tensor(name).astype(np.float32) for name in file.keys()}  # noqa: SIM118
    return _Classifier(card["names"], {term: index for index, term in enumerate(card["terms"])}, weights)


def chances(question: str) -> dict[str, float]:
    """The likeliest built-in questions. A first look at the words spares most questions the embedding model."""
    model = _classifier()
    features = term_features([question], model.known)[0]
    if softmax(model.weights["glance"] @ np.append(features, 1))[1] < _SURELY_OTHER:
        return {}
    hidden = (model.weights["layer0"] @ np.concatenate([features, embedded([question])[0], [1]])).clip(0)
    found = softmax(model.weights["layer1"] @ np.append(hidden, 1)).tolist()
    ranked = sorted(zip(found, model.names, strict=True), reverse=True)
    return {name: chance for chance, name in ranked[:_MOST_OFFERED] if name != OTHER and chance >= _WORTH_OFFERING}


def resembling(question: str, wordings: Mapping[str, Sequence[str]]) -> list[str]:
    """Only to offer, since an embedding can't tell "had a chance" from "had no chance"."""
    pairs = [(name, text) for name, texts in wordings.items() for text in texts]
    scored = sorted(zip(similarities(question, [text for _, text in pairs]).tolist(), pairs, strict=True), reverse=True)
    return list(dict.fromkeys(name for score, (name, _) in scored if score >= _RESEMBLES))[:_MOST_OFFERED]
