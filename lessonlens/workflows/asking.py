"""A question or a program, through to an answer or a deferral."""

import datetime
from collections.abc import Callable, Sequence
from dataclasses import replace

from lessonlens.agent.backends.interface import Backend
from lessonlens.agent.card import read_card
from lessonlens.agent.demands import unmet_demand
from lessonlens.agent.graph import Attempt, solve
from lessonlens.archive.records import Records
from lessonlens.archive.store import Archive
from lessonlens.dsl.syntax import Program, parse
from lessonlens.linking.cohorts import Cohort, split_cohort
from lessonlens.linking.question import KnownNames
from lessonlens.linking.scope import lessons_in, split_scope
from lessonlens.linking.splits import Split, split_across
from lessonlens.linking.words import WORD, fold, words
from lessonlens.policy.answering import Answering
from lessonlens.policy.gate import Hypothesis, Pool, decide
from lessonlens.policy.reasoning import Reasoner
from lessonlens.policy.refusals import REFUSALS, is_forbidden, topics_of
from lessonlens.policy.wording import listed
from lessonlens.rules.loading import Library, library_of
from lessonlens.sandbox.supervisor import Sandbox
from lessonlens.schema.answers import Answer, Deferral, Reading
from lessonlens.schema.errors import InputError, ModelError
from lessonlens.schema.lessons import Listed
from lessonlens.schema.policy import Policy
from lessonlens.workflows.loading import Loader
from lessonlens.workflows.routing import LIBRARY, routed

MAX_QUESTION = 1000
_UNSURE = ("low_support", "model_error")


class Asker:
    def __init__(self, archive: Archive, sandbox: Sandbox, loader: Loader) -> None:
        self._archive, self._sandbox, self._loader = archive, sandbox, loader

    @property
    def library(self) -> Library:
        return library_of(self._archive)

    def reasoner(self, lesson: str, as_decided: bool = True) -> Reasoner:
        return self._loader.reasoner(self._loader.chosen((), lesson), as_decided=as_decided)

    def run(self, text: str, lesson: str | None, understood: float = 1.0) -> Answer:
        """`understood` is the confidence in the reading, for a program that a model wrote earlier."""
        program = parse(text)
        self._sandbox.start()
        try:
            return self._answering(program, lesson).answer(program, understood)
        except Deferral as deferral:
            return deferral.answer(program=str(program))

    def _answering(self, program: Program, lesson: str | None) -> Answering:
        return Answering(self._loader.reasoner(self._loader.chosen(program.scope, lesson), program))

    def ask(
        self,
        question: str,
        lesson: str | None,
        previous: Answer | None,
        backends: Sequence[Backend],
        class_name: str | None = None,
    ) -> Answer:
        try:
            attempt, reasoner = self.prepare(question, lesson, previous, backends[0], class_name)
            answer, model = self.read(attempt, reasoner, backends, lambda text, sure: self.run(text, lesson, sure))
        except Deferral as deferral:
            answer, model = deferral.answer(), None
        Records(self._archive).log_answer(lesson, question, model, answer)
        return answer

    def read(
        self, attempt: Attempt, reasoner: Reasoner, backends: Sequence[Backend], run: Callable[[str, float], Answer]
    ) -> tuple[Answer, str]:
        """The answer, and who read the question."""
        answer, model = routed(attempt, reasoner, lambda: self._written(attempt, reasoner, backends), run)
        if is_forbidden(attempt.question, reasoner.policy, [*attempt.known.people, *topics_of(answer.program)]):
            answer = REFUSALS["policy"].answer()
        elif model != LIBRARY and (doubt := _doubted(attempt.question, answer, len(reasoner.lessons.parts[0]) > 1)):
            answer = doubt
        return answer, model

    def _written(self, attempt: Attempt, reasoner: Reasoner, backends: Sequence[Backend]) -> tuple[Answer, str]:
        """Each back end takes the question only if the one before it was unsure."""
        for backend in backends:
            if backend is not attempt.backend:
                attempt = replace(
                    attempt, backend=backend, known=self._for_backend(attempt.known, attempt.question, backend)
                )
            try:
                answer = judge(solve(attempt), reasoner.policy)
            except ModelError as error:
                answer = Deferral("model_error", str(error)).answer()
            if answer.reason not in _UNSURE or answer.program:
                break
        return answer, backend.name

    def prepare(
        self,
        question: str,
        lesson: str | None,
        previous: Answer | None,
        backend: Backend,
        class_name: str | None = None,
    ) -> tuple[Attempt, Reasoner]:
        """And the lessons by which its words are understood."""
        question = tidied(question)
        self._sandbox.start()
        current = None if lesson is None else self._loader.chosen((), lesson)[0]
        question, scope, split = self._scoped(question, current, class_name)
        earlier = parse(previous.program) if previous and previous.program else None

        def run(program: Program, probability: float) -> list[Hypothesis]:
            return self._answering(program, lesson).hypotheses(program, probability)

        reasoner = self._loader.reasoner(
            self._loader.sample(lessons := self._loader.chosen(scope, lesson), could_be_names(question))
        )
        known, lexicon = self.known(question, lessons, reasoner, backend), read_card().accountant.lexicon
        return Attempt(question, scope, known, lexicon, backend, run, earlier, split), reasoner

    def _scoped(
        self, question: str, current: Listed | None, class_name: str | None
    ) -> tuple[str, tuple[str, ...], Split | None]:
        listing, cohort = self._archive.listing, Cohort((class_name,) if class_name else ())
        if class_name and not listing.within(cohort.classes).count():
            raise InputError(f"no lesson has the class {class_name!r}; they have {listed(listing.classes()) or 'none'}")
        if not current:
            question, named = split_cohort(question, listing.classes(), listing.teachers())
            cohort = named if named.scope else cohort
        in_reach = listing.within(cohort.classes, cohort.teacher)
        question, split = split_across(question, lambda unit: not current and in_reach.has_several(unit))
        question, scope = split_scope(question, current, in_reach, datetime.date.today())
        if cohort.scope:
            scope = (
                cohort.scope if scope in ((), ("all",)) else tuple(one.lesson for one in lessons_in(scope, in_reach))
            )
        return question, scope, split

    def known(self, question: str, lessons: Sequence[Listed], reasoner: Reasoner, backend: Backend) -> KnownNames:
        """`reasoner` may hold only a sample of the lessons."""
        people = [person for header in reasoner.lessons.headers for person in header.people]
        teachers = {name for one in lessons for name in one.teachers}
        known = KnownNames(
            {person.name for person in people},
            {person.group for person in people if person.group},
            teachers.pop() if len(teachers) == 1 else None,
            reasoner.lessons.vocabulary,
        )
        return self._for_backend(known, question, backend)

    def _for_backend(self, known: KnownNames, question: str, backend: Backend) -> KnownNames:
        """A remote model must not see the name of a student from any other lesson either."""
        if not backend.is_remote:
            return known
        people = {*known.people, *self._archive.listing.names_with(words(question))}
        return replace(known, people=people, hide_unknown_words=True)


