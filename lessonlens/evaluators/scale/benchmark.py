"""Times `lessonlens batch` beside its peers, each as a command of its own, and checks that the values are equal."""

import csv
import json
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import httpx
import polars as pl
import psutil

from lessonlens.evaluators.scale.district import district_lesson
from lessonlens.evaluators.scale.questions import CODEBOOK
from lessonlens.runtime.progress import progress
from lessonlens.web.app import serving
from lessonlens.workflows.api import LessonLens
from lessonlens.workflows.crew import Sharing, crew_for

LESSONLENS = (sys.executable, "-c", "from lessonlens.cli.main import main; main()")
_PEERS = {"polars": ("polars_peer",), "polars_with_evidence": ("polars_peer", "--evidence"), "pandas": ("pandas_peer",)}
_RUNS = 3
_TIMES_ASKED = 41


def district(folder: Path, size: int) -> Path:
    """It is made once, and kept."""
    with LessonLens(folder / f"district-{size}") as lens:
        have = {listed.lesson for listed in lens.archive.listing.everything()}
        missing = [number for number in range(size) if f"lesson-{number:05}" not in have]
        with crew_for(lens, Sharing(), 4 if len(missing) > 100 else 1) as crew:
            list(progress(crew.map(_generate, missing), f"Generating {size:,} lessons", len(missing)))
        return lens.archive.folder


def _generate(lens: LessonLens, number: int) -> None:
    lens.archive.store(district_lesson(number), str(number), replace=True)


def _measured(command: Sequence[object]) -> tuple[float, float]:
    """Seconds, and the peak of its processes' resident memory together, in GB."""
    started, peak = time.perf_counter(), 0
    with psutil.Popen(list(map(str, command)), stderr=subprocess.DEVNULL) as process:
        while True:
            with suppress(psutil.Error):
                peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))
            with suppress(psutil.TimeoutExpired):
                if process.wait(0.1):
                    raise OSError(f"the benchmark's command failed: {' '.join(map(str, command))}")
                return time.perf_counter() - started, peak / 1e9


def codebook_times(archive: Path) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        for file, columns in (("programs.csv", ["id", "question", "program"]), ("words.csv", ["id", "question"])):
            with (work / file).open("w", newline="", encoding="utf-8") as out:
                csv.writer(out).writerows(
                    [columns, *([key, *texts][: len(columns)] for key, texts in CODEBOOK.items())]
                )
        commands: dict[str, list[object]] = {
            system: [*LESSONLENS, "batch", work / file, "--archive", archive, "--out", work / f"{system}.parquet"]
            for system, file in (("lessonlens", "programs.csv"), ("lessonlens_from_words", "words.csv"))
        }
        for system, (script, *options) in _PEERS.items():
            commands[system] = [
                sys.executable,
                Path(__file__).with_name(f"{script}.py"),
                archive,
                work / f"{system}.parquet",
                *options,
            ]
        runs: dict[str, list[tuple[float, float]]] = {system: [] for system in commands}
        for system in progress([*[one for one in commands if one != "pandas"] * _RUNS, "pandas"], archive.name):
            runs[system].append(_measured(commands[system]))
        ours = pl.read_parquet(work / "lessonlens.parquet", columns=["id", "lesson", "status", "value"])
        answered = ours.filter(status="answered")
        from_words = pl.read_parquet(work / "lessonlens_from_words.parquet", columns=ours.columns)
        return {
            "lessons": ours["lesson"].n_unique(),
            "seconds": {system: round(statistics.median(s for s, _ in found), 2) for system, found in runs.items()},
            "gigabytes": {system: round(max(memory for _, memory in found), 2) for system, found in runs.items()},
            "rows": ours.height,
            "answered": answered.height,
            "unequal": {system: differences(answered, work / f"{system}.parquet") for system in _PEERS},
            "unequal_from_words": ours.join(from_words, on=ours.columns, how="anti", nulls_equal=True).height,
        }


def differences(answered: pl.DataFrame, peer: Path) -> dict[str, int]:
    """For each question, in how many lessons the peer's value is another."""
    both = answered.join(pl.read_parquet(peer, columns=["id", "lesson", "cell"]), on=["id", "lesson"], how="left")
    rows = both.select("id", pl.col("value").fill_null("null"), pl.col("cell").fill_null("{}")).iter_rows()
    return Counter(key for key, own, cell in rows if not _equal(json.loads(own), json.loads(cell).get("value")))


def _equal(own: Any, other: Any) -> bool:
    """A peer has no row, or no number, where it found nothing."""
    if other is None or other != other:
        return not own
    if isinstance(own, dict) and isinstance(other, list):
        other = {row["person"]: row["turns"] for row in other}
    return bool(abs(own - other) < 1e-5 if isinstance(own, int | float) else own == other)


def one_lesson_times(archives: Sequence[Path]) -> dict[str, dict[str, float]]:
    """Median milliseconds. The archives take turns, so that each meets the same noise."""
    lesson, times = "lesson-00003", dict[str, dict[str, list[float]]]()
    questions = (
        "Who asked for help?",
        "Who spoke in the first 10 minutes?",
        "Who asked for help in the previous lesson?",
    )
    token = secrets.token_urlsafe()
    with ExitStack() as stack:
        addresses = {one: stack.enter_context(serving(stack.enter_context(LessonLens(one)), token)) for one in archives}
        web = stack.enter_context(
            httpx.Client(headers={"Authorization": f"Bearer {token}"}, timeout=60, trust_env=False)
        )

        def asking(question: str) -> Callable[[Path], object]:
            body = {"question": question, "lesson": lesson}
            return lambda archive: web.post(f"{addresses[archive]}/api/ask", json=body).raise_for_status()

        def command(archive: Path) -> object:
            arguments = ["ask", questions[0], "--lesson", lesson, "--archive", str(archive)]
            return subprocess.run([*LESSONLENS, *arguments], check=True, capture_output=True)

        tasks = {f"POST /api/ask: {question}": (asking(question), _TIMES_ASKED) for question in questions}
        tasks["the lesson list"] = lambda archive: web.get(addresses[archive]).raise_for_status(), 5 * _TIMES_ASKED
        tasks["lessonlens ask"] = command, 5
        for name, (task, repeats) in tasks.items():
            for archive in [*archives] * repeats:
                started = time.perf_counter()
                task(archive)
                times.setdefault(name, {}).setdefault(archive.name, []).append(time.perf_counter() - started)
    return {
        name: {key: round(1000 * statistics.median(one), 1) for key, one in found.items()}
        for name, found in times.items()
    }
