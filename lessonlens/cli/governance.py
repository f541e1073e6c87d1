"""Commands for a school's rules, its policy and its duties to students."""

import csv
import datetime
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from lessonlens.cli.display import quote_line, say
from lessonlens.cli.options import ArchiveOption, JsonOption, YesOption, open_lens
from lessonlens.schema.errors import InputError
from lessonlens.schema.policy import DEFAULTS

app = typer.Typer()
ClassOption = Annotated[str | None, typer.Option("--class", help="Their class, if the name is in several.")]
AlsoOption = Annotated[list[str] | None, typer.Option(help="A nickname, or another spelling.")]


@app.command()
def rules(
    context: typer.Context,
    copy: Annotated[bool, typer.Option("--copy", help="Copy the built-in files into the archive, to edit.")] = False,
    archive: ArchiveOption = None,
) -> None:
    """Check and list the rules and questions: the built-in ones, and those in the archive's rules folder."""
    from lessonlens.rules.loading import built_in_files, library_of
    from lessonlens.workflows.exporting import private_file

    store = open_lens(context, archive).archive
    if copy:
        store.rules_folder.mkdir(mode=0o700, exist_ok=True)
        for path in built_in_files():
            if not (store.rules_folder / path.name).exists():
                with private_file(store.rules_folder / path.name, "x") as file:
                    file.write(path.read_text(encoding="utf-8"))
    library = library_of(store)
    for rule in sorted(library.rules.values(), key=lambda rule: rule.section):
        kind = " (alert)" if rule.of("alert") else " (recommendation)" * rule.is_recommendation
        say(f"{rule.name}{kind}: {rule.meaning or rule.plural} [{rule.place}]")
    for question in library.questions.values():
        say(f"{question.name}: {question.title} [{question.place}]")
    say(f"Your own rule files go in {store.rules_folder}", error=True)


@app.command()
def policy(
    context: typer.Context,
    defaults: Annotated[bool, typer.Option("--defaults", help="Print the default file, to start from.")] = False,
    archive: ArchiveOption = None,
) -> None:
    """Check the policy, and print what is in force."""
    if defaults:
        print(DEFAULTS.read_text(encoding="utf-8"), end="")
        return
    from lessonlens.rules.loading import library_of

    store = open_lens(context, archive).archive
    library_of(store)
    for section, values in store.policy.model_dump(exclude_none=True).items():
        print(
            f"[{section}]",
            *(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in values.items()),
            "",
            sep="\n",
        )
    say(f"Your own values go in {store.policy_file}", error=True)


@app.command()
def review(
    context: typer.Context,
    lesson: str,
    confirm: Annotated[list[str] | None, typer.Option(metavar="NAME")] = None,
    dismiss: Annotated[list[str] | None, typer.Option(metavar="NAME")] = None,
    archive: ArchiveOption = None,
) -> None:
    """List the moments behind each suggestion about a student, and confirm or dismiss it."""
    from lessonlens.workflows.reviewing import decide, suggestions

    lens = open_lens(context, archive)
    for names, confirmed in ((confirm, True), (dismiss, False)):
        for name in names or []:
            decide(lens, lesson, name, confirmed)
    for one in (found := suggestions(lens, lesson)):
        state = {True: "confirmed", False: "dismissed", None: "waiting"}[one.confirmed]
        say(f"{one.person} ({one.rule}): {state}", "bold")
        for moment in one.moments:
            say(quote_line(moment.model_dump()))
    if not found:
        say("Nothing in this lesson waits for confirmation.", error=True)


