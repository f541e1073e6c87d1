"""A question or a program, through to an answer or a deferral."""

import datetime
from collections.abc import Sequence
from functools import cache, lru_cache

from lessonlens.agent.backends.interface import Backend
from lessonlens.agent.card import read_card
from lessonlens.agent.graph import Attempt, solve
from lessonlens.archive.store import Archive
from lessonlens.dsl.lesson_set import LessonSet
from lessonlens.dsl.syntax import Program, parse
from lessonlens.linking.question import KnownNames
from lessonlens.linking.scope import class_scope, lessons_in, split_scope
from lessonlens.policy.answering import hypotheses
from lessonlens.policy.gate import Hypothesis, Pool, Thresholds, decide
from lessonlens.sandbox.supervisor import Sandbox
from lessonlens.schema.answers import Answer, Deferral
from lessonlens.schema.errors import InputError, ModelError
from lessonlens.schema.lessons import LessonHeader

MAX_QUESTION = 1000
_UNSURE = ("low_support", "model_error")


class Asker:
    def __init__(self, archive: Archive, sandbox: Sandbox) -> None:
        self._archive, self._sandbox = archive, sandbox
        # A lesson's file is never rewritten, so its name says whether the tables are still good.
        self._tables = lru_cache(maxsize=8)(self._load)

    def run(self, text: str, lesson: str | None, understood: float = 1.0) -> Answer:
        """`understood` is the confidence in the reading, for a program that a model wrote earlier."""
        program = parse(text)
        self._sandbox.start()
        try:
            lessons = self._lessons(program.scope, lesson)
        except Deferral as deferral:
            return deferral.answer(program=str(program))
        # Its author chose the reading; only a name that fits two people leaves that in doubt.
        found = hypotheses(program, 1.0, lessons, self._sandbox)
        thresholds = Thresholds(reading=Thresholds.reading * understood)
        return decide(found, lambda pool: pool.probability * understood, thresholds)

    def ask(
        self,
        question: str,
        lesson: str | None,
        previous: Answer | None,
        backends: Sequence[Backend],
        class_name: str | None = None,
    ) -> Answer:
        """Each back end takes the question only if the one before it was unsure."""
        for backend in backends:
            try:
                answer = judge(self.attempt(question, lesson, previous, backend, class_name))
            except Deferral as deferral:
                return deferral.answer()
            except ModelError as error:
                answer = Deferral("model_error", str(error)).answer()
            if answer.reason not in _UNSURE or answer.program:
                break
        return answer

    def attempt(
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
        catalogue = cache(lambda: [entry.header for entry in self._archive.entries()])
        in_reach = cache(lambda: [header for header in catalogue() if class_name in (None, header.class_name)])
        question, scope = split_scope(question, current, in_reach, datetime.date.today())
        if class_name:
            scope = class_scope(class_name) if scope in ((), ("all",)) else tuple(lessons_in(scope, in_reach()))
        earlier = parse(previous.program) if previous and previous.program else None
        known = _known(self._lessons(scope, lesson), catalogue() if backend.is_remote else None)

        def run(program: Program, probability: float) -> list[Hypothesis]:
            return hypotheses(program, probability, self._lessons(program.scope, lesson), self._sandbox)

        return solve(Attempt(question, scope, known, read_card().accountant.lexicon, backend, run, earlier))

    def _lessons(self, scope: Sequence[str], lesson: str | None) -> LessonSet:
        entries = [] if lesson is None else [self._archive.entry(lesson)]
        if scope or not entries:
            entries = self._archive.entries()
        if not entries:
            raise InputError("the archive has no lessons; add one with `lessonlens import FILE`")
        if scope:
            chosen = set(lessons_in(scope, [entry.header for entry in entries]))
            entries = [entry for entry in entries if entry.header.lesson in chosen]
        return self._tables(tuple((entry.header.lesson, entry.file) for entry in entries))

    def _load(self, files: tuple[tuple[str, str], ...]) -> LessonSet:
        return LessonSet(*self._archive.read([lesson for lesson, _ in files]))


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


def judge(attempt: Attempt) -> Answer:
    if not attempt.hypotheses:
        if attempt.failures:
            raise ModelError(f"The model gave no valid program, even after repairs ({attempt.failures[-1].error}).")
        return Deferral("low_support", "I'm not sure that I understood. Try other words.").answer()
    calibration = attempt.backend.calibration
    return decide(
        attempt.hypotheses,
        lambda pool: calibration.confidence(pool.probability, gaps(attempt, pool)),
        calibration.thresholds,
    )
