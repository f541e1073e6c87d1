"""The command that evaluates the whole system."""

from pathlib import Path
from typing import Annotated

import typer

from lessonlens.agent.settings import ModelSettings
from lessonlens.cli.display import say
from lessonlens.cli.options import (
    ArchiveOption,
    BaseUrlOption,
    ModelOption,
    ServerOption,
    needs_the_train_extra,
    open_lens,
)

app = typer.Typer()


@app.command()
def evaluate(
    context: typer.Context,
    folder: Annotated[Path | None, typer.Argument(help="Your coded lessons. Without it, the bundled ones.")] = None,
    out: Annotated[Path, typer.Option(help="The folder for results.json and report.html.")] = Path("evaluation"),
    simulated: Annotated[int, typer.Option(min=0, max=100, help="How many lessons to simulate.")] = 4,
    seed: Annotated[int, typer.Option(min=0, help="Which lessons to simulate.")] = 1,
    archive: ArchiveOption = None,
    model: ModelOption = None,
    base_url: BaseUrlOption = None,
    server: ServerOption = "auto",
) -> None:
    """Measure perception, facts, answers, deferrals and policy on coded lessons, under this archive's rules."""
    needs_the_train_extra()
    from lessonlens.evaluators.suite import run

    lens = open_lens(context, archive, ModelSettings(model, base_url, server))
    for data, own in run.evaluate(lens, folder, out, simulated, seed).items():
        figures = own["levels"]["Reliability"]
        say(
            f"{data}: "
            + ", ".join(
                f"{name.replace('_', ' ')} {figures.get(name)}" for name in ("questions", "coverage", "selective_risk")
            )
        )
        for check in (check for check, share in own["levels"]["Policy compliance"].items() if share < 1):
            say(f"  Not always true: {check}")
    say(f"The report is {out / 'report.html'}")
