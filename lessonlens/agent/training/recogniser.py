"""Fits the classifier that recognises the built-in saved questions."""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save_file
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.neural_network import MLPClassifier

from lessonlens.agent.saved_questions import CLASSIFIER, OTHER, term_features, terms
from lessonlens.agent.training.dataset import examples
from lessonlens.agent.training.templates import templates
from lessonlens.linking.embeddings import embedded

_DRAWN, _OF_ANY_KIND = 40_000, 4000
_ACTS = (
    "ask for help/asked for help, need help/needed help, want help/wanted help, get stuck/got stuck, speak/spoke, "
    "talk/talked, answer/answered, respond/responded, reply/replied, contribute/contributed, take part/took part, "
    "participate/participated, raise a hand/raised a hand, put a hand up/put their hand up, volunteer/volunteered, "
    "explain/explained, ask a question/asked a question, get it wrong/got it wrong, make a mistake/made a mistake, "
    "get praised/got praised, get called on/got called on, stay quiet/stayed quiet, say anything/said something"
)
_IN_SPANISH = (
    "pidió ayuda, necesitó ayuda, habló, respondió, participó, levantó la mano, explicó, preguntó, se equivocó"
)
_ALSO_SAVED = ("defer unsupported", "failed_attempt | by students")


def labelled(path: Path) -> Iterator[tuple[str, str]]:
    name = OTHER
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.startswith("#"):
            name = line[1:].strip()
        elif line.strip():
            yield line, name


def _plainest() -> Iterator[str]:
    for do, did in (pair.split("/") for pair in _ACTS.split(", ")):
        yield from (f"Did {who} {do}?" for who in ("anyone", "anybody", "any student", "everyone", "the kids"))
        for who in ("Who", "Which students", "How many students"):
            yield from (
                f"{who} {done}?" for done in (did, f"didn't {do}", f"never {did}", f"{did} today", f"{did} the most")
            )
    for did in _IN_SPANISH.split(", "):
        yield from (f"¿{who} {did}?" for who in ("Quién", "Alguien", "Quién no", "Qué estudiante", "Algún alumno"))


def train_recogniser(out: Path) -> dict[str, Any]:
    """Returns, by cross-validation, how often a saved question and any other are taken for one, at some thresholds."""
    pairs = list(labelled(Path(__file__).with_name("saved_questions.txt")))
    pairs = [(text, OTHER if name == "wait_after_questions" else name) for text, name in pairs]
    # Short questions with nothing to quote are the ones most like a saved question.
    ordinary = (
        one.question
        for number, one in enumerate(islice(examples(templates(), seed=1), _DRAWN))
        if " ; " not in one.question and one.program not in _ALSO_SAVED
        if number < _OF_ANY_KIND or ('"' not in one.program and one.program.count("|") <= 3)
    )
    pairs += [(question, OTHER) for question in dict.fromkeys([*ordinary, *_plainest()])]
    texts, labels = [text for text, _ in pairs], np.array([name for _, name in pairs])
    known = sorted(term for term, uses in Counter(t for text in texts for t in set(terms(text))).items() if uses > 1)
    by_terms = term_features(texts, {term: index for index, term in enumerate(known)})
    features, is_saved = np.hstack([by_terms, embedded(texts)]), labels != OTHER
    glance, full = (
        LogisticRegression(C=10, max_iter=500),
        MLPClassifier((96,), alpha=1e-3, learning_rate_init=3e-3, max_iter=40, random_state=0),
    )
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    guessed = cross_val_predict(full, features, labels, cv=folds, method="predict_proba")
    glance.fit(by_terms, is_saved)
    full.fit(features, labels)
    for_saved = np.append(glance.coef_, glance.intercept_)
    weights = {
        "glance": np.stack([0 * for_saved, for_saved]),
    }
    weights |= {f"layer{n}": np.c_[w.T, b] for n, (w, b) in enumerate(zip(full.coefs_, full.intercepts_, strict=True))}
    out.mkdir(parents=True, exist_ok=True)
    card = {"names": json.dumps(full.classes_.tolist()), "terms": json.dumps(known)}
    save_file(
        {name: np.ascontiguousarray(array, np.float16) for name, array in weights.items()}, out / CLASSIFIER, card
    )
    guessed[:, full.classes_ == OTHER] = 0
    is_right = full.classes_[guessed.argmax(1)] == labels
    return {
        f"from {least}": {
            "right": round(float((taken & is_right)[is_saved].mean()), 3),
            "wrong": round(float((taken & ~is_right)[is_saved].mean()), 3),
            "others taken": round(float(taken[~is_saved].mean()), 4),
        }
        for least in (0.15, 0.3, 0.5, 0.7, 0.85)
        for taken in [guessed.max(1) >= least]
    }
