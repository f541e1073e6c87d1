"""A chat with a lesson, a class or the whole archive. Its answers are computed afresh, so they follow corrections."""

from dataclasses import dataclass, replace

from lessonlens.archive.notes import Exchange, Notes, Pin
from lessonlens.archive.records import Records
from lessonlens.dsl.syntax import parse
from lessonlens.linking.scope import class_scope
from lessonlens.schema.answers import Answer, Deferral
from lessonlens.schema.errors import InputError
from lessonlens.workflows.api import LessonLens

MOST_PINS = 12


@dataclass(frozen=True)
class Conversation:
    lens: LessonLens
    lesson: str | None = None
    class_name: str | None = None

    @property
    def notes(self) -> Notes:
        return Notes(self.lens.archive)

    def run(self, program: str) -> Answer:
        parsed = parse(program)
        if self.class_name and not parsed.scope:
            program = str(replace(parsed, scope=class_scope(self.class_name)))
        return self.lens.asker.run(program, self.lesson)

    def ask(self, question: str) -> Exchange:
        earlier = (exchange.program for exchange in reversed(self.history(3)) if exchange.program)
        previous = Answer(status="answered", text="", program=next(earlier, None))
        answer = self.lens.ask(question, self.lesson, previous, self.class_name)
        if answer.program is None:
            return self._remember(question, None, 1.0, answer.model_dump_json())
        on_the_facts = self.run(answer.program).support
        understood = min(1.0, answer.support / on_the_facts) if answer.support and on_the_facts else 1.0
        return self._remember(question, answer.program, understood, None)

    def put(self, question: str, program: str) -> Exchange:
        """A program that a person wrote or chose."""
        answer = self.run(program)
        Records(self.lens.archive).log_answer(self.lesson, question, None, answer)
        return self._remember(question, answer.program or program, 1.0, None)

    def history(self, most: int) -> list[Exchange]:
        return self.notes.exchanges(self.lesson, self.class_name, most)

    def _remember(self, question: str, program: str | None, understood: float, deferral: str | None) -> Exchange:
        exchange = Exchange(self.lesson, self.class_name, question, program, understood, deferral)
        return replace(exchange, id=self.notes.remember(exchange))


def answer_of(lens: LessonLens, exchange: Exchange) -> Answer:
    if exchange.program is None:
        return Answer.model_validate_json(exchange.deferral or "")
    return rerun(lens, exchange.program, exchange.lesson, exchange.understood)


def rerun(lens: LessonLens, program: str, lesson: str | None, understood: float = 1.0) -> Answer:
    """A program that once ran may name a predicate or a lesson that is not there now."""
    try:
        return lens.asker.run(program, lesson, understood)
    except InputError as error:
        return Deferral("not_observed", f"This can't be answered here: {error}.").answer(program=program)


def pin(lens: LessonLens, exchange: Exchange) -> None:
    notes = Notes(lens.archive)
    if exchange.program is None:
        raise InputError("only a question that was understood can be pinned")
    if len(notes.pins()) >= MOST_PINS:
        raise InputError(f"at most {MOST_PINS} questions can be pinned; unpin one first")
    notes.pin(Pin(exchange.question, str(replace(parse(exchange.program), scope=()))))
