"""Commands that answer questions."""

import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from lessonlens.agent.settings import ModelSettings
from lessonlens.cli.display import say, show
from lessonlens.cli.options import (
    ArchiveOption,
    BaseUrlOption,
    JsonOption,
    LessonOption,
    ModelOption,
    ServerOption,
    UnsureOption,
    open_lens,
)
from lessonlens.cli.serving import EXAMPLES, LESSONS
from lessonlens.schema.errors import InputError

app = typer.Typer()
_TOUR = (
    ("Who asked for help after the fraction example?", "pizza-fractions"),
    ("What share of the talk time was mine?", "plant-growth"),
    ("¿Quién pidió ayuda?", "area-y-perimetro"),
    ("Who raised their hand?", "story-endings"),
)
_USE_CASES = (
    *(("Who was confused?", f"triangle-proof{case}") for case in ("", "-no-video", "-noisy", "-spanish")),
    ("Who didn't speak?", "tides"),
    ("Who had no chance to speak?", "tides"),
    ("Who had no chance to speak?", "tides-untimed"),
    *(("Who requested help after the fraction example?", f"sixths{case}") for case in ("", "-noisy")),
)


@app.command()
def ask(
    context: typer.Context,
    question: str,
    lesson: LessonOption = None,
    class_name: Annotated[str | None, typer.Option("--class", help="Ask of this class's lessons.")] = None,
    as_json: JsonOption = False,
    archive: ArchiveOption = None,
    model: ModelOption = None,
    base_url: BaseUrlOption = None,
    server: ServerOption = "auto",
    only_when_unsure: UnsureOption = False,
) -> None:
    """Answer a question in plain words."""
    if lesson and class_name:
        raise InputError("give --lesson or --class, not both")
    settings = ModelSettings(model, base_url, server, only_when_unsure=only_when_unsure)
    show(open_lens(context, archive, settings).ask(question, lesson, class_name=class_name), as_json)


@app.command()
def chat(
    context: typer.Context,
    lesson: LessonOption = None,
    as_json: JsonOption = False,
    archive: ArchiveOption = None,
    model: ModelOption = None,
    base_url: BaseUrlOption = None,
    server: ServerOption = "auto",
    only_when_unsure: UnsureOption = False,
) -> None:
    """Answer a question on each line, with follow-ups such as "And during group work?"."""
    lens = open_lens(context, archive, ModelSettings(model, base_url, server, only_when_unsure=only_when_unsure))
    previous = None
    if sys.stdin.isatty():
        say("Type a question and press Enter. An empty line ends the chat.", error=True)
    for line in sys.stdin:
        if line.strip():
            answer = lens.ask(line, lesson, previous)
            show(answer, as_json)
            previous = answer if answer.program else previous
        elif sys.stdin.isatty():
            break


@app.command()
def run(
    context: typer.Context,
    program: str,
    lesson: LessonOption = None,
    as_json: JsonOption = False,
    archive: ArchiveOption = None,
) -> None:
    """Run a program that you wrote."""
    show(open_lens(context, archive).run(program, lesson), as_json)


@app.command()
def tour(
    context: typer.Context,
    use_cases: Annotated[bool, typer.Option("--use-cases", help="Three constructs, each beside a deferral.")] = False,
) -> None:
    """Import the example lessons into a temporary archive, and ask them a few questions."""
    lens = open_lens(context, Path(context.with_resource(tempfile.TemporaryDirectory())))
    lens.import_files(*[EXAMPLES / "use-cases"] if use_cases else LESSONS)
    for question, lesson in _USE_CASES if use_cases else _TOUR:
        say(f'\n$ lessonlens ask "{question}" --lesson {lesson}', "cyan")
        show(lens.ask(question, lesson))
