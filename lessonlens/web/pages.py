"""The pages. They only read; every change goes through the API."""

from collections import Counter
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from lessonlens.affect.personalizing import example_unit
from lessonlens.archive.notes import Notes
from lessonlens.archive.records import Records
from lessonlens.perception.readers import READERS
from lessonlens.perception.readers.files import MAX_FILE_BYTES
from lessonlens.perception.recordings.kinds import EXTENSIONS, MAX_RECORDING_BYTES
from lessonlens.perception.speakers import is_a_stand_in
from lessonlens.policy.reasoning import Reasoner
from lessonlens.policy.wording import clock, figure
from lessonlens.schema.answers import Answer
from lessonlens.schema.facts import ERASED
from lessonlens.schema.vocabulary import extended
from lessonlens.web import presenting
from lessonlens.web.api_questions import HISTORY_SHOWN
from lessonlens.web.playing import players
from lessonlens.web.state import Chat, Lens, LessonId
from lessonlens.web.timeline import timeline
from lessonlens.workflows import reviewing
from lessonlens.workflows.api import LessonLens
from lessonlens.workflows.conversation import Conversation, answer_of, rerun
from lessonlens.workflows.correcting import Draft, markable, stored_overrides, stored_source
from lessonlens.workflows.overview import Figure, figures, insights, suggestions
from lessonlens.workflows.teaching.report import report as teaching_report

router = APIRouter(include_in_schema=False, default_response_class=HTMLResponse)
_LESSONS_LISTED = 20
_LESSONS_FOR_CLASSES = 100
_LESSONS_FOR_A_PIN = 30
_STEPS_LISTED = 100
_LESSONS_FOR_SUGGESTIONS = 500
_LIMITS = {"recordings": EXTENSIONS, "recordingBytes": MAX_RECORDING_BYTES, "fileBytes": MAX_FILE_BYTES}


def _link(path: str, **query: object) -> str:
    given = {name.removesuffix("_"): value for name, value in query.items() if value is not None}
    return f"{path}?{urlencode(given)}" if given else path


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {"link": _link, "next_steps": presenting.NEXT_STEPS, "limits": _LIMITS}
_templates.tests |= {"stand_in": is_a_stand_in}
_templates.filters |= {
    "clock": clock,
    "figure": figure,
    "act_name": presenting.act_name,
    "support_in_words": presenting.support_in_words,
    "for_the_page": presenting.for_the_page,
    "result": presenting.result,
    "sentence": presenting.sentence,
    "why": presenting.why,
    "rows": presenting.rows,
    "notes_shared": presenting.notes_shared,
    "extent": presenting.extent,
}


def page(template: str, lens: LessonLens, status: int = 200, **values: Any) -> HTMLResponse:
    values |= {"model": lens.model, "players": players(lens.archive)}
    return HTMLResponse(_templates.get_template(f"{template}.html").render(values), status)


@lru_cache(maxsize=8)
def _overview(chat: Conversation, version: Reasoner) -> tuple[list[Figure], list[tuple[str, str]]]:
    """There is a new reasoner whenever the lesson, the rules, the policy or a decision changes."""
    return list(figures(chat.run)), suggestions(chat.run, across_lessons=False)


@lru_cache(maxsize=8)
def _insights(chat: Conversation, version: Reasoner) -> dict[str, list[tuple[str, Answer]]]:
    return insights(chat.run, version.library)


def forget() -> None:
    _overview.cache_clear()
    _insights.cache_clear()


def _lesson_values(lens: LessonLens, lesson: str) -> dict[str, Any]:
    chat, version, stored = Conversation(lens, lesson), lens.asker.reasoner(lesson), lens.facts(lesson)
    shown, suggested = _overview(chat, version)
    pinned = [Figure(pin.question, "A pinned question.", rerun(lens, pin.program, lesson)) for pin in chat.notes.pins()]
    return {"header": stored.header, "timeline": timeline(stored), "figures": shown + pinned, "suggested": suggested}


def _titles(lens: LessonLens, only: str | None) -> dict[str, str]:
    listing = lens.archive.listing
    return {one.lesson: one.title for one in (listing.with_ids([only]) if only else listing.everything()) if one.title}


def _answer_values(lens: LessonLens, lesson: str | None) -> dict[str, Any]:
    ratings = {number: useful for number, (_, useful) in Records(lens.archive).ratings().items()}
    return {"lesson": lesson, "titles": _titles(lens, lesson), "rules": lens.asker.library.rules, "ratings": ratings}


def _chat_values(chat: Conversation) -> dict[str, Any]:
    return {
        "chat": chat,
        **_answer_values(chat.lens, chat.lesson),
        "said": [(exchange, answer_of(chat.lens, exchange)) for exchange in chat.history(HISTORY_SHOWN)],
    }


