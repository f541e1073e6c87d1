"""Accuracy and calibration of each encoder, with ablations for the modalities and the gate."""

import statistics
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline

from lessonlens.affect.controller import gate
from lessonlens.affect.fusion import MODALITIES, attention_in, fuse
from lessonlens.affect.personalizing import example_unit
from lessonlens.affect.signals import head
from lessonlens.affect.states import STATES, Array, weights_folder
from lessonlens.affect.text import text_encoder, without
from lessonlens.affect.training.corpus import Example, acted, goemotions, messages
from lessonlens.affect.training.signals import features_of, together, train_head
from lessonlens.runtime.probabilities import calibration_error
from lessonlens.runtime.processors import cores
from lessonlens.runtime.progress import progress
from lessonlens.schema.policy import parse_policy
from lessonlens.schema.teaching import Step
from lessonlens.workflows.api import LessonLens

LEARNER_MESSAGES = Path(__file__).with_name("learner_messages.tsv")
_BINS = 10
Figures = Iterator[tuple[str, dict[str, Any]]]


def _labels(examples: Sequence[Example]) -> Array:
    return np.array([STATES.index(one.state) for one in examples])


def scores(chances: Array, labels: Array) -> dict[str, Any]:
    """Macro-F1 is over the states that the labels have, so another that is predicted only costs recall."""
    chances, present = np.nan_to_num(chances), sorted(set(labels.tolist()))
    guesses = chances.argmax(1)
    each = f1_score(labels, guesses, labels=present, average=None)
    return {
        "examples": len(labels),
        "macro_f1": round(float(each.mean()), 3),
        "accuracy": round(float((guesses == labels).mean()), 3),
        "calibration_error": round(calibration_error(chances.max(1), guesses == labels, _BINS), 3),
        "f1": {STATES[state]: round(float(one), 2) for state, one in zip(present, each, strict=True)},
    }


def gated(chances: Array, labels: Array) -> dict[str, float]:
    policy, is_wrong = parse_policy(""), chances.argmax(1) != labels
    gates = np.array([gate(one, policy)[0] for one in chances])
    shares = {name: round(float((gates == name).mean()), 3) for name in ("rules", "fallback", "deferred")}
    wrong = {"wrong_without_it": is_wrong.mean(), "wrong_when_rules_fire": is_wrong[gates == "rules"].mean()}
    return shares | {name: round(float(share), 3) for name, share in wrong.items()}


def _heard(texts: Sequence[str]) -> list[Array]:
    with ThreadPoolExecutor(cores()) as threads:
        return list(progress(threads.map(text_encoder().hear, texts), "Reading", len(texts)))


def text_figures(folder: Path, split: str, plot: Path | None) -> Figures:
    taught = goemotions(folder, "train", only_single=True)
    linear = make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        LogisticRegression(C=3, class_weight="balanced", max_iter=300),
    )
    sets = {
        f"GoEmotions {split}": goemotions(folder, split, only_single=True),
        "learner messages": messages(LEARNER_MESSAGES),
    }
    curves = {}
    for (name, examples), also in zip(sets.items(), ([], messages()), strict=True):
        texts, labels = [one.text or "" for one in examples], _labels(examples)
        chances = np.array(_heard(texts))
        guesses = linear.fit([one.text for one in taught + also], _labels(taught + also)).predict(texts)
        baseline = scores(np.eye(len(STATES), dtype=np.float32)[guesses], labels)["macro_f1"]
        yield name, scores(chances, labels) | {"tf_idf": baseline, "gate": gated(chances, labels)}
        curves[name] = chances.max(1), chances.argmax(1) == labels
    yield "words", _faithfulness([one.text or "" for one in sets["learner messages"] if one.state != "neutral"][::4])
    if plot:
        _plot_reliability(curves, plot)


def _faithfulness(texts: list[str]) -> dict[str, float]:
    """How far the state's probability falls without the words that are shown, and without as many others."""
    chance, encoder = np.random.default_rng(0), text_encoder()
    falls: dict[str, list[float]] = {"without_those_shown": [], "without_random_ones": []}
    for text in progress(texts, "Explaining"):
        before, shown = encoder.hear(text), encoder.words_behind(text)
        others = chance.permutation([word.strip(".,!?") for word in text.split()])[: len(shown)].tolist()
        for found, gone in zip(falls.values(), (shown, others), strict=True):
            found.append(float(before.max() - encoder.hear(without(text, gone))[before.argmax()]))
    return {name: round(statistics.fmean(found), 3) for name, found in falls.items()}


def _plot_reliability(curves: dict[str, tuple[Array, Array]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.6, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot([0.2, 1], [0.2, 1], ":", color="grey")
    for name, (stated, right) in curves.items():
        bins = np.minimum((stated * _BINS).astype(int), _BINS - 1)
        kept = [number for number in range(_BINS) if (bins == number).sum() >= 10]
        axes.plot(*([values[bins == number].mean() for number in kept] for values in (stated, right)), "o-", label=name)
    axes.set(xlabel="Probability of the likeliest state", ylabel="Share that are right", title="Bins of ten or more")
    axes.legend()
    figure.savefig(path, dpi=100)


def signal_figures(media: Path) -> Figures:
    fresh = messages(LEARNER_MESSAGES)
    unseen = [dict(zip(fresh, _heard([one.text or "" for one in fresh]), strict=True))]
    for signal, name in (("voice", "emodb"), ("face", "london-faces")):
        unseen.append(dict(train_head(signal, examples := acted(media / name))[1]))  # type: ignore[arg-type]
        yield f"{signal}, {name}, people held out", scores(np.array([*unseen[-1].values()]), _labels(examples))
    others = acted(media / "ravdess-noncommercial")
    chances = np.array([head(weights_folder(), "voice").chances(one) for one in features_of("voice", others)])
    yield "voice, RAVDESS", scores(chances, _labels(others))
    assembled, labels = together(unseen, seed=1, present=1)
    for kept in (kept for size in (1, 2, 3) for kept in combinations(range(len(MODALITIES)), size)):
        some = np.where(np.isin(range(len(MODALITIES)), kept)[:, None], assembled, np.nan)
        has_any = ~np.isnan(some).all((1, 2))
        fused = fuse(some[has_any], attention_in(weights_folder()))[0]
        figures = {name: one for name, one in scores(fused, labels[has_any]).items() if name != "f1"}
        yield f"assembled, {' + '.join(MODALITIES[at] for at in kept)}", figures


def step_times(lens: LessonLens) -> dict[str, float]:
    """Milliseconds for a whole step, log and all, on a warm process."""
    item, times = example_unit()[0], []
    for number, example in enumerate(messages(LEARNER_MESSAGES)):
        started = time.perf_counter()
        lens.tutor.step(Step(learner=f"learner-{number % 30}", item=item, text=example.text))
        times.append(1000 * (time.perf_counter() - started))
    return {
        "median": round(statistics.median(times[1:]), 1),
        "95th_percentile": round(statistics.quantiles(times[1:], n=20)[-1], 1),
    }
