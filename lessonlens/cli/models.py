"""Commands that train the models and measure them."""

import json
import statistics
from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer
from platformdirs import user_cache_path

from lessonlens.agent.settings import ModelSettings
from lessonlens.cli.display import say
from lessonlens.cli.options import BaseUrlOption, ModelOption, ServerOption
from lessonlens.schema.errors import InputError

train = typer.Typer(help="Rebuild a model's weights. An interrupted run resumes.", no_args_is_help=True)
measure = typer.Typer(help="Measure accuracy and speed.", no_args_is_help=True)
OutOption = Annotated[Path, typer.Option(help="The folder for the weights.")]
SetOption = Annotated[str, typer.Option("--set", help="A bundled question set.")]
_CHECKPOINTS = user_cache_path("lessonlens") / "checkpoints"
_BASE = "google/flan-t5-base"
# Examples that take each about the same time to train on.
_BASES = {_BASE: 3200, "HuggingFaceTB/SmolLM2-135M": 3200, "HuggingFaceTB/SmolLM2-360M": 1200}


@train.callback()
@measure.callback()
def _needs_the_extra() -> None:
    if not (find_spec("sklearn") and find_spec("matplotlib")):
        raise InputError('this needs the train extra; in the project\'s folder, run: pip install ".[train]"')


@train.command()
def synthesizer(out: OutOption, examples: Annotated[int, typer.Option(min=100)] = 64_000) -> None:
    """Train the built-in model, and fit its confidence."""
    from lessonlens.agent.training.train import train_synthesizer
    from lessonlens.evaluators.calibration import calibrate

    train_synthesizer(_BASE, out, _CHECKPOINTS, examples)
    say(str(calibrate(out)))


@train.command()
def detector(
    lessons: Annotated[Path, typer.Argument(help="A folder of TalkMoves lessons.")],
    out: OutOption,
    sentences: Annotated[int, typer.Option(min=100)] = 45_000,
) -> None:
    """Train the speech-act detector."""
    from lessonlens.perception.training.train import train_detector

    say(json.dumps(train_detector(lessons, out, _CHECKPOINTS, sentences)["held_out_macro_f1"]))


@measure.command()
def questions(
    name: SetOption = "fresh",
    show: Annotated[bool, typer.Option("--show", help="Print each question that is not right.")] = False,
    plot: Annotated[Path | None, typer.Option(help="Draw the risk-coverage curve to this PNG file.")] = None,
    model: ModelOption = None,
    base_url: BaseUrlOption = None,
    server: ServerOption = "auto",
) -> None:
    """Score the answers to a bundled question set."""
    from lessonlens.evaluators.accuracy import answer_all, plot_risk_coverage, summary
    from lessonlens.evaluators.question_sets import opened

    with opened(name, ModelSettings(model, base_url, server)) as (lens, asked):
        results = answer_all(lens, asked)
        if plot:
            plot_risk_coverage(lens, asked, plot)
    for result in results:
        if show and result.verdict != "right":
            answer = next(answer for answer, verdict in result.cases if verdict == result.verdict)
            got = answer.program or [reading.program for reading in answer.readings]
            say(f"{result.verdict}: {result.question.text}\n  want {result.question.program}")
            say(f"  got  {got} ({answer.reason or answer.support})")
    say(json.dumps(summary(results)))


@measure.command()
def peer(
    name: SetOption = "fresh", every: Annotated[int, typer.Option(min=1, help="Take every Nth question.")] = 21
) -> None:
    """Score and time the built-in model beside few-shot text-to-SQL on SmolLM2-1.7B."""
    from lessonlens.evaluators.accuracy import answer_all, summary
    from lessonlens.evaluators.question_sets import WORST_FIRST, opened
    from lessonlens.evaluators.sql_peer import SqlPeer
    from lessonlens.runtime.progress import progress

    with opened(name) as (lens, asked):
        asked = asked[::every]
        say(f"LessonLens {json.dumps(summary(answer_all(lens, asked)))}")
        rival = SqlPeer([lens.facts(header.lesson) for header in lens.lessons()])
        results = [
            rival.answer(question, [lens.run(question.program, lesson) for lesson in question.lessons])
            for question in progress(asked, "Asking the peer")
        ]
    tally = Counter(min(verdicts, key=WORST_FIRST.index) for verdicts, _ in results)
    figures = {verdict: round(tally[verdict] / len(asked), 3) for verdict in reversed(WORST_FIRST)}
    say(f"Text-to-SQL {json.dumps(figures | {'median_seconds': round(statistics.median(s for _, s in results), 3)})}")


@measure.command()
def bases() -> None:
    """Compare base models, each trained for about three minutes."""
    import tempfile

    from lessonlens.agent.training.train import try_base

    for base, count in _BASES.items():
        with tempfile.TemporaryDirectory() as checkpoints:
            say(f"{base} {json.dumps(try_base(base, Path(checkpoints), count))}")
