"""The command that answers a file of questions."""

import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lessonlens.agent.settings import ModelSettings
from lessonlens.cli.display import say
from lessonlens.cli.options import (
    ArchiveOption,
    BaseUrlOption,
    JobsOption,
    ModelOption,
    RayOption,
    ServerOption,
    UnsureOption,
    open_lens,
)
from lessonlens.schema.errors import InputError

if TYPE_CHECKING:
    from lessonlens.workflows.batches.study import Summary

app = typer.Typer()
_LESSONS = "Which lessons, for a list of questions"
_DATE = {"formats": ["%Y-%m-%d"], "metavar": "YYYY-MM-DD", "rich_help_panel": _LESSONS}


@app.command()
def batch(
    context: typer.Context,
    questions: Annotated[
        Path,
        typer.Argument(help='A list of questions (text, Word, CSV or XLSX), or lines of {"id", "question", "lesson"}.'),
    ],
    out: Annotated[Path | None, typer.Option(help="A .jsonl, .csv, .xlsx or .parquet file for the answers.")] = None,
    save_programs: Annotated[
        Path | None, typer.Option(help="A .csv or .xlsx file, to review and to run again with no model.")
    ] = None,
    classes: Annotated[list[str] | None, typer.Option("--class", help="A class.", rich_help_panel=_LESSONS)] = None,
    teacher: Annotated[list[str] | None, typer.Option(help="A teacher.", rich_help_panel=_LESSONS)] = None,
    since: Annotated[datetime.datetime | None, typer.Option("--from", help="The first day.", **_DATE)] = None,
    until: Annotated[datetime.datetime | None, typer.Option("--to", help="The last day.", **_DATE)] = None,
    jobs: JobsOption = None,
    ray: RayOption = None,
    archive: ArchiveOption = None,
    model: ModelOption = None,
    base_url: BaseUrlOption = None,
    server: ServerOption = "auto",
    only_when_unsure: UnsureOption = False,
    concurrency: Annotated[int, typer.Option(help="The most requests that a model server gets at once.")] = 4,
) -> None:
    """Answer a file of questions. Run it again to go on after an interruption."""
    from lessonlens.workflows.batches.codebook import read_codebook
    from lessonlens.workflows.batches.requests import answer_requests, holds_requests
    from lessonlens.workflows.batches.selection import Selection
    from lessonlens.workflows.batches.study import run_study
    from lessonlens.workflows.crew import Sharing

    if not (out or save_programs):
        raise InputError("say where the answers go, with --out FILE")
    named = [path.resolve() for path in (questions, out, save_programs) if path]
    if len(set(named)) < len(named) or any(
        p and p.exists() and questions.exists() and p.samefile(questions) for p in (out, save_programs)
    ):
        raise InputError(
            "one file would overwrite another; give the questions, --out and --save-programs each their own"
        )
    settings = ModelSettings(model, base_url, server, only_when_unsure=only_when_unsure, concurrency=concurrency)
    lens, sharing = open_lens(context, archive, settings), Sharing(jobs, ray)
    selection = Selection(
        classes or (), teacher or (), since.date() if since else None, until.date() if until else None
    )
    if not holds_requests(questions):
        summary = run_study(lens, read_codebook(questions), selection, out, save_programs, sharing)
        _report(summary)
        problems = summary.errors
    elif not out or save_programs or selection != Selection():
        raise InputError("each request names its own lesson; filters and --save-programs are for a list of questions")
    else:
        problems = answer_requests(lens, questions, out, sharing)
    for problem in problems:
        say(f"Error: {problem}", error=True)
    if problems:
        raise typer.Exit(2)


def _report(summary: "Summary") -> None:
    for item in summary.items:
        how = f"read as: {item.reading or item.program}" if item.program else f"not answered: {item.note}"
        say(f"{item.id}  {item.question}\n    {how}", error=True)
    if summary.undated:
        say(f"Left out, for having no date: {summary.undated} of the lessons.", error=True)
    if summary.statuses:
        counts = ", ".join(f"{count:,} {status}" for status, count in sorted(summary.statuses.items()))
        say(f"Questions: {len(summary.items)}. Lessons: {summary.lessons:,}. Rows: {counts}.", error=True)
