"""Commands that measure large archives."""

import json
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from lessonlens.cli.display import say
from lessonlens.cli.options import needs_the_train_extra, open_lens

app = typer.Typer()


@app.command()
def scale(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="Where the archives are made, and kept for the next run.")],
    talkmoves: Annotated[Path | None, typer.Option(help="A folder of real transcripts to measure too.")] = None,
    size: Annotated[list[int] | None, typer.Option(min=10, help="Of a generated archive: 1000 and 10000.")] = None,
) -> None:
    """Time a codebook of 20 questions beside pandas and Polars, and one lesson's question in a large archive."""
    needs_the_train_extra()
    from lessonlens.evaluators.scale.benchmark import codebook_times, district, one_lesson_times

    archives = [district(folder, lessons) for lessons in sorted(size or (1000, 10_000))]
    if talkmoves:
        open_lens(context, folder / "talkmoves").import_files(talkmoves)
    for archive in [*archives, *[folder / "talkmoves"] * bool(talkmoves)]:
        say(f"{archive.name} {json.dumps(codebook_times(archive))}")
    for task, milliseconds in one_lesson_times([district(folder, 10), archives[-1]]).items():
        say(f"{task} {json.dumps(milliseconds)}")


@app.command()
def crashes(
    times: Annotated[int, typer.Option(min=1, help="Trials of each kind.")] = 100,
    seed: int = 0,
    small_disk: Annotated[Path | None, typer.Option(help="A disk to fill, such as a small tmpfs.")] = None,
) -> None:
    """Kill imports, corrections and erasures, fill their disk, and run two at once."""
    from lessonlens.evaluators.scale.crashes import Trials, run_trials

    with tempfile.TemporaryDirectory() as folder:
        for kind, outcomes in run_trials(Trials(Path(folder), seed, small_disk), times):
            say(f"{kind} {json.dumps(outcomes)}")
