"""Shares work out: among threads, processes or a Ray cluster's workers. The work itself is the same on each."""

import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

import psutil

from lessonlens.agent.settings import ModelSettings
from lessonlens.runtime.processors import collect_garbage_seldom, cores, worker_settings
from lessonlens.schema.errors import InputError
from lessonlens.workflows.api import LessonLens

Item = TypeVar("Item")
Result = TypeVar("Result")
_Submit = Callable[[Callable[[LessonLens, Any], Any], Any], Future[Any]]
_TRIES = 3


class WorkerLostError(OSError):
    pass


@dataclass(frozen=True)
class Sharing:
    jobs: int | None = None
    """Processes on this machine, or tasks at once on Ray."""
    ray: str | None = None
    """A cluster's address."""

    def __post_init__(self) -> None:
        if self.jobs is not None and not 1 <= self.jobs <= 1024:
            raise InputError("--jobs takes a number from 1 to 1024")


@dataclass(frozen=True)
class Crew:
    submit: _Submit
    at_once: int
    losses: tuple[type[BaseException], ...] = ()

    def map(
        self,
        work: Callable[[LessonLens, Item], Result],
        items: Iterable[Item],
        lost: Callable[[Item], Result] | None = None,
    ) -> Iterator[Result]:
        """In order. Work whose worker dies is done again, so doing it twice must be harmless."""
        running: deque[tuple[Item, Future[Result]]] = deque()
        for item in items:
            running.append((item, self.submit(work, item)))
            if len(running) >= self.at_once:
                yield self._result(work, *running.popleft(), lost)
        while running:
            yield self._result(work, *running.popleft(), lost)

    def _result(
        self,
        work: Callable[[LessonLens, Item], Result],
        item: Item,
        future: Future[Result],
        lost: Callable[[Item], Result] | None,
    ) -> Result:
        for tried in range(_TRIES + 1):
            try:
                return (self.submit(work, item) if tried else future).result()
            except self.losses:
                continue
        if lost is None:
            raise WorkerLostError("a worker died each time on the same work; it may be short of memory")
        return lost(item)


@contextmanager
def crew_for(lens: LessonLens, sharing: Sharing, worth: int, waits_on_a_server: bool = False) -> Iterator[Crew]:
    """`worth` is the most processes that the work is worth starting, unless `sharing` gives a number."""
    size, requests = sharing.jobs or min(cores(), worth), lens.model.concurrency
    if sharing.ray:
        with _on_ray(lens, sharing.ray) as (submit, cpus, losses):
            at_once = sharing.jobs or 2 * cpus
            yield Crew(submit, min(at_once, requests) if waits_on_a_server else at_once, losses)
    elif waits_on_a_server:
        lens.asker, lens.backends  # noqa: B018  # made once, before the threads race to
        threads = ThreadPoolExecutor(requests)
        try:
            yield Crew(lambda work, item: threads.submit(work, lens, item), 4 * requests)
        finally:
            threads.shutdown(cancel_futures=True)
    elif size > 1:
        with in_processes(lens, size) as crew:
            yield crew
    else:
        yield _alone(lens)


def _alone(lens: LessonLens) -> Crew:
    def at_once(work: Callable[[LessonLens, Item], Result], item: Item) -> Future[Result]:
        done: Future[Result] = Future()
        done.set_result(work(lens, item))
        return done

    return Crew(at_once, 1)


@lru_cache(maxsize=1)
def _own_lens(folder: Path, model: ModelSettings) -> LessonLens:
    if not (folder / "catalogue.sqlite").exists():
        raise InputError(f"a worker can't see {folder}; put the archive on storage that every machine has at that path")
    collect_garbage_seldom()
    return LessonLens(folder, model)


def _on_a_worker(folder: Path, model: ModelSettings, work: Callable[[LessonLens, Item], Result], item: Item) -> Result:
    return work(_own_lens(folder, model), item)


def _end_with(parent: int) -> None:
    """Or the workers of a killed import would go on writing."""

    def watch() -> None:
        while os.getppid() == parent and psutil.pid_exists(parent):
            threading.Event().wait(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def in_processes(lens: LessonLens, size: int) -> Iterator[Crew]:
    # Unlike multiprocessing, loky does not run the caller's script again in each worker.
    from loky import ProcessPoolExecutor

    # It would take a model that loads for a leak, and replace the worker.
    settings = worker_settings(max(cores() // size, 1)) | {"LOKY_MAX_MEMORY_LEAK_SIZE": str(2**40)}
    start = partial(
        ProcessPoolExecutor,
        size,
        env=settings,
        initializer=_end_with,
        initargs=(os.getpid(),),
    )
    pool, on_a_worker = start(), partial(_on_a_worker, lens.archive.folder.absolute(), lens.model)

    def submit(work: Callable[[LessonLens, Item], Result], item: Item) -> Future[Result]:
        nonlocal pool
        try:
            future: Future[Result] = pool.submit(on_a_worker, work, item)
        except BrokenExecutor:
            pool = start()
            return submit(work, item)
        return future

    try:
        yield Crew(submit, 4 * size, (BrokenExecutor,))
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def _on_ray(lens: LessonLens, address: str) -> Iterator[tuple[_Submit, int, tuple[type[BaseException], ...]]]:
    if not find_spec("ray"):
        raise InputError('--ray needs the ray extra; in the project\'s folder, run: pip install ".[ray]"')
    if address == "local":
        raise InputError("--ray takes a running cluster's address, as HOST:PORT; without it, this machine is used")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    try:
        ray.init(
            address, logging_level=logging.ERROR, log_to_driver=False, runtime_env={"env_vars": worker_settings(1)}
        )
    except (ConnectionError, ValueError) as error:
        raise OSError(f"the Ray cluster at {address} can't be reached ({error})") from error
    task: Any = ray.remote(max_retries=0)(_on_a_worker)
    folder = lens.archive.folder.absolute()
    losses = (ray.exceptions.WorkerCrashedError, ray.exceptions.NodeDiedError, ray.exceptions.OutOfMemoryError)
    try:
        yield (
            lambda work, item: task.remote(folder, lens.model, work, item).future(),
            int(ray.cluster_resources().get("CPU", 1)),
            (*losses, ray.exceptions.ObjectLostError, ray.exceptions.LocalRayletDiedError),
        )
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
    finally:
        ray.shutdown()
