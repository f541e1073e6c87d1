"""The Python API."""

import datetime
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import ValidationError

from lessonlens.agent.settings import ModelSettings
from lessonlens.archive.records import Records
from lessonlens.archive.store import Archive
from lessonlens.schema.answers import Answer
from lessonlens.schema.errors import InputError, first_problem
from lessonlens.schema.facts import Role
from lessonlens.schema.lessons import Lesson, LessonHeader
from lessonlens.schema.teaching import Affect
from lessonlens.workflows.retention import expire, finish_opt_outs

if TYPE_CHECKING:
    from lessonlens.agent.backends.interface import Backend
    from lessonlens.sandbox.supervisor import Sandbox
    from lessonlens.workflows.asking import Asker
    from lessonlens.workflows.batches.study import Summary
    from lessonlens.workflows.erasing import Erased
    from lessonlens.workflows.loading import Loader
    from lessonlens.workflows.placing import Imported
    from lessonlens.workflows.teaching.tutor import Tutor

AnyPath = str | PathLike[str]


class LessonLens:
    """An archive of lessons, and the means to question it. Bad input raises `InputError`."""

    def __init__(self, archive: AnyPath | None = None, model: ModelSettings | None = None) -> None:
        self.archive = Archive(None if archive is None else Path(archive))
        self.model = model or ModelSettings()
        self._one_question = threading.Lock()
        # On a full disk there is still reading to be done, and the next opening tries again.
        with suppress(OSError, sqlite3.OperationalError):
            self.expire()

    def expire(self) -> None:
        """Applies the policy's retention periods. Opening an archive does this, and a server does it each minute."""
        expire(self.archive, lambda: self.asker)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Stops the sandbox's worker; another starts if one is needed."""
        if "sandbox" in vars(self):
            self.sandbox.close()

    def import_files(
        self,
        *paths: AnyPath,
        teacher: str | None = None,
        roster: AnyPath | None = None,
        id: str | None = None,
        replace: bool = False,
        class_name: str | None = None,
        date: datetime.date | None = None,
        plan: AnyPath | None = None,
        labels: bool = False,
        speech_model: str | None = None,
        details: AnyPath | None = None,
        jobs: int | None = None,
        ray: str | None = None,
    ) -> list["Imported"]:
        """Transcripts, recordings, fact files or folders of them. If any fail, the rest are kept; then it raises."""
        from lessonlens.workflows.crew import Sharing
        from lessonlens.workflows.importing import import_paths
        from lessonlens.workflows.placing import ImportOptions

        roster_file, plan_file, sheet = (None if path is None else Path(path) for path in (roster, plan, details))
        options = ImportOptions(
            teacher,
            roster_file,
            id,
            replace,
            class_name,
            date,
            plan_file,
            labels,
            speech_model=speech_model,
            details=sheet,
        )
        results = list(import_paths(self, [Path(path) for path in paths], options, Sharing(jobs, ray)))
        if failures := [result.messages[0] for result in results if result.status == "failed"]:
            raise InputError("\n".join(failures))
        return results

    def lessons(self) -> list[LessonHeader]:
        return [entry.header for entry in self.archive.entries()]

    def facts(self, lesson: str) -> Lesson:
        finish_opt_outs(self.archive, [lesson])
        return self.archive.lesson(lesson)

    def correct_speakers(
        self, lesson: str, names: Mapping[str, str] | None = None, roles: Mapping[str, Role] | None = None
    ) -> LessonHeader:
        """`names` is from old to new; a name that another speaker has merges the two."""
        from lessonlens.workflows.correcting import revising

        if wrong := set((roles or {}).values()) - {"teacher", "student", "unknown"}:
            raise InputError(f"{wrong.pop()!r} is no role; use teacher, student or unknown")
        with revising(self.archive, lesson) as draft:
            draft.correct_speakers(self.archive, names or {}, roles or {})
        return self.archive.entry(lesson).header

    def add_recording(
        self, lesson: str, path: AnyPath, offset: float | None = None, speech_model: str | None = None
    ) -> list[str]:
        """`offset` is the lesson's time when it starts; by default it is found from the sound. Returns any warnings."""
        from lessonlens.workflows.recording import Take, add_to_lesson

        return add_to_lesson(self.archive, lesson, Take(Path(path), offset), speech_model)

    def link_seats(self, lesson: str, seats: Mapping[int, str | None]) -> LessonHeader:
        """From a seat's number to whoever sits there."""
        from lessonlens.workflows.correcting import revising

        with revising(self.archive, lesson) as draft:
            draft.arrange(seats, {})
        return self.archive.entry(lesson).header

    def delete(self, *lessons: str) -> None:
        self.archive.delete(lessons)

    def erase(
        self, name: str, class_name: str | None = None, also: Sequence[str] = (), lesson: str | None = None
    ) -> "Erased":
        """Erases a student. `also` gives nicknames; `class_name` or `lesson` says which student, if several fit."""
        from lessonlens.workflows.erasing import erase
        from lessonlens.workflows.students import find_student

        erased = erase(self.archive, find_student(self.archive, name, class_name, also, lesson))
        if "loader" in vars(self):
            self.loader.forget()
            self.close()
        return erased

    def export_student(
        self, name: str, class_name: str | None = None, also: Sequence[str] = (), lesson: str | None = None
    ) -> dict[str, Any]:
        from lessonlens.workflows.exporting import about_student
        from lessonlens.workflows.students import find_student

        return about_student(self.archive, self.asker, find_student(self.archive, name, class_name, also, lesson))

    def ask(
        self, question: str, lesson: str | None = None, previous: Answer | None = None, class_name: str | None = None
    ) -> Answer:
        """Without `lesson`, over the class or the whole archive. With `previous`, it may follow on from that answer."""
        # A server can take many questions at once, and a slow one must not hold up the rest.
        with nullcontext() if any(backend.is_remote for backend in self.backends) else self._one_question:
            return self.asker.ask(question, lesson, previous, self.backends, class_name)

    def warm_up(self) -> None:
        """Loads what the first question would wait for."""
        from lessonlens.agent.backends.built_in import BuiltIn

        self.sandbox.start()
        with self._one_question:
            if isinstance(first := self.backends[0], BuiltIn):
                first.model  # noqa: B018

    def run(self, program: str, lesson: str | None = None) -> Answer:
        answer = self.asker.run(program, lesson)
        Records(self.archive).log_answer(lesson, None, None, answer)
        return answer

    def batch(self, requests: Iterable[tuple[str, str | None]]) -> Iterator[Answer]:
        """Answers pairs of question and lesson, in order."""
        return (self.ask(question, lesson) for question, lesson in requests)

    def study(
        self,
        questions: AnyPath | Sequence[str],
        out: AnyPath | None = None,
        save_programs: AnyPath | None = None,
        classes: Sequence[str] = (),
        teachers: Sequence[str] = (),
        since: datetime.date | None = None,
        until: datetime.date | None = None,
        jobs: int | None = None,
        ray: str | None = None,
    ) -> "Summary":
        """Asks each of the questions, given in a file or a list, of each lesson, as `lessonlens batch` does."""
        from lessonlens.workflows.batches.codebook import numbered, read_codebook
        from lessonlens.workflows.batches.selection import Selection
        from lessonlens.workflows.batches.study import run_study
        from lessonlens.workflows.crew import Sharing

        items = read_codebook(Path(questions)) if isinstance(questions, str | PathLike) else numbered(list(questions))
        out_file, programs_file = (None if path is None else Path(path) for path in (out, save_programs))
        selection = Selection(classes, teachers, since, until)
        return run_study(self, items, selection, out_file, programs_file, Sharing(jobs, ray))

    def affect(self, text: str, explain: bool = False, **situation: Any) -> Affect:
        """A message's state and suggestions. It takes the other fields of a line of `lessonlens affect`."""
        from lessonlens.workflows.teaching.messages import Message, read_message

        try:
            return read_message(self.tutor, Message(text=text, **situation), explain)
        except ValidationError as error:
            raise InputError(first_problem(error)) from error

    @cached_property
    def tutor(self) -> "Tutor":
        from lessonlens.workflows.teaching.tutor import Tutor

        return Tutor(self.archive, self.sandbox)

    @cached_property
    def sandbox(self) -> "Sandbox":
        from lessonlens.sandbox.supervisor import Sandbox

        return Sandbox()

    @cached_property
    def asker(self) -> "Asker":
        self.sandbox.start()
        from lessonlens.workflows.asking import Asker

        return Asker(self.archive, self.sandbox, self.loader)

    @cached_property
    def loader(self) -> "Loader":
        from lessonlens.workflows.loading import Loader

        return Loader(self.archive, self.sandbox)

    @property
    def waits_on_a_server(self) -> bool:
        return self.model.base_url is not None

    @cached_property
    def backends(self) -> list["Backend"]:
        settings = self.model
        backends: list[Backend] = []
        if settings.model is None or settings.only_when_unsure:
            from lessonlens.agent.backends.built_in import BuiltIn

            backends.append(BuiltIn())
        if settings.base_url:
            from lessonlens.agent.backends.server import ModelServer

            backends.append(ModelServer(settings))
        elif settings.model:
            from lessonlens.agent.backends.hub_chat import HubChatModel

            backends.append(HubChatModel(settings.model))
        return backends
