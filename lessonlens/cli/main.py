"""The `lessonlens` command."""

import io
import sqlite3
import sys

import typer

from lessonlens.cli import (
    affect_models,
    batches,
    benchmarking,
    evaluating,
    governance,
    lessons,
    models,
    questions,
    serving,
    teaching,
)
from lessonlens.cli.display import say
from lessonlens.cli.options import ArchiveOption
from lessonlens.runtime.processors import collect_garbage_seldom
from lessonlens.schema.errors import InputError, ModelError

# Typer's own tracebacks would print local variables, and with them children's words.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.add_typer(serving.app)
app.add_typer(lessons.app)
app.add_typer(questions.app)
app.add_typer(batches.app)
app.add_typer(teaching.app)
app.add_typer(governance.app)
app.add_typer(evaluating.app)
models.train.add_typer(affect_models.train)
models.measure.add_typer(affect_models.measure)
models.measure.add_typer(benchmarking.app)
app.add_typer(models.train, name="train")
app.add_typer(models.measure, name="measure")


@app.callback()
def _start(context: typer.Context, archive: ArchiveOption = None) -> None:
    """Ask a lesson questions in plain words, and get answers with their evidence."""
    context.obj = archive


def main() -> None:
    collect_garbage_seldom()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app()
    except (InputError, ModelError, OSError, sqlite3.Error) as error:
        say(f"Error: {error}", error=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
