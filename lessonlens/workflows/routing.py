"""Chooses between a saved question and a model's reading.

A model takes "Who had no chance to speak?" for "Who didn't speak?", so the library can overrule it.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from lessonlens.agent.accounting import atoms
from lessonlens.agent.graph import Attempt
from lessonlens.agent.saved_questions import chances, has_particulars, resembling, worded_as
from lessonlens.dsl.syntax import Pipeline, Program, Stage, Text, Word
from lessonlens.linking.activities import matching_activities
from lessonlens.linking.question import link
from lessonlens.linking.words import fold
from lessonlens.policy.gate import AMBIGUOUS
from lessonlens.policy.reasoning import Reasoner
from lessonlens.rules.loading import Library
from lessonlens.rules.statements import Question
from lessonlens.schema.answers import Answer, Reading
from lessonlens.schema.errors import ModelError
from lessonlens.schema.vocabulary import SOUNDS

LIBRARY = "the rule library"
_RECOGNISED, _OVER_THE_MODEL, _A_RIVAL = 0.8, 0.95, 0.5
_DURING = re.compile(r",? (?:during|in|durante|en) (?:the |our |el |la )?([\w -]{3,40}?)\W*$", re.IGNORECASE)
_PLAIN = {"by", "students", "who", "count"}


@dataclass(frozen=True)
class _General:
    """A question without its one activity and its one student or group."""

    text: str
    activity: str | None
    name: str | None
    has_more: bool


def routed(
    attempt: Attempt, reasoner: Reasoner, written: Callable[[], tuple[Answer, str]], run: Callable[[str, float], Answer]
) -> tuple[Answer, str]:
    """The answer, and who read the question."""
    library, general, likely = reasoner.library, _general(attempt, reasoner), dict[str, float]()

    def offer(name: str) -> Reading:
        return _narrowed(library.questions[name], general, attempt.scope)

    if attempt.split:
        answer, model = written()
        with suppress(ModelError):
            # No saved question is by class or date, and the model's reading of one would be the wrong one.
            if answer.program and max(chances(general.text).values(), default=0) >= _A_RIVAL:
                answer = AMBIGUOUS.answer().model_copy(update={"readings": _own_reading(answer)})
        return answer, model
    if name := worded_as(attempt.question, library.wordings):
        return run(str(Program(Pipeline(Word(name)), scope=attempt.scope)), 1), LIBRARY
    if SOUNDS.keys() & link(attempt.question, attempt.known, attempt.lexicon).slots.texts.values():
        return written()  # the classifier would take "sounded frustrated" for "struggled"
    with suppress(ModelError):
        likely = chances(general.text)
    best, chance = next(iter(likely.items()), ("", 0))
    answer, model = written()
    is_sure = answer.program is not None or answer.reason in ("policy", "unsupported")
    if chance >= _A_RIVAL and not (answer.program and _could_be(answer.program, library.questions[best], library)):
        quoted = len(re.findall('"[^"]*"', (answer.program or "").rpartition("; ")[2])) * (answer.status == "answered")
        fits = not general.activity or library.questions[best].pipeline
        is_whole = fits and not (general.name or general.has_more or quoted > bool(general.activity))
        if is_whole and chance >= (_OVER_THE_MODEL if is_sure else _RECOGNISED):
            return run(offer(best).program, chance), LIBRARY
        if answer.program and answer.reading and (chance >= _RECOGNISED or (is_whole and not general.activity)):
            answer = AMBIGUOUS.answer().model_copy(update={"readings": _own_reading(answer)})
    if answer.status == "deferred" and not answer.program:
        with suppress(ModelError):
            is_unsure = answer.reason in ("low_support", "unsupported")
            answer.readings[:0] = map(
                offer, likely or (resembling(general.text, library.wordings) if is_unsure else ())
            )
    return answer, model


def _own_reading(answer: Answer) -> list[Reading]:
    is_one = answer.status == "answered" and answer.reading and answer.program
    return [Reading(reading=answer.reading or "", program=answer.program or "")] if is_one else []


def _general(attempt: Attempt, reasoner: Reasoner) -> _General:
    labels = {activity.label for found in reasoner.lessons.activities.values() for activity in found}
    text, activity = attempt.question, None
    if (found := _DURING.search(text)) and matching_activities(found[1], labels, could_be_topic=False)[0]:
        text, activity = f"{text[: found.start()]}?", found[1]
    linked = link(text, attempt.known, attempt.lexicon)
    named = [(slot, typed) for slot, typed in linked.slots.texts.items() if slot.startswith(("person", "group"))]
    shown = linked.text
    for slot, typed in named if len(named) == 1 else ():
        instead = "anyone" if slot.startswith("person") else "each group"
        text, shown = re.sub(rf"(the )?{re.escape(typed)}", instead, text), shown.replace(slot, instead)
    has_more = has_particulars(shown) or any(
        re.search(rf"\bthe {re.escape(fold(label))}\b", fold(text)) for label in labels
    )
    return _General(text, activity, named[0][1] if len(named) == 1 else None, has_more)


def _narrowed(saved: Question, general: _General, scope: tuple[str, ...]) -> Reading:
    if not (saved.pipeline and (general.activity or general.name)):
        return Reading(reading=saved.title, program=str(Program(Pipeline(Word(saved.name)), scope=scope)))
    given = {"by": general.name, "during": general.activity}
    filters = tuple(Stage(name, (Text(text),)) for name, text in given.items() if text)

    def in_the_window(stage: Stage) -> Stage:
        if stage.name != "but_not":
            return stage
        return replace(
            stage, arguments=tuple(Pipeline(a, filters) if isinstance(a, Word) else a for a in stage.arguments)
        )

    pipeline = Pipeline(saved.pipeline.source, (*filters, *map(in_the_window, saved.pipeline.stages)))
    detail = ", ".join(filter(None, [general.name, general.activity and f"during {general.activity}"]))
    return Reading(reading=f"{saved.title} ({detail})", program=str(Program(pipeline, scope=scope)))


def _could_be(program: str, saved: Question, library: Library) -> bool:
    """It asks about the saved question's constructs, for a name or a window."""
    own = atoms(str(saved.pipeline)) - _PLAIN
    needed = own if "but_not" in own else own & library.rules.keys() or own
    return saved.pipeline is not None and needed <= atoms(program) and '"' in program
