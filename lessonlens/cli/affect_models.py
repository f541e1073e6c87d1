"""Commands that train the affect encoders and measure them."""

import json
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from lessonlens.cli.display import say
from lessonlens.cli.models import CHECKPOINTS, OutOption
from lessonlens.cli.options import open_lens
from lessonlens.schema.errors import InputError

train, measure = typer.Typer(), typer.Typer()
GoEmotionsOption = Annotated[Path | None, typer.Option("--goemotions", help="A folder with train.tsv and labels.txt.")]


@train.command("affect")
def train_affect(
    out: OutOption,
    own: Annotated[Path | None, typer.Option(help="A sheet of Person, State, and any of Text, Voice and Face.")] = None,
    reddit: GoEmotionsOption = None,
    acted: Annotated[list[Path] | None, typer.Option(help="A folder like EmoDB's or the London faces'.")] = None,
) -> None:
    """Train the text, voice and face encoders that there is data for, and their fusion."""
    import numpy as np

    from lessonlens.affect.states import STATES
    from lessonlens.affect.training import corpus, train
    from lessonlens.evaluators.affect.measures import scores
    from lessonlens.workflows.teaching.own_examples import own_examples

    examples = own_examples(own) if own else []
    examples += corpus.goemotions(reddit, "train", only_single=False) if reddit else []
    examples += [example for folder in acted or [] for example in corpus.acted(folder)]
    if not examples:
        raise InputError("give some examples, with --own, --goemotions or --acted")
    for name, unseen in train.train_affect(examples, out, CHECKPOINTS).items():
        labels = np.array([STATES.index(one.state) for one in unseen])
        say(f"{name}, people held out {json.dumps(scores(np.array([*unseen.values()]), labels))}")


@measure.command("affect")
def measure_affect(
    context: typer.Context,
    reddit: GoEmotionsOption = None,
    split: Annotated[str, typer.Option(help="GoEmotions' split.")] = "dev",
    media: Annotated[Path | None, typer.Option(help="Holds emodb, london-faces and ravdess-noncommercial.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the reliability diagram to this PNG file.")] = None,
) -> None:
    """Score the affect encoders, with ablations, and time a step."""
    from lessonlens.evaluators.affect.measures import signal_figures, step_times, text_figures

    for figures in (text_figures(reddit, split, plot) if reddit else (), signal_figures(media) if media else ()):
        for name, found in figures:
            say(f"{name} {json.dumps(found)}")
    lens = open_lens(context, Path(context.with_resource(tempfile.TemporaryDirectory())))
    say(f"milliseconds for a step {json.dumps(step_times(lens))}")
