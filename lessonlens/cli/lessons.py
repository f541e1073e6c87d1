"""Commands that manage the archive."""

import datetime
import json
import re
import textwrap
from collections import Counter
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lessonlens.cli.display import say
from lessonlens.cli.options import (
    ArchiveOption,
    JobsOption,
    JsonOption,
    RayOption,
    SpeechModelOption,
    YesOption,
    open_lens,
)
from lessonlens.schema.errors import InputError
from lessonlens.schema.facts import Role

if TYPE_CHECKING:
    from lessonlens.workflows.recording import Take

app = typer.Typer()
OffsetsOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="SECONDS",
        help="For each added recording, the lesson's time when it starts: 90, 1:30 or -12. By default, by its sound.",
    ),
]


def _takes(paths: list[Path] | None, offsets: list[str] | None) -> list["Take"]:
    from lessonlens.workflows.recording import Take, offset_seconds

    if offsets and len(offsets) != len(paths or []):
        raise InputError("give one --offset for each recording that is added, or none; to move one, add it again")
    return [
        Take(path, offset_seconds(offset) if offset else None)
        for path, offset in zip_longest(paths or [], offsets or [])
    ]


def _warn(path: Path, message: str) -> None:
    say(message if path.name in message else f"{path}: {message}", error=True)


def _turns(count: int) -> str:
    return "1 turn" if count == 1 else f"{count} turns"


@app.command("import")
def import_files(
    context: typer.Context,
    paths: Annotated[list[Path], typer.Argument(help="Transcripts, recordings or fact files, or folders of them.")],
    teacher: Annotated[str | None, typer.Option(help="The speaker who teaches.")] = None,
    roster: Annotated[Path | None, typer.Option(help="A class list, with Name and Group columns.")] = None,
    lesson_id: Annotated[str | None, typer.Option("--id", help="The lesson's id, in place of the file's name.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace a lesson that has the same id.")] = False,
    class_name: Annotated[str | None, typer.Option("--class", help="The class's name.")] = None,
    date: Annotated[datetime.datetime | None, typer.Option(formats=["%Y-%m-%d"], help="The lesson's date.")] = None,
    plan: Annotated[Path | None, typer.Option(help="A lesson plan that lists the activities.")] = None,
    labels: Annotated[bool, typer.Option("--labels", help="Take a spreadsheet's codes as human facts.")] = False,
    also: Annotated[list[Path] | None, typer.Option("--with", help="A recording of the same lesson.")] = None,
    offset: OffsetsOption = None,
    speech_model: SpeechModelOption = None,
    details: Annotated[
        Path | None, typer.Option(help="A sheet with each file's class, date, teacher and roster.")
    ] = None,
    jobs: JobsOption = None,
    ray: RayOption = None,
    archive: ArchiveOption = None,
) -> None:
    """Turn transcripts, recordings and fact files into lessons. Run it again to go on after an interruption."""
    from lessonlens.workflows.crew import Sharing
    from lessonlens.workflows.importing import import_paths
    from lessonlens.workflows.placing import ImportOptions

    options = ImportOptions(
        *(teacher, roster, lesson_id, replace, class_name, date.date() if date else None, plan, labels),
        takes=_takes(also, offset),
        speech_model=speech_model,
        details=details,
    )
    statuses, failed = Counter[str](), []
    for result in import_paths(open_lens(context, archive), paths, options, Sharing(jobs, ray)):
        statuses[result.status] += 1
        if result.status == "failed":
            failed.append(result.path)
            say(f"Error: {result.messages[0]}", error=True)
            continue
        say(f"{result.status.title()} “{result.lesson}”: {_turns(result.turns)}")
        for line in filter(None, [result.speakers, *result.recordings]):
            say(f"  {line}", "dim")
        for message in result.messages:
            _warn(result.path, message)
    if statuses.total() > 1:
        counts = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
        say(
            "\n  ".join(
                [f"{statuses.total():,} files: {counts}." + " These failed:" * bool(failed), *map(str, failed)]
            ),
            error=True,
        )
    if failed:
        raise typer.Exit(2)


@app.command()
def lessons(context: typer.Context, as_json: JsonOption = False, archive: ArchiveOption = None) -> None:
    """List the lessons in the archive."""
    entries = open_lens(context, archive).archive.entries()
    if as_json:
        print(json.dumps([entry.header.model_dump(mode="json") | {"turns": entry.turns} for entry in entries]))
    elif not entries:
        say("The archive has no lessons. Add one with `lessonlens import FILE`.", error=True)
    else:
        width = max(len(entry.header.lesson) for entry in entries)
        for entry in entries:
            header = entry.header
            details = [header.date, header.class_name, _turns(entry.turns), f"{len(header.people)} people"]
            say(f"{header.lesson:{width}}  {', '.join(str(detail) for detail in details if detail)}")


