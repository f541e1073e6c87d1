"""Runs the suite under an archive's own rules and policy, and writes its JSON and its report."""

import base64
import json
import tempfile
from io import BytesIO
from itertools import chain
from pathlib import Path

from jinja2 import Environment
from matplotlib.figure import Figure

from lessonlens.archive.records import Records
from lessonlens.evaluators.suite import metrics, pairs, plots
from lessonlens.evaluators.suite.trials import Trials
from lessonlens.runtime.progress import progress
from lessonlens.schema.errors import InputError
from lessonlens.workflows.api import LessonLens

_ABOUT = {
    pairs.SIMULATED: "No real class. What is true of each student is planted by a script that shares the rules' "
    "idea of each construct, and the detectors' confidences are calibrated by construction. This tests the reasoning "
    "and the policy, and says nothing of whether the constructs are valid.",
    pairs.OVERCONFIDENT: "The same simulated lessons, from detectors whose every log-odds is three times too large.",
    pairs.MODEL_LABELLED: "Invented transcripts with invented times, coded by a model, through the real detector. "
    "They have no coded constructs, so the measure for those is what the rules give on the coded facts.",
    pairs.YOURS: "Where a construct is not coded, the measure is what the rules give on the coded facts.",
}


def evaluate(lens: LessonLens, folder: Path | None, out: Path, lessons: int, seed: int) -> metrics.Figures:
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}") from error
    with tempfile.TemporaryDirectory() as scratch:
        system, truth, ungated, importer = (_like(lens, Path(scratch, name)) for name in "abcd")
        trials = Trials(system, truth, ungated)
        chosen = (
            pairs.in_folder(folder, importer)
            if folder
            else chain(pairs.simulated(lessons, seed), pairs.bundled_transcripts())
        )
        for pair in progress(list(chosen), "Evaluating"):
            trials.add(pair)
    if not trials.tables:
        raise InputError(f"{folder}: it holds no coded lessons; docs/evaluation.md says what those are")
    results = metrics.results(trials.tables)
    found = {"model": lens.backends[0].name, "about": {data: _ABOUT[data] for data in results}, "results": results}
    found["ratings"] = metrics.ratings(Records(lens.archive).ratings().values())
    (out / "results.json").write_text(json.dumps(found, ensure_ascii=False, indent=1), encoding="utf-8")
    figures: dict[str, list[Figure]] = {data: [] for data in results}
    for data, own in results.items():
        if any(own["noise"].values()):
            figures[data].append(plots.under_noise(data, own["noise"]))
        if own["levels"]["Reliability"]["coverage"]:
            figures[data].append(
                plots.by_support(data, [row for row in trials.tables["answers"] if row["data"] == data])
            )
    if pairs.SIMULATED in figures:
        figures[pairs.SIMULATED][0].savefig(out / "noise.png", dpi=100)
    pictures = {data: [(figure.get_suptitle(), _embedded(figure)) for figure in own] for data, own in figures.items()}
    template = Environment(autoescape=True).from_string(
        Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    )
    (out / "report.html").write_text(template.render(found | {"plots": pictures}).strip(), encoding="utf-8")
    return results


def _like(lens: LessonLens, folder: Path) -> LessonLens:
    other = LessonLens(folder)
    other.sandbox, other.backends = lens.sandbox, lens.backends
    other.archive.rules_folder.mkdir()
    for name, text in lens.archive.own_files():
        (folder / name).write_text(text, encoding="utf-8")
    return other


def _embedded(figure: Figure) -> str:
    figure.savefig(png := BytesIO(), dpi=100)
    return base64.b64encode(png.getvalue()).decode()
