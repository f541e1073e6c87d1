"""The report's plots. Each is titled with the kind of data that it shows."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve

from lessonlens.evaluators.suite.grounding import Row
from lessonlens.evaluators.suite.metrics import Figures

_TARGET = 5


def _two(title: str) -> Figure:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    figure.suptitle(title)
    for axes in figure.subplots(1, 2):
        axes.grid(alpha=0.3)
    return figure


def under_noise(data: str, by_missing: Figures) -> Figure:
    figure = _two(f"As noise is added and modalities are dropped ({data})")
    for axes, name in zip(figure.axes, ("coverage", "selective_risk"), strict=True):
        for missing, by_noise in by_missing.items():
            values = [100 * figures.get(name, np.nan) for figures in by_noise.values()]
            axes.plot([*by_noise], values, "o-", label=f"missing: {missing}")
        if name == "selective_risk":
            by_noise = next(iter(by_missing.values()))
            strict = [100 * figures.get("risk_ignoring_ranges", np.nan) for figures in by_noise.values()]
            axes.legend(handles=axes.plot([*by_noise], strict, "C0:", label="if a figure must be exact"))
        axes.set(xlabel="Noise: share of words misheard", ylabel=f"{name.replace('_', ' ').capitalize()} (%)")
        axes.set_ylim(0, 100 if name == "coverage" else max(2 * _TARGET, axes.get_ylim()[1]))
    figure.axes[1].axhline(_TARGET, color="grey", linestyle="--")
    figure.axes[0].legend()
    return figure


def by_support(data: str, answers: Sequence[Row]) -> Figure:
    figure = _two(f"Risk, coverage and calibration ({data})")
    shown = sorted((row for row in answers if row["answered"]), key=lambda row: -row["support"])
    support, right = (np.array([row[column] for row in shown]) for column in ("support", "holds"))
    count, (risk, calibration) = np.arange(1, len(shown) + 1), figure.axes
    risk.plot(100 * count / len(answers), 100 * np.cumsum(~right) / count)
    risk.set(xlabel="Coverage, as the threshold falls to the policy's (%)", ylabel="Selective risk (%)")
    calibration.plot([0.3, 1], [0.3, 1], "--", color="grey")
    calibration.plot(*calibration_curve(right, support, n_bins=10, pos_label=True)[::-1], "o-")
    calibration.set(xlabel="Support", ylabel="Share that is right")
    return figure
