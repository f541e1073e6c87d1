"""Writes each question's program once. Rival readings are told apart by running them on a sample of the lessons."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import replace

from lessonlens.agent.card import read_card
from lessonlens.agent.graph import Attempt
from lessonlens.dsl.reading import reading
from lessonlens.dsl.syntax import Program, parse
from lessonlens.linking.cohorts import split_cohort
from lessonlens.linking.scope import require_no_other_time, split_scope
from lessonlens.linking.splits import split_across
from lessonlens.policy.answering import Answering
from lessonlens.policy.findings import Finding, Findings
from lessonlens.policy.gate import Hypothesis
from lessonlens.schema.answers import Answer, Deferral
from lessonlens.schema.errors import InputError
from lessonlens.schema.lessons import Listed
from lessonlens.workflows.api import LessonLens
from lessonlens.workflows.asking import could_be_names, tidied
from lessonlens.workflows.batches.codebook import Item
from lessonlens.workflows.batches.selection import Selection, selected

_EACH_LESSON = re.compile(
    r"^(?:in|for|en) (?:each|every|cada) (?:lesson|lección|clase),? "
    r"|,? (?:(?:in|for|during|en) (?:each|cada)|per|por) (?:lesson|lección|clase)\b(?!')",
    re.IGNORECASE,
)
_ACROSS_LESSONS = Deferral(
    "unsupported",
    "A list's questions are asked of each lesson by itself. "
    "Choose lessons with --class, --teacher, --from and --to, or put this one to `lessonlens ask`.",
)


def synthesized(lens: LessonLens, question: str, selection: Selection) -> Item:
    item, lessons = Item("", question), selected(lens, selection)[0]
    try:
        answer, model = _read(lens, _EACH_LESSON.sub("", tidied(item.question)), lessons)
    except Deferral as deferral:
        answer, model = deferral.answer(), None
    except InputError as error:
        return replace(item, note=str(error))
    if answer.status == "answered":
        return replace(
            item, program=answer.program, confidence=answer.support or 1, reading=answer.reading, model=model
        )
    note = answer.text.replace("choose a reading below", "give its program")
    offered = (f"For “{one.reading}”, the program is: {one.program}." for one in answer.readings)
    return replace(item, reason=answer.reason, note=" ".join([note, *offered]), model=model)


def _read(lens: LessonLens, question: str, lessons: Sequence[Listed]) -> tuple[Answer, str | None]:
    listing, asker, backend = lens.archive.listing, lens.asker, lens.backends[0]
    question, scope = split_scope(question, lessons[0], listing, datetime.date.today())
    require_no_other_time(question)
    if (
        scope
        or split_cohort(question, listing.classes(), listing.teachers())[1].scope
        or split_across(question, listing.has_several)[1]
    ):
        raise _ACROSS_LESSONS
    sample = lens.loader.sample(lessons, could_be_names(question), always=True)
    answering = Answering(lens.loader.reasoner(sample, apart=True))

    def run(program: Program, probability: float) -> list[Hypothesis]:
        return [Hypothesis(_tried(program, answering), probability)]

    def run_saved(text: str, understood: float) -> Answer:
        return _tried(parse(text), answering).model_copy(update={"support": round(understood, 3)})

    known = asker.known(question, lessons, answering.reasoner, backend)
    attempt = Attempt(question, (), known, read_card().accountant.lexicon, backend, run)
    return asker.read(attempt, answering.reasoner, lens.backends, run_saved)


def _tried(program: Program, answering: Answering) -> Answer:
    """Its value stands for the program's results, so that programs with the same results are pooled."""
    found = answering.findings(program)
    if isinstance(found, Deferral):
        return found.answer()
    if not isinstance(found, Findings):
        return Answer(
            status="answered", value=str(program), text="", reading=found.title, program=str(program), support=1
        )
    values = [one.value if isinstance(one, Finding) else None for one in found.by_part]
    read = reading(found.call, answering.reasoner.lessons.vocabulary, {})
    # Two programs that find nothing in the sample may still differ.
    value = values if any(values) else str(program)
    return Answer(status="answered", value=value, text="", reading=read, program=str(program), support=1)