@app.command()
def facts(context: typer.Context, lesson: str, archive: ArchiveOption = None) -> None:
    """Print a lesson as a fact file."""
    print("\n".join(open_lens(context, archive).facts(lesson).lines()))


@app.command()
def speakers(
    context: typer.Context,
    lesson: str,
    rename: Annotated[
        list[str] | None, typer.Option(metavar="OLD=NEW", help="A name that another speaker has merges the two.")
    ] = None,
    teacher: Annotated[list[str] | None, typer.Option(help="A speaker who teaches.")] = None,
    student: Annotated[list[str] | None, typer.Option(help="A speaker who is a student.")] = None,
    other: Annotated[list[str] | None, typer.Option(help="A speaker who is neither.")] = None,
    archive: ArchiveOption = None,
) -> None:
    """List a lesson's speakers, rename or merge them, or say who teaches."""
    lens = open_lens(context, archive)
    if unsplit := [pair for pair in rename or [] if "=" not in pair]:
        raise InputError(f"--rename takes OLD=NEW, not {unsplit[0]!r}")
    names = {old.strip(): new for old, _, new in (pair.partition("=") for pair in rename or [])}
    given: dict[Role, list[str] | None] = {"teacher": teacher, "student": student, "unknown": other}
    roles = {name: role for role, group in given.items() for name in group or []}
    if names or roles:
        lens.correct_speakers(lesson, names, roles)
    stored = lens.facts(lesson)
    for person in stored.header.people:
        said = [
            str(fact.value or "") for fact in stored.facts if fact.predicate == "turn" and fact.args[:1] == [person.key]
        ]
        sample = f": “{textwrap.shorten(max(said, key=len), 70, placeholder='…')}”" if any(said) else ""
        say(f"{person.name} ({person.role}), {_turns(len(said))}{sample}")


@app.command()
def recordings(
    context: typer.Context,
    lesson: str,
    add: Annotated[list[Path] | None, typer.Option(help="A recording of this lesson.")] = None,
    offset: OffsetsOption = None,
    seat: Annotated[list[str] | None, typer.Option(metavar="NUMBER=NAME", help="Who sits there.")] = None,
    delete_copies: Annotated[bool, typer.Option("--delete-copies", help="Delete the copies kept to play.")] = False,
    speech_model: SpeechModelOption = None,
    archive: ArchiveOption = None,
) -> None:
    """List a lesson's recordings and seats, add a recording, or say who sits where."""
    from lessonlens.workflows.recording import what_is_seen

    lens = open_lens(context, archive)
    links = [re.fullmatch(r"(?:seat)?\s*(\d{1,9})\s*=(.*)", pair.strip(), re.IGNORECASE) for pair in seat or []]
    if not all(links):
        raise InputError("--seat takes NUMBER=NAME, such as 3=Ben")
    for take in _takes(add, offset):
        for message in lens.add_recording(lesson, take.path, take.offset, speech_model):
            _warn(take.path, message)
    if links:
        lens.link_seats(lesson, {int(link[1]): link[2].strip() for link in links if link})
    if delete_copies:
        lens.archive.delete_copies(lesson)
    header, copies = lens.archive.entry(lesson).header, lens.archive.copies(lesson)
    for recording, line in zip(header.recorded_with, what_is_seen(header), strict=True):
        copy = copies.get(recording.key)
        say(f"{line}; " + (f"a copy is kept until {copy.expires}" if copy else "no copy is kept"))
        for one in recording.seats:
            say(f"  {one.label} ({one.where}): {one.person or 'unnamed'}")
    if not header.recorded_with:
        say("The lesson has no recording. Add one with --add FILE.", error=True)


@app.command()
def delete(
    context: typer.Context,
    lessons: list[str],
    yes: YesOption = False,
    archive: ArchiveOption = None,
) -> None:
    """Delete lessons from the archive. The files that they came from are not touched."""
    lens = open_lens(context, archive)
    names = ", ".join(f"“{lens.archive.entry(lesson).header.lesson}”" for lesson in lessons)
    if not yes:
        typer.confirm(f"Delete {names}?", abort=True, err=True)
    lens.delete(*lessons)
    say(f"Deleted {names}")
