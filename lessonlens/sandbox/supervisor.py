"""Keeps a warm worker, holds it to its limits, and replaces it when it is killed."""

import json
import os
import pickle
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl
import psutil

from lessonlens.dsl.job import Job, Outcome
from lessonlens.dsl.syntax import ProgramError
from lessonlens.runtime.processors import worker_settings

_POLL_SECONDS = 0.02
_START_SECONDS = 120
_LONGEST_LINE = 1000
_HELD_BYTES = 2**25
_PASSED_ON = (
    "PATH",
    "SYSTEMROOT",
    "LD_LIBRARY_PATH",
    "PYTHONPATH",
    "PYTHONHOME",
    "HOME",
    "APPDATA",
    *worker_settings(1),
)


@dataclass(frozen=True)
class Limits:
    seconds: float = 60
    memory_bytes: int = 4 * 2**30
    result_bytes: int = 32 * 2**20


class _Worker:
    def __init__(self) -> None:
        # No keys or tokens from the environment, and nothing importable from the current folder.
        environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        package_parent = str(Path(__file__).parents[2])
        start = "import runpy, sys; sys.path.append(sys.argv[1]); runpy.run_module(sys.argv[2], run_name='__main__')"
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", start, package_parent, "lessonlens.sandbox.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            pipesize=2**20,
        )
        self._held: dict[int, pl.Series] = {}
        self._watched = psutil.Process(self.process.pid)
        self.thread = ThreadPoolExecutor(1)
        self.started = self.thread.submit(self._line)
        self.stop = weakref.finalize(self, _stop, self.process)

    def _line(self) -> bytes:
        assert self.process.stdout
        return bytes(self.process.stdout.readline(_LONGEST_LINE))

    def _message(self, job: Job) -> tuple[Job, list[int], list[int], dict[int, pl.Series]]:
        """The job, its columns' keys, the keys for the worker to keep, and the columns that it lacks."""
        columns = {id(column): column for column in job.columns}
        new, kept, size = {key: one for key, one in columns.items() if key not in self._held}, dict(columns), 0.0
        for key, column in self._held.items():
            if (size := size + column.estimated_size()) < _HELD_BYTES:
                kept.setdefault(key, column)
        self._held = kept
        return replace(job, columns=[]), list(columns), list(kept), new

    def exchange(self, job: Job, most_bytes: int) -> Outcome | str:
        """The outcome, or the kind of error that the program met."""
        assert self.process.stdin and self.process.stdout
        try:
            pickle.dump(self._message(job), self.process.stdin, pickle.HIGHEST_PROTOCOL)
            self.process.stdin.flush()
            reply = json.loads(self._line())
            if sum(reply["sizes"].values()) > most_bytes:
                raise ProgramError(f"its result is over the limit of {most_bytes} bytes; narrow it, or count it")
            tables = {name: self.process.stdout.read(size) for name, size in reply["sizes"].items()}
            return reply.get("error") or {name: pl.read_ipc_stream(table) for name, table in tables.items()}
        except ProgramError:
            raise
        except (OSError, ValueError, pl.exceptions.PolarsError) as error:
            raise ProgramError("its worker process was killed") from error

    def memory(self) -> int:
        try:
            return self._watched.memory_info().rss
        except psutil.NoSuchProcess:
            return 0


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    with suppress(OSError), process:
        pass  # leaving the block closes the pipes and reaps the process


class Sandbox:
    def __init__(self, limits: Limits | None = None) -> None:
        self.limits = limits or Limits()
        self._worker: _Worker | None = None
        self._lock = threading.RLock()

    def start(self) -> _Worker:
        """Returns at once, so the worker can load while something else does."""
        with self._lock:
            if self._worker is None or self._worker.process.poll() is not None:
                self._worker = _Worker()
            return self._worker

    def close(self) -> None:
        with self._lock:
            if self._worker:
                self._worker.stop()
            self._worker = None

    def run(self, job: Job) -> Outcome:
        with self._lock:
            try:
                outcome = self._supervised(self.start(), job)
            except BaseException:  # an interrupt too: its late reply must not be taken for the next job's
                self.close()
                raise
        if isinstance(outcome, str):
            raise ProgramError(f"it failed while running ({outcome})")
        return outcome

    def outcome(self, jobs: Iterable[Job]) -> Outcome:
        """Of a program's jobs together. It is empty if there are none."""
        outcomes = [self.run(job) for job in jobs]
        return {name: pl.concat(outcome[name] for outcome in outcomes) for name in next(iter(outcomes), ())}

    def _supervised(self, worker: _Worker, job: Job) -> Outcome | str:
        limits = self.limits
        worker.started.result(_START_SECONDS)
        deadline = time.monotonic() + limits.seconds
        exchange = worker.thread.submit(worker.exchange, job, limits.result_bytes)
        while True:
            finished = wait([exchange], _POLL_SECONDS).done
            if worker.memory() > limits.memory_bytes:
                raise ProgramError(f"it was stopped at the limit of {limits.memory_bytes >> 20} MB of memory")
            if time.monotonic() > deadline:
                raise ProgramError(f"it was stopped at the limit of {limits.seconds:g} seconds")
            if finished:
                return exchange.result()