@app.command()
def erase(
    context: typer.Context,
    name: str,
    class_name: ClassOption = None,
    lesson: Annotated[str | None, typer.Option(help="A lesson that they are in, if the name alone won't do.")] = None,
    also: AlsoOption = None,
    yes: YesOption = False,
    archive: ArchiveOption = None,
) -> None:
    """Erase a student from every lesson, chat and log. The files that the lessons came from are not touched."""
    from lessonlens.workflows.students import find_student

    lens = open_lens(context, archive)
    if not yes:
        student = find_student(lens.archive, name, class_name, also or (), lesson)
        say(
            f"{student.name} is in: {', '.join(student.present) or 'no lesson, but is named in chats or the log'}",
            error=True,
        )
        typer.confirm("Erase them for good?", abort=True, err=True)
    erased = lens.erase(name, class_name, also or (), lesson)
    say(f"Erased. Lessons that they were in: {erased.lessons}. Others that mentioned them: {erased.mentioned_in}.")
    if others := erased.maybe_also_in:
        where = ", ".join(others[:10]) + f" and {len(others) - 10} more" * (len(others) > 10)
        say(f"Somebody of a like name was left alone in: {where}. If it is them, erase them with --lesson.", error=True)
    for file in erased.left_in:
        say(f"The name is still in your own {file}; edit that file.", error=True)


@app.command()
def export(
    context: typer.Context,
    out: Annotated[Path, typer.Option(help="A JSON file for a student, or a new folder for lessons.")],
    student: Annotated[str | None, typer.Option(help="Export all that is kept about this student.")] = None,
    class_name: ClassOption = None,
    also: AlsoOption = None,
    pseudonyms: Annotated[bool, typer.Option("--pseudonyms", help="Export lessons, with no real names.")] = False,
    lesson: Annotated[list[str] | None, typer.Option(help="With --pseudonyms: only this lesson.")] = None,
    words: Annotated[bool, typer.Option(help="With --pseudonyms: keep what was said.")] = True,
    archive: ArchiveOption = None,
) -> None:
    """Export one student's data, or lessons under pseudonyms."""
    from lessonlens.workflows.exporting import private_file, write_with_pseudonyms

    if (student is not None) == pseudonyms or (class_name or also if pseudonyms else lesson or not words):
        raise InputError("give --student NAME [--class, --also], or --pseudonyms [--lesson, --no-words]")
    lens = open_lens(context, archive)
    if student is None:
        say(f"Lessons written to {out}: {write_with_pseudonyms(lens.archive, out, lesson or (), words)}")
        if words:
            say("Nicknames, and people who are in no lesson's list, are still named in the talk.", error=True)
        return
    if out.exists() or not out.parent.is_dir():
        raise InputError(f"{out}: give a new file, in a folder that exists")
    data = lens.export_student(student, class_name, also or ())
    with private_file(out, "x") as file:
        json.dump(data, file, ensure_ascii=False, indent=1)
    say(f"Wrote {out}")


@app.command()
def aggregates(context: typer.Context, archive: ArchiveOption = None) -> None:
    """Print class-level figures as CSV, for every lesson, including those whose facts have expired."""
    from lessonlens.archive.records import Records
    from lessonlens.workflows.batches.sheets import inert
    from lessonlens.workflows.retention import FIGURES, aggregate

    lens, table = open_lens(context, archive), csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["lesson", "class", "date", *FIGURES])
    live = [aggregate(lens.asker, header) for header in lens.lessons()]
    for one in [*(kept for kept in Records(lens.archive).aggregates() if kept not in live), *live]:
        table.writerow(map(inert, [one.lesson, one.class_name, one.date, *map(one.figures.get, FIGURES)]))


@app.command()
def audit(context: typer.Context, as_json: JsonOption = False, archive: ArchiveOption = None) -> None:
    """Print the log of questions, programs, policy decisions and models."""
    from lessonlens.archive.records import Records

    for event in Records(open_lens(context, archive).archive).events():
        fields = asdict(event)
        when = datetime.datetime.fromtimestamp(fields.pop("time")).astimezone().isoformat(timespec="seconds")
        if as_json:
            print(json.dumps({"time": when, **fields}, ensure_ascii=False))
        else:
            say("  ".join([when, *(" ".join(part.split()) for part in fields.values() if part)]))
