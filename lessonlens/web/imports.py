"""Uploads, imported one at a time in the background."""

import os
import re
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Literal

from fastapi import HTTPException, Request
from pydantic import BaseModel, Field

from lessonlens.perception.readers.files import tidy
from lessonlens.runtime.progress import watching
from lessonlens.schema.errors import InputError, ModelError
from lessonlens.web.presenting import for_the_page
from lessonlens.workflows.api import LessonLens
from lessonlens.workflows.importing import import_paths
from lessonlens.workflows.placing import Imported, ImportOptions
from lessonlens.workflows.recording import Take, add_to_lesson

MOST_WAITING = 100


class Job(BaseModel):
    id: int
    name: str
    status: Literal["waiting", "running", "imported", "replaced", "unchanged", "failed", "stopped"] = "waiting"
    step: str = ""
    progress: float = Field(default=0, description="The share of this step that is done")
    lesson: str | None = None
    messages: list[str] = []


@dataclass(frozen=True)
class Upload:
    path: Path
    options: ImportOptions
    lesson: str | None = None
    joins: int | None = None
    offset: float | None = None


class _Stopped(BaseException):
    """Like an interrupt, it passes whatever catches a detector's errors."""


def shown_name(name: str) -> str:
    return tidy(PureWindowsPath(name).name)


async def received(request: Request, name: str) -> Path:
    """The body, in a private folder of its own. Of the name, only a plain extension is used."""
    extension = re.search(r"\.[A-Za-z0-9]{1,5}$", name)
    path = Path(tempfile.mkdtemp(prefix="lessonlens-"), f"upload{extension[0] if extension else ''}")
    try:
        with path.open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
    except BaseException:
        shutil.rmtree(path.parent)
        raise
    return path


def _give_way() -> None:
    """Questions go before imports. Only Linux gives a thread a priority of its own."""
    if sys.platform == "linux":
        os.nice(10)


class Imports:
    def __init__(self, lens: LessonLens) -> None:
        self._lens, self._numbers = lens, count(1)
        self._worker = ThreadPoolExecutor(1, initializer=_give_way)
        self._stopping: set[int] = set()
        self.jobs: dict[int, Job] = {}

    def add(self, upload: Upload) -> Job:
        if sum(job.status == "waiting" for job in self.jobs.values()) >= MOST_WAITING:
            shutil.rmtree(upload.path.parent)
            raise HTTPException(429, f"{MOST_WAITING} files are already waiting; add this one when they are done.")
        job = Job(id=next(self._numbers), name=upload.options.uploaded_as or "", lesson=upload.lesson)
        self.jobs[job.id] = job
        done = self._worker.submit(self._run, job, upload)
        done.add_done_callback(lambda _: shutil.rmtree(upload.path.parent))
        return job

    def stop(self, number: int) -> None:
        if number not in self.jobs:
            raise InputError(f"there is no import {number}")
        self._stopping.add(number)
        if self.jobs[number].status == "waiting":
            self.jobs[number].status = "stopped"

    def forget_messages(self) -> None:
        """A file's name, or a warning, can hold a student's."""
        for job in self.jobs.values():
            if job.status not in ("waiting", "running"):
                job.name, job.messages, job.lesson = "A file", [], None

    def close(self) -> None:
        self._stopping.update(self.jobs)
        self._worker.shutdown(cancel_futures=True)

    def _run(self, job: Job, upload: Upload) -> None:
        def report(step: str, share: float) -> None:
            if job.id in self._stopping:
                raise _Stopped
            job.status, job.step, job.progress = "running", step, share

        try:
            report("Reading", 0)
            with watching(report):
                result = self._imported(upload)
            job.lesson, status, messages = result.lesson, result.status, result.messages
        except _Stopped:
            job.status = "stopped"
            return
        except Exception as error:  # nobody is waiting on this thread, so the job has to say what happened
            is_for_users = isinstance(error, InputError | ModelError | OSError)
            status, messages = "failed", [str(error) if is_for_users else f"It failed ({type(error).__name__})."]
        job.messages = [for_the_page(text.replace(str(upload.path), job.name)) for text in messages]
        job.status, job.progress = status, 1

    def _imported(self, upload: Upload) -> Imported:
        joined = self.jobs.get(upload.joins or 0)
        if lesson := upload.lesson or (joined and joined.lesson):
            take = Take(upload.path, upload.offset, upload.options.uploaded_as)
            return Imported(upload.path, "imported", lesson, messages=add_to_lesson(self._lens.archive, lesson, take))
        return next(import_paths(self._lens, [upload.path], upload.options))