@router.get("/")
def lessons(lens: Lens, q: str = "", skip: Annotated[int, Query(ge=0, le=10**9)] = 0) -> HTMLResponse:
    listing = lens.archive.listing
    found = listing.count(q)
    return page(
        "lessons",
        lens,
        lessons=listing.newest(_LESSONS_LISTED, skip, q),
        found=found,
        any=bool(found or listing.count()),
        search=q,
        skip=skip,
        step=_LESSONS_LISTED,
        classes=listing.classes(of_newest=_LESSONS_FOR_CLASSES),
        accepted=",".join([*READERS, *EXTENSIONS, ".jsonl"]),
    )


@router.get("/lesson")
def lesson_page(lens: Lens, lesson: LessonId) -> HTMLResponse:
    values = _lesson_values(lens, lesson)
    vocabulary = extended(values["header"].observed)
    acts = [vocabulary[name] for name in markable(values["header"])]
    source = stored_source(lens.archive, lesson)
    is_marked = bool(stored_overrides(lens.archive, lesson).marks or (source and source.reassigned))
    return page("lesson", lens, acts=acts, is_marked=is_marked, **values, **_chat_values(Conversation(lens, lesson)))


@router.get("/insights")
def insights_part(lens: Lens, lesson: LessonId) -> HTMLResponse:
    """The lesson's page fetches this once it is up, since every rule has to fire."""
    sections = _insights(Conversation(lens, lesson), lens.asker.reasoner(lesson))
    waiting = reviewing.suggestions(lens, lesson)
    return page("insights", lens, sections=sections, suggestions=waiting, **_answer_values(lens, lesson))


@router.get("/report")
def report(lens: Lens, lesson: LessonId) -> HTMLResponse:
    return page("report", lens, **_lesson_values(lens, lesson))


@router.get("/people")
def people(lens: Lens, lesson: LessonId) -> HTMLResponse:
    draft = Draft.load(lens.archive, lesson)
    draft.lesson.header.people = [person for person in draft.lesson.header.people if person.name != ERASED]
    turns = [fact for fact in draft.lesson.facts if fact.predicate == "turn" and fact.args]
    samples = {fact.args[0]: str(fact.value or "") for fact in sorted(turns, key=lambda fact: len(str(fact.value)))}
    return page(
        "people",
        lens,
        header=draft.lesson.header,
        has_source=draft.source is not None,
        absent=draft.overrides.absent,
        hidden=draft.hidden(lens.archive),
        turns=Counter(fact.args[0] for fact in turns),
        samples=samples,
        roster=[person.name for person in draft.source.roster if person.name != ERASED] if draft.source else [],
        classes=lens.archive.listing.classes(),
    )


@router.get("/ask")
def ask_across(chat: Chat) -> HTMLResponse:
    listing = chat.lens.archive.listing
    # Each suggestion is run first, which a district's archive can't wait for.
    is_quick = 0 < listing.within([chat.class_name] if chat.class_name else ()).count() <= _LESSONS_FOR_SUGGESTIONS
    suggested = suggestions(chat.run, across_lessons=True) if is_quick else []
    return page(
        "ask",
        chat.lens,
        classes=listing.classes(),
        any=bool(listing.count()),
        suggested=suggested,
        **_chat_values(chat),
    )


@router.get("/said")
def said(lens: Lens, number: int) -> HTMLResponse:
    """One exchange, for the script to add to a chat."""
    exchange = Notes(lens.archive).exchange(min(abs(number), 2**62))
    return page(
        "said", lens, exchange=exchange, answer=answer_of(lens, exchange), **_answer_values(lens, exchange.lesson)
    )


@router.get("/pinned")
def pinned(lens: Lens) -> HTMLResponse:
    headers = lens.archive.listing.newest(_LESSONS_FOR_A_PIN)[::-1]
    answers = [
        (pin, [(header, rerun(lens, pin.program, header.lesson)) for header in headers])
        for pin in Notes(lens.archive).pins()
    ]
    return page("pinned", lens, pins=answers, most=_LESSONS_FOR_A_PIN)


@router.get("/teaching")
def teaching(lens: Lens, item: str = "") -> HTMLResponse:
    unit, steps = example_unit(), lens.tutor.log.newest(_STEPS_LISTED)
    chosen = next((one for one in unit if one.id == item), unit[0])
    logged = [step for step in steps if step.condition not in ("trial", "control")]
    return page("teaching", lens, unit=unit, item=chosen, steps=logged, report=teaching_report(lens.tutor.log))


@router.get("/docs")
def docs(request: Request, lens: Lens) -> HTMLResponse:
    """FastAPI's own page loads its scripts from the network."""
    return page("docs", lens, spec=request.app.openapi())