def _doubted(question: str, answer: Answer, across_lessons: bool) -> Answer | None:
    if not (answer.status == "answered" and answer.program and answer.reading):
        return None
    if not (cause := unmet_demand(question, answer.program, across_lessons)):
        return None
    deferral = Deferral("low_support", f"I'm not sure that I understood. {cause}").answer()
    return deferral.model_copy(update={"readings": [Reading(reading=answer.reading, program=answer.program)]})


def tidied(question: str) -> str:
    question = " ".join(question.encode(errors="replace").decode().split())
    if not question or len(question) > MAX_QUESTION:
        raise InputError(f"a question takes 1 to {MAX_QUESTION} characters; this one has {len(question)}")
    return question


def could_be_names(question: str) -> set[str]:
    lexicon, typed = read_card().accountant.lexicon, WORD.findall(question)
    return {fold(word) for at, word in enumerate(typed) if fold(word) not in lexicon or (at and word[0].isupper())}


def gaps(attempt: Attempt, pool: Pool) -> dict[str, float]:
    assert attempt.task
    return read_card().accountant.gaps(attempt.task.question.text, pool.best.written)


def judge(attempt: Attempt, policy: Policy) -> Answer:
    if not attempt.hypotheses:
        if attempt.failures:
            raise ModelError(f"The model gave no valid program, even after repairs ({attempt.failures[-1].error}).")
        return Deferral("low_support", "I'm not sure that I understood. Try other words.").answer()
    calibration = attempt.backend.calibration
    return decide(
        attempt.hypotheses,
        lambda pool: calibration.confidence(pool.probability, gaps(attempt, pool)),
        calibration.thresholds.under(policy),
    )
