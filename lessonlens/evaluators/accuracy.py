"""How often the answers are right, how well `support` says so, and how fast they come."""

import statistics
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lessonlens.agent.graph import solve
from lessonlens.evaluators.question_sets import WORST_FIRST, Question, Verdict, verdict
from lessonlens.policy.gate import pooled
from lessonlens.runtime.probabilities import calibration_error
from lessonlens.runtime.progress import progress
from lessonlens.schema.answers import Answer, Deferral
from lessonlens.workflows.api import LessonLens
from lessonlens.workflows.asking import gaps


@dataclass(frozen=True)
class Result:
    question: Question
    cases: list[tuple[Answer, Verdict]]
    seconds: float
    """For the first lesson, when the question is new."""

    @property
    def verdict(self) -> Verdict:
        """A question is right only if it is right in every lesson."""
        return min((case[1] for case in self.cases), key=WORST_FIRST.index)


@dataclass(frozen=True)
class TopReading:
    """The likeliest reading of one question in one lesson, whether or not the gate let it through."""

    question: int
    probability: float
    gaps: dict[str, float]
    right: bool


def answer_all(lens: LessonLens, questions: Sequence[Question]) -> list[Result]:
    lens.ask("Warm up the model, please", questions[0].lessons[0])
    results = []
    for question in progress(questions, "Asking"):
        golds = [lens.run(question.program, lesson) for lesson in question.lessons]
        began = time.perf_counter()
        answers = [lens.ask(question.text, question.lessons[0])]
        seconds = time.perf_counter() - began
        answers += [lens.ask(question.text, lesson) for lesson in question.lessons[1:]]
        results.append(
            Result(question, [(a, verdict(a, gold)) for a, gold in zip(answers, golds, strict=True)], seconds)
        )
    return results


def top_readings(lens: LessonLens, questions: Sequence[Question]) -> list[TopReading]:
    readings = []
    for index, question in enumerate(progress(questions, "Reading")):
        for lesson in question.lessons:
            try:
                attempt = solve(lens.asker.prepare(question.text, lesson, None, lens.backends[0])[0])
            except Deferral:
                continue
            top = next(iter(pooled(attempt.hypotheses)), None)
            if top and top.best.answer.status == "answered":
                right = verdict(top.best.answer, lens.run(question.program, lesson)) == "right"
                readings.append(TopReading(index, top.probability, gaps(attempt, top), right))
    return readings


def summary(results: Sequence[Result]) -> dict[str, Any]:
    tally = Counter(result.verdict for result in results)
    given = [(a.support or 0, v == "right") for result in results for a, v in result.cases if a.status == "answered"]
    return {
        "questions": len(results),
        **{name: round(tally[name] / len(results), 3) for name in reversed(WORST_FIRST)},
        "calibration_error": round(calibration_error([c for c, _ in given], [r for _, r in given], bins=10), 3)
        if given
        else None,
        "median_seconds": round(statistics.median(result.seconds for result in results), 3),
    }


def plot_risk_coverage(lens: LessonLens, questions: Sequence[Question], path: Path) -> None:
    from matplotlib.figure import Figure

    calibration = lens.backends[0].calibration
    scored = [(calibration.confidence(top.probability, top.gaps), top.right) for top in top_readings(lens, questions)]
    confidence, right = np.array(sorted(scored, reverse=True)).T
    answered = np.arange(1, len(right) + 1)
    coverage, risk = 100 * answered / len(right), 100 * np.cumsum(1 - right) / answered
    chosen = int((confidence >= calibration.reading_threshold).sum()) - 1
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.plot(coverage, risk)
    axes.plot(coverage[chosen], risk[chosen], "o", label="default threshold")
    axes.set(xlabel="Coverage: candidate answers shown (%)", ylabel="Risk: shown answers that are wrong (%)")
    axes.set_title("Model-written questions on simulated lessons")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=110)
