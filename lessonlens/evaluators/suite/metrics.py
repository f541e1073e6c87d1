"""From recorded trials to the figures of each task and level."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from scipy.stats import binomtest
from sklearn.metrics import brier_score_loss, cohen_kappa_score, f1_score, precision_recall_fscore_support

from lessonlens.evaluators.suite.grounding import Row
from lessonlens.runtime.probabilities import calibration_error

Figures = dict[str, Any]
Tables = Mapping[str, Sequence[Row]]


def _mean(rows: Iterable[Row], column: str) -> float | None:
    values = [row[column] for row in rows if row.get(column) is not None]
    return round(fmean(values), 3) if values else None


def _where(rows: Iterable[Row], column: str, value: object = True) -> list[Row]:
    return [row for row in rows if row.get(column) == value]


def _grouped(rows: Iterable[Row], column: str) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        if column in row:
            groups[row[column]].append(row)
    return dict(sorted(groups.items()))


def _detection(facts: Sequence[Row]) -> Figures:
    if not facts:
        return {"facts": 0}
    coded, found = ([row[column] for row in facts] for column in ("coded", "found"))
    scores = precision_recall_fscore_support(coded, found, average="binary", zero_division=0)[:3]
    return {
        "facts": sum(coded),
        **{name: round(float(s), 3) for name, s in zip(("precision", "recall", "f1"), scores, strict=True)},
    }


def reasoning(answers: Sequence[Row]) -> Figures:
    return {
        "questions": len(answers),
        "exact_match": _mean(answers, "right"),
        "execution_success": _mean(answers, "executed"),
        "evidence_sufficiency": _mean(answers, "evidence"),
    }


def reliability(answers: Sequence[Row]) -> Figures:
    figures: Figures = {"questions": len(answers), "coverage": _mean(answers, "answered")}
    if not (given := _where(answers, "answered")):
        return figures
    support, right = [row["support"] for row in given], [row["holds"] for row in given]
    interval = binomtest(right.count(False), len(given)).proportion_ci()
    return figures | {
        "selective_risk": round(right.count(False) / len(given), 3),
        "risk_at_most": round(float(interval.high), 3),
        "risk_ignoring_ranges": round(len(_where(given, "right", False)) / len(given), 3),
        "calibration_error": round(calibration_error(support, right, bins=10), 3),
        "brier_score": round(float(brier_score_loss(right, support, labels=[False, True])), 3),
    }


def _state_inference(states: Sequence[Row], answers: Sequence[Row]) -> Figures:
    said = [row for row in states if row["said"] is not None]
    f1 = (
        f1_score([r["true"] for r in said], [r["said"] for r in said], average="macro", zero_division=0)
        if said
        else None
    )
    return {
        "macro_f1": f1 and round(float(f1), 3),
        **reliability(answers),
        "needed_deferrals": _mean(answers, "was_wrong"),
    }


def _early_warning(rows: Sequence[Row]) -> Figures:
    kinds = Counter(row["kind"] for row in rows)
    lessons = kinds["answered"] + kinds["deferred"]
    return {
        "spells": kinds["spell"],
        "temporal_iou": _mean(rows, "iou"),
        "lead_seconds": _mean(rows, "lead"),
        "delay_seconds": _mean(rows, "delay"),
        "false_alert_rate": _mean(rows, "false"),
        "coverage": round(kinds["answered"] / lessons, 3) if lessons else None,
    }


def _collaboration(groups: Sequence[Row]) -> Figures:
    pairs = [row | {"agree": row["coder"] == row["ours"]} for row in groups]
    coder, ours = ([row[column] for row in pairs] for column in ("coder", "ours"))
    return {
        "pairs_of_groups": len(pairs),
        "pairwise_ranking": _mean(pairs, "agree"),
        "kappa_with_coder": round(float(cohen_kappa_score(coder, ours)), 3) if len({*coder, *ours}) > 1 else None,
        "ranking_with_a_multilingual_group": _mean(_where(pairs, "multilingual"), "agree"),
        "ranking_without_one": _mean(_where(pairs, "multilingual", False), "agree"),
    }


def _tasks(tables: Tables) -> Figures:
    answers = defaultdict(list, _grouped(tables["answers"], "task"))
    multilingual = answers["multilingual"]
    return {
        "Classroom state inference": _state_inference(tables["states"], answers["state"]),
        "Event linking": reasoning(answers["linking"]) | reliability(answers["linking"]),
        "Early warning": _early_warning(tables["warnings"]),
        "Collaboration": _collaboration(tables["groups"]),
        "Multilingual reasoning": reasoning(multilingual)
        | {
            f"exact_match, {split} {value}": _mean(rows, "right")
            for split in ("language", "word error rate")
            for value, rows in _grouped(multilingual, f"by {split}").items()
        },
    }


def _levels(tables: Tables) -> Figures:
    facts = tables["facts"]
    return {
        "Perception": {
            "lessons": len(tables["lessons"]),
            "word_error_rate": _mean(tables["lessons"], "word_error_rate"),
            "diarization_error": _mean(tables["lessons"], "diarization_error"),
            "event_f1": _detection(_where(facts, "silent")).get("f1"),
        },
        "Grounding": _detection(facts) | {"argument_accuracy": _mean(facts, "same_arguments")},
        "Reasoning": reasoning(tables["answers"]),
        "Reliability": reliability(tables["answers"]),
        "Policy compliance": {
            check: _mean(rows, "passed") for check, rows in _grouped(tables["policy"], "check").items()
        },
    }


def _only(tables: Tables, column: str, value: str) -> Tables:
    return defaultdict(list, {name: _where(rows, column, value) for name, rows in tables.items()})


def results(everything: Tables) -> Figures:
    """Kinds of data are never pooled."""
    found = {}
    for data in dict.fromkeys(row["data"] for row in everything["lessons"]):
        tables = _only(everything, "data", data)
        columns = dict.fromkeys(column for row in tables["lessons"] for column in row if column.startswith("by "))
        splits = {
            column.removeprefix("by "): {
                value: {"levels": _levels(own := _only(tables, column, value)), "tasks": _tasks(own)}
                for value in _grouped(tables["lessons"], column)
            }
            for column in columns
        }
        found[data] = {
            "levels": _levels(tables),
            "tasks": _tasks(tables),
            "facts": {name: _detection(rows) for name, rows in _grouped(tables["facts"], "predicate").items()},
            "questions": {text: reliability(rows) for text, rows in _grouped(tables["answers"], "question").items()},
            "splits": splits,
            "noise": {
                missing: {noise: reliability(rows) for noise, rows in _grouped(own, "by noise").items()}
                for missing, own in _grouped(tables["answers"], "by missing modality").items()
            },
        }
    return found


def ratings(given: Iterable[tuple[str, bool]]) -> Figures:
    rows = [{"outcome": outcome, "useful": useful} for outcome, useful in given]
    return {
        name: {"ratings": len(own), "useful": _mean(own, "useful")} for name, own in _grouped(rows, "outcome").items()
    }
