"""A question or a program, through to an answer or a deferral."""

import datetime
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache

from lessonlens.agent.backends.interface import Backend
from lessonlens.agent.card import read_card
from lessonlens.agent.graph import Attempt, solve
from lessonlens.archive.records import Records
from lessonlens.archive.store import Archive
from lessonlens.dsl.lesson_set import LessonSet
from lessonlens.dsl.syntax import Program, parse
from lessonlens.linking.question import KnownNames
from lessonlens.linking.scope import class_scope, lessons_in, split_scope
from lessonlens.policy.answering import answer_to, hypotheses
from lessonlens.policy.gate import Hypothesis, Pool, decide
from lessonlens.policy.reasoning import Reasoner
from lessonlens.policy.refusals import REFUSALS, is_forbidden, topics_of
from lessonlens.rules.loading import Library, library_of
from lessonlens.sandbox.supervisor import Sandbox
from lessonlens.schema.answers import Answer, Deferral
from lessonlens.schema.errors import InputError, ModelError
from lessonlens.schema.lessons import LessonHeader
from lessonlens.schema.policy import Policy
from lessonlens.workflows.routing import routed

MAX_QUESTION = 1000
_UNSURE = ("low_support", "model_error")


class Asker:
    def __init__(self, archive: Archive, sandbox: Sandbox) -> None:
        self._archive, self._sandbox = archive, sandbox
        # A lesson's file is never rewritten, so its name says whether the tables are still good.
        self._reasoners = lru_cache(maxsize=8)(self._load)

    @property
    def library(self) -> Library:
        return library_of(self._archive)

    def forget(self) -> None:
        self._reasoners.cache_clear()

    def run(self, text: str, lesson: str | None, understood: float = 1.0) -> Answer:
        """`understood` is the confidence in the reading, for a program that a model wrote earlier."""
        program = parse(text)
        self._sandbox.start()
        try:
            return answer_to(program, self.reasoner(program.scope, lesson), understood)
        except Deferral as deferral:
            return deferral.answer(program=str(program))

    def ask(
        self,
        question: str,
        lesson: str | None,
        previous: Answer | None,
        backends: Sequence[Backend],
        class_name: str | None = None,
    ) -> Answer:
        try:
            attempt = self.prepare(question, lesson, previous, backends[0], class_name)
            answer, model = routed(
                attempt,
                self.reasoner(attempt.scope, lesson),
                lambda: self._written(attempt, lesson, backends),
                lambda program, understood: self.run(program, lesson, understood),
            )
            if is_forbidden(
                attempt.question, self._archive.policy, [*attempt.known.people, *topics_of(answer.program)]
            ):
                answer = REFUSALS["policy"].answer()
        except Deferral as deferral:
            answer, model = deferral.answer(), None
        Records(self._archive).log_answer(lesson, question, model, answer)
        return answer

    def _written(self, attempt: Attempt, lesson: str | None, backends: Sequence[Backend]) -> tuple[Answer, str]:
        """Each back end takes the question only if the one before it was unsure."""
        for backend in backends:
            if backend is not attempt.backend:
                attempt = replace(attempt, backend=backend, known=self._known(attempt.scope, lesson, backend))
            try:
                answer = judge(solve(attempt), self._archive.policy)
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
    ) -> Attempt:
        question = " ".join(question.encode(errors="replace").decode().split())
        if not question or len(question) > MAX_QUESTION:
            raise InputError(f"a question takes 1 to {MAX_QUESTION} characters; this one has {len(question)}")
        self._sandbox.start()
        current = None if lesson is None else self._archive.entry(lesson).header
        in_reach = cache(
            lambda: [e.header for e in self._archive.entries() if class_name in (None, e.header.class_name)]
        )
        question, scope = split_scope(question, current, in_reach, datetime.date.today())
        if class_name:
            scope = class_scope(class_name) if scope in ((), ("all",)) else tuple(lessons_in(scope, in_reach()))
        earlier = parse(previous.program) if previous and previous.program else None

        def run(program: Program, probability: float) -> list[Hypothesis]:
            return hypotheses(program, probability, self.reasoner(program.scope, lesson))

        known = self._known(scope, lesson, backend)
        return Attempt(question, scope, known, read_card().accountant.lexicon, backend, run, earlier)

    def _known(self, scope: Sequence[str], lesson: str | None, backend: Backend) -> KnownNames:
        everyone = [entry.header for entry in self._archive.entries()] if backend.is_remote else None
        return _known(self.reasoner(scope, lesson).lessons, everyone)

    def reasoner(self, scope: Sequence[str], lesson: str | None, as_decided: bool = True) -> Reasoner:
        entries = [] if lesson is None else [self._archive.entry(lesson)]
        if scope or not entries:
            entries = self._archive.entries()
        if not entries:
            raise InputError("the archive has no lessons; add one with `lessonlens import FILE`")
        if scope:
            chosen = set(lessons_in(scope, [entry.header for entry in entries]))
            entries = [entry for entry in entries if entry.header.lesson in chosen]
        decisions = Records(self._archive).decisions(None if scope else lesson) if as_decided else {}
        files = tuple((entry.header.lesson, entry.file) for entry in entries)
        return self._reasoners(files, tuple(self._archive.own_files()), tuple(decisions.items()))

    def _load(
        self,
        files: tuple[tuple[str, str], ...],
        rules_and_policy: object,
        decisions: tuple[tuple[tuple[str, str, str], bool], ...],
    ) -> Reasoner:
        library = self.library
        lessons = LessonSet(*self._archive.read([lesson for lesson, _ in files]), library.vocabulary)
        return Reasoner(lessons, library, self._archive.policy, dict(decisions), self._sandbox)


def _known(lessons: LessonSet, for_remote_model: Sequence[LessonHeader] | None) -> KnownNames:
    """A remote model must not see the name of a student from any other lesson either."""
    people = [person for header in lessons.headers for person in header.people]
    teachers = {person.name for person in people if person.role == "teacher"}
    return KnownNames(
        {person.name for header in for_remote_model or lessons.headers for person in header.people},
        {person.group for person in people if person.group},
        teachers.pop() if len(teachers) == 1 else None,
        lessons.vocabulary,
        hide_unknown_words=for_remote_model is not None,
    )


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
