"""Commands for affect and teaching suggestions."""

import json
from pathlib import Path
from typing import Annotated

import typer

from lessonlens.cli.display import say
from lessonlens.cli.options import ArchiveOption, open_lens

app = typer.Typer()
teaching = typer.Typer(help="The teaching rules, and what came of their suggestions.", no_args_is_help=True)
app.add_typer(teaching, name="teaching")


@app.command()
def affect(
    context: typer.Context,
    messages: Annotated[Path, typer.Argument(help='Lines of {"id", "text"}.')],
    out: Annotated[Path, typer.Option(help="Where the results go, one to a line.")],
    explain: Annotated[bool, typer.Option("--explain", help="Find the words behind each state. It is slower.")] = False,
    archive: ArchiveOption = None,
) -> None:
    """Read each message's affective state, and suggest what to do."""
    from lessonlens.workflows.teaching.messages import read_messages

    problems = read_messages(open_lens(context, archive).tutor, messages, out, explain)
    for problem in problems:
        say(f"Error: {problem}", error=True)
    if problems:
        raise typer.Exit(2)


@teaching.command()
def rules(context: typer.Context, archive: ArchiveOption = None) -> None:
    """List the rules, and check them for conflicts, gaps and rules that can never fire."""
    base = open_lens(context, archive).tutor.rule_base
    for rule in (rule for rule in base.rules.values() if rule.suggests):
        say(f"{rule.name}: for {rule.plural}, {rule.suggests}")
        say(f"  {rule.because}", "dim")
    problems = list(base.problems().lines())
    say(
        "\n".join(problems or ["No conflict, no gap, and no idle rule"])
        + f"\nChecked: {len(base.situations):,} situations."
    )
    if problems:
        raise typer.Exit(2)


@teaching.command()
def report(context: typer.Context, archive: ArchiveOption = None) -> None:
    """Print time on task and normalized learning gain, as a line of JSON for each condition."""
    from lessonlens.workflows.teaching.report import report as by_condition

    rows = by_condition(open_lens(context, archive).tutor.log)
    say("\n".join(map(json.dumps, rows)) or "No platform has asked for a suggestion yet.", error=not rows)
