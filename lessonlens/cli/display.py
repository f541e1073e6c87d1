"""Answers in a terminal."""

import re
from typing import TYPE_CHECKING, Any

from rich.console import Console

if TYPE_CHECKING:
    from lessonlens.schema.answers import Answer

_QUOTES_SHOWN = 5
_QUOTES_TO_CHECK = 25
_LONGEST_QUOTE = 200
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def say(text: str, style: str | None = None, error: bool = False) -> None:
    """Prints text as text: a transcript can hold markup and escape codes."""
    console = Console(stderr=error, markup=False, highlight=False, emoji=False, soft_wrap=True)
    console.print(_CONTROL.sub(" ", text.encode(errors="replace").decode()), style=style)


def show(answer: "Answer", as_json: bool = False) -> None:
    if as_json:
        print(answer.model_dump_json())
        return
    if answer.lines:
        _show_report(answer)
        return
    say(answer.text if answer.status == "answered" else f"Deferred ({answer.reason}). {answer.text}", "bold")
    for reading in answer.readings:
        say(f"  - {reading.reading}")
        say(f"    {reading.program}", "dim")
    values: Any = answer.value if isinstance(answer.value, list) else []
    moments = [value for value in values if isinstance(value, dict)]
    shown = _QUOTES_TO_CHECK if answer.status == "deferred" else _QUOTES_SHOWN
    quotes = moments or [fact.model_dump() for fact in answer.evidence[:shown]]
    for idea in answer.ideas:
        say(f"About {idea.about}:")
        for fact in idea.quotes:
            say(quote_line(fact.model_dump(), whole=True))
    quotes = [] if answer.ideas else quotes
    if quotes and not moments:
        say(f"Evidence ({len(quotes)} of {answer.evidence_total} facts):")
    several_lessons = len({fact.lesson for fact in answer.evidence}) > 1
    for quote in quotes:
        say(quote_line(quote, several_lessons, whole=bool(moments)))
    if rules := dict.fromkeys(rule for fact in answer.derived for rule in fact.rules):
        say(f"Rules: {', '.join(rules)}", "dim")
    if answer.program:
        say(f"Program: {answer.program}", "dim")
    if answer.support is not None:
        say(f"Support: {answer.support:.2f}", "dim")


def _show_report(answer: "Answer") -> None:
    for line in answer.lines:
        say(line.text, "bold")
        for fact in line.answer.evidence[:1]:
            say(f"{quote_line(fact.model_dump())} (1 of {line.answer.evidence_total} facts)", "dim")


def quote_line(quote: dict[str, Any], name_lesson: bool = False, whole: bool = False) -> str:
    from lessonlens.policy.wording import clock

    place = [
        quote["lesson"] if name_lesson else None,
        None if quote["start"] is None else clock(quote["start"]),
        quote["turn"] and f"turn {quote['turn']}",
    ]
    text = quote["text"] or quote.get("value") or ""
    if not whole and len(text) > _LONGEST_QUOTE:
        text = f"{text[:_LONGEST_QUOTE]}…"
    who = quote["speaker"] or ("(unnamed)" if quote["turn"] else "")
    what = f"“{text}”" if quote["turn"] and text else f"{quote['predicate'].replace('_', ' ')} {text}".strip()
    return f"  [{', '.join(filter(None, place))}] {who}{': ' if who else ''}{what}"
