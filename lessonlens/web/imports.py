"""Uploads, imported one at a time in the background."""

import datetime
import os
import re
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Literal

from fastapi import HTTPException, Request
from pydantic import BaseModel

from lessonlens.archive.store import Archive
from lessonlens.perception.readers.files import tidy
from lessonlens.runtime.progress import watching
from lessonlens.schema.errors import InputError, ModelError
from lessonlens.web.presenting import for_the_page
from lessonlens.workflows.importing import ImportOptions, import_paths

MOST_WAITING = 100


class Job(BaseModel):
    id: int
    name: str
    status: Literal["waiting", "running", "imported", "replaced", "unchanged", "failed"] = "waiting"
    progress: float = 0
    lesson: str | None = None
    messages: list[str] = []


def shown_name(name: str) -> str:
    return tidy(PureWindowsPath(name).name)


async def received(request: Request, name: str) -> Path:
    """The body, in a private folder of its own. Of the name, only a plain extension is used."""
    extension = re.search(r"\.[A-Za-z]{1,5}$", name)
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
    def __init__(self, archive: Archive) -> None:
        self._archive, self._numbers = archive, count(1)
        self._worker = ThreadPoolExecutor(1, initializer=_give_way)
        self.jobs: dict[int, Job] = {}

    def add(self, path: Path, name: str, class_name: str | None, date: datetime.date | None) -> Job:
        if sum(job.status == "waiting" for job in self.jobs.values()) >= MOST_WAITING:
            shutil.rmtree(path.parent)
            raise HTTPException(429, f"{MOST_WAITING} files are already waiting; add this one when they are done.")
        job = Job(id=next(self._numbers), name=shown_name(name))
        self.jobs[job.id] = job
        options = ImportOptions(class_name=class_name, date=date, uploaded_as=job.name)
        done = self._worker.submit(self._run, job, path, options)
        done.add_done_callback(lambda _: shutil.rmtree(path.parent))
        return job

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)

    def _run(self, job: Job, path: Path, options: ImportOptions) -> None:
        job.status = "running"
        try:
            with watching(lambda share: setattr(job, "progress", share)):
                (result,) = import_paths(self._archive, [path], options)
            job.lesson, job.messages = (
                result.lesson,
                [for_the_page(text.replace(str(path), job.name)) for text in result.messages],
            )
            job.status, job.progress = result.status, 1
        except Exception as error:  # nobody is waiting on this thread, so the job has to say what happened
            is_for_users = isinstance(error, InputError | ModelError | OSError)
            job.messages, job.status = (
                [str(error) if is_for_users else f"It failed ({type(error).__name__})."],
                "failed",
            )
