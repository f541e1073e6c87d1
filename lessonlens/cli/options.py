"""Options that several commands share."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lessonlens.agent.settings import ModelSettings, Server
from lessonlens.schema.errors import InputError

if TYPE_CHECKING:
    from lessonlens.workflows.api import LessonLens

_MODELS = "Another model"
ArchiveOption = Annotated[
    Path | None, typer.Option("--archive", help="The archive's folder. Or set LESSONLENS_ARCHIVE.")
]
LessonOption = Annotated[str | None, typer.Option("--lesson", help="A lesson's id. Without it, the whole archive.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
YesOption = Annotated[bool, typer.Option("--yes", help="Don't ask first.")]
JobsOption = Annotated[int | None, typer.Option(help="Processes to use, or tasks at once on Ray.")]
RayOption = Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Ray cluster to share the work with.")]
SpeechModelOption = Annotated[str | None, typer.Option(help="A Whisper model's hub name or folder.")]
ModelOption = Annotated[
    str | None,
    typer.Option(
        "--model", envvar="LESSONLENS_MODEL", help="The server's model, or a hub chat model.", rich_help_panel=_MODELS
    ),
]
BaseUrlOption = Annotated[
    str | None,
    typer.Option(
        "--base-url", envvar="LESSONLENS_BASE_URL", help="An OpenAI-compatible server.", rich_help_panel=_MODELS
    ),
]
ServerOption = Annotated[
    Server, typer.Option("--server", envvar="LESSONLENS_SERVER", help="Its kind.", rich_help_panel=_MODELS)
]
UnsureOption = Annotated[
    bool,
    typer.Option(
        "--only-when-unsure",
        envvar="LESSONLENS_ONLY_WHEN_UNSURE",
        help="Try the built-in model first.",
        rich_help_panel=_MODELS,
    ),
]


def needs_the_train_extra() -> None:
    if not all(map(find_spec, ("sklearn", "matplotlib", "jiwer", "pyannote", "pandas", "pyarrow"))):
        raise InputError('this needs the train extra; in the project\'s folder, run: pip install ".[train]"')


def open_lens(context: typer.Context, archive: Path | None, model: ModelSettings | None = None) -> "LessonLens":
    """`--archive` may come before the command or after it."""
    from lessonlens.workflows.api import LessonLens

    return context.with_resource(LessonLens(archive or context.obj, model))
