"""Commands that start the web chat."""

import os
import secrets
import sys
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlencode

import typer
from platformdirs import user_data_path

from lessonlens.agent.settings import ModelSettings
from lessonlens.cli.display import say
from lessonlens.cli.options import ArchiveOption, BaseUrlOption, ModelOption, ServerOption, UnsureOption, open_lens

if TYPE_CHECKING:
    from lessonlens.workflows.api import LessonLens

app = typer.Typer()
EXAMPLES = Path(__file__).parents[1] / "examples"
LESSONS = sorted(path for path in EXAMPLES.iterdir() if path.is_file())
PortOption = Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 takes any that is free.")]
BrowserOption = Annotated[bool, typer.Option(help="Open the link in a browser, if this is a terminal.")]
_PORT = 8765


@app.command()
def serve(
    context: typer.Context,
    port: PortOption = _PORT,
    browser: BrowserOption = True,
    archive: ArchiveOption = None,
    model: ModelOption = None,
    base_url: BaseUrlOption = None,
    server: ServerOption = "auto",
    only_when_unsure: UnsureOption = False,
) -> None:
    """Start the web chat and the HTTP API, on this machine only."""
    settings = ModelSettings(model, base_url, server, only_when_unsure=only_when_unsure)
    _serve(open_lens(context, archive, settings), port, browser)


@app.command()
def demo(context: typer.Context, port: PortOption = _PORT, browser: BrowserOption = True) -> None:
    """Start the web chat on the example lessons, in an archive of their own."""
    lens = open_lens(context, user_data_path("lessonlens") / "demo")
    lens.import_files(*LESSONS, EXAMPLES / "use-cases/triangle-proof.facts.jsonl")
    _serve(lens, port, browser)


def _serve(lens: "LessonLens", port: int, browser: bool) -> None:
    from lessonlens.web.app import Server

    token = os.environ.get("LESSONLENS_TOKEN") or secrets.token_urlsafe(32)
    server = Server(lens, port, token)
    link = f"{server.address}/?{urlencode({'token': token})}"
    say(f"LessonLens is at {link}")
    say("Press Ctrl+C to stop.", error=True)
    has_a_screen = sys.platform != "linux" or "DISPLAY" in os.environ or "WAYLAND_DISPLAY" in os.environ
    if browser and sys.stdout.isatty() and has_a_screen:
        webbrowser.open(link)
    server.run()
