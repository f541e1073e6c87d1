"""Kills a writer, fills its disk or runs two at once, and then looks at what the archive holds."""

import random
import resource
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import cycle
from pathlib import Path

from lessonlens.evaluators.simulation import Cast, simulated_lesson
from lessonlens.runtime.progress import progress
from lessonlens.schema.errors import InputError
from lessonlens.workflows.api import LessonLens
from lessonlens.workflows.correcting import revising

_CAST = Cast("Teacher", {"A": ["Zephyr", "Imani", "Kofi", "Lena"]}, list("abcde"), ["moon", "Zephyr"])
_LESSONS = 8
_SMALL_DISK = 2**28
_State = dict[str, str]
"""Each lesson as a fact file, by its date, which no change touches."""


def _rename(lens: LessonLens, files: Path) -> None:
    for header in lens.lessons():
        if any(person.name == "Imani" for person in header.people):
            with suppress(InputError):  # an erasure may have changed its id
                lens.correct_speakers(header.lesson, {"Imani": "Imani Okafor"})


def _opt_out(lens: LessonLens, files: Path) -> None:
    with revising(lens.archive, "simulated-1") as draft:
        draft.set_opted_out(lens.archive, "Kofi", True)


def _erase(lens: LessonLens, files: Path) -> None:
    if any(person.name == "Zephyr" for header in lens.lessons() for person in header.people):
        lens.erase("Zephyr")


CHANGES: dict[str, Callable[[LessonLens, Path], object]] = {
    "import": lambda lens, files: lens.import_files(files),
    "parallel import": lambda lens, files: lens.import_files(files, jobs=2),
    "rename": _rename,
    "opt-out": _opt_out,
    "erase": _erase,
}
_PAIRS = (("import", "import"), ("rename", "opt-out"), ("import", "parallel import"), ("opt-out", "erase"))


class Trials:
    """Each trial gives its outcome: "untouched", "midway" or "complete" as it was found, or else what is wrong."""

    def __init__(self, folder: Path, seed: int = 0, small_disk: Path | None = None) -> None:
        """`small_disk` is really filled. Without one, a limit on a file's size stands in for it."""
        if small_disk and shutil.disk_usage(small_disk).total > _SMALL_DISK:
            raise InputError(f"{small_disk}: it will be filled, so give a disk of its own, of 256 MB at most")
        self._files, self._base, self._archive = folder / "files", folder / "base", (small_disk or folder) / "trial"
        self._chance, self._small_disk = random.Random(seed), small_disk
        self._ends: dict[tuple[str, ...], tuple[_State, float]] = {}
        self._files.mkdir()
        for number in range(_LESSONS):
            lesson = simulated_lesson(_CAST, number)
            lesson.header.class_name, lesson.header.lesson = (
                "5B",
                lesson.header.lesson if number % 3 else f"Zephyr-{number}",
            )
            (self._files / f"{number}.facts.jsonl").write_text("\n".join(lesson.lines()), encoding="utf-8")
        LessonLens(self._base).import_files(self._files)

    def kill(self, change: str) -> str:
        seconds = self._end([change])[1]
        writer = self._started([change])[0]
        time.sleep(self._chance.uniform(0, seconds))
        writer.kill()
        writer.communicate()
        return self._outcome(change)

    def fill_disk(self, change: str) -> str:
        self._end([change])
        self._reset(change)
        LessonLens(self._archive)  # made while there is room
        room, ballast = self._chance.randrange(400_000), self._archive.with_name("ballast")
        if self._small_disk:
            ballast.write_bytes(bytes(max(shutil.disk_usage(self._small_disk).free - room // 2, 0)))
        self._started([change], None if self._small_disk else room, reset=False)[0].communicate()
        try:
            LessonLens(self._archive).lessons()
        finally:
            ballast.unlink(missing_ok=True)
        return self._outcome(change)

    def race(self, changes: Sequence[str]) -> str:
        wanted, writers = self._end(changes)[0], self._started(changes)
        if any(writer.communicate() and writer.returncode for writer in writers):
            return "a writer failed"
        return "complete" if self._state() == wanted else "a change was lost or doubled"

    def _reset(self, change: str) -> None:
        shutil.rmtree(self._archive, ignore_errors=True)
        if "import" not in change:
            shutil.copytree(self._base, self._archive)

    def _started(
        self, changes: Sequence[str], largest_file: int | None = None, reset: bool = True
    ) -> list["subprocess.Popen[bytes]"]:
        """Each has loaded its code, so that the clock starts with its work."""
        if reset:
            self._reset(changes[0])
        command = [sys.executable, "-m", __name__, str(self._archive), str(self._files), str(largest_file or -1)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        writers = [subprocess.Popen([*command, change], bufsize=0, **pipes) for change in changes]  # type: ignore[call-overload]
        for writer in writers:
            writer.stdout.readline()
        for writer in writers:
            writer.stdin.write(b"\n")
        return writers

    def _end(self, changes: Sequence[str]) -> tuple[_State, float]:
        """What the changes come to, one after the other, and how long the last takes."""
        if (key := tuple(changes)) not in self._ends:
            for number, change in enumerate(changes):
                writer, started = self._started([change], reset=not number)[0], time.perf_counter()
                writer.stdout and writer.stdout.readline()
                seconds = time.perf_counter() - started
                writer.communicate()
            self._ends[key] = self._state(), seconds
        return self._ends[key]

    @cached_property
    def _before(self) -> _State:
        return self._state(self._base)

    def _state(self, folder: Path | None = None) -> _State:
        lens = LessonLens(folder or self._archive)
        state = {str(header.date): "\n".join(lens.facts(header.lesson).lines()) for header in lens.lessons()}
        with lens.archive.connection() as database:
            is_sound = database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        listed = sorted(one.file for one in lens.archive.listing.everything())
        files = sorted(path.name for path in (lens.archive.folder / "lessons").iterdir())
        return state if is_sound and listed == files and len(state) == len(files) else {"": "inconsistent"}

    def _outcome(self, change: str) -> str:
        time.sleep(0.2 * ("parallel" in change))  # its workers take a moment to notice
        found, before, after = self._state(), {} if "import" in change else self._before, self._end([change])[0]
        if any(found.get(key) not in (before.get(key), after.get(key)) for key in {*found, *before}):
            return "a lesson is not whole"
        if change == "opt-out" and found not in (before, after):
            return "an opt-out holds in only some lessons"
        CHANGES[change.removeprefix("parallel ")](LessonLens(self._archive), self._files)
        if self._state() != after:
            return "running it again did not finish it"
        if change == "erase" and b"zephyr" in (self._archive / "catalogue.sqlite").read_bytes().lower():
            return "the name is still stored"
        return "complete" if found == after else "untouched" if found == before else "midway"


def run_trials(trials: Trials, times: int) -> Iterator[tuple[str, Counter[str]]]:
    changes, pairs = cycle(CHANGES), cycle(_PAIRS)
    yield "full disks", Counter(trials.fill_disk(next(changes)) for _ in progress(range(times), "Full disks"))
    yield "kills", Counter(trials.kill(next(changes)) for _ in progress(range(times), "Kills"))
    yield "two writers", Counter(trials.race(next(pairs)) for _ in progress(range(times), "Two writers"))


def _write(archive: str, files: str, largest_file: str, change: str) -> None:
    import lessonlens.workflows.erasing
    import lessonlens.workflows.importing  # noqa: F401

    print(flush=True)
    sys.stdin.readline()
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(largest_file), -1))
    CHANGES[change](LessonLens(archive), Path(files))
    print(flush=True)


if __name__ == "__main__":
    _write(*sys.argv[1:])
