import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from builders import SCRIPT, lesson, write_facts

from lessonlens import InputError, LessonLens
from lessonlens.evaluators.scale.benchmark import LESSONLENS, codebook_times, district
from lessonlens.evaluators.scale.crashes import CHANGES, Trials
from lessonlens.evaluators.simulation import Cast, simulated_lesson
from lessonlens.workflows.crew import in_processes

CAST = Cast("Teacher", {"A": ["Ida", "Jo", "Kai"]}, list("abcde"), ["moon"])
SOUND = ("untouched", "midway", "complete")
BOOK = "Question,Program\nHelp?,help_request | who\nWait?,wait | average time\nChance?,no_chance\n"


def stored(folder):
    lens = LessonLens(folder)
    return {header.lesson: list(lens.facts(header.lesson).lines()) for header in lens.lessons()}


@pytest.fixture
def folder(tmp_path):
    """Three files that all ask for the id "small", the first one twice; and a broken one."""
    for name, turns in (("a", 1), ("b", 2), ("c", 1), ("d", 3)):
        (tmp_path / "in" / name).mkdir(parents=True)
        write_facts(tmp_path / "in" / name, lesson(SCRIPT[:turns]))
    (tmp_path / "in/b/broken.facts.jsonl").write_text('{"lesson": "broken"}\n{"id": 1')
    return tmp_path / "in"


def test_a_parallel_import_is_the_same_and_names_the_bad_file(command, folder, tmp_path):
    for jobs in (1, 2):
        status, _, errors = command("import", folder, "--jobs", jobs, "--archive", tmp_path / str(jobs))
        assert status == 2
        assert errors.endswith(
            f"5 files: 3 imported, 1 failed, 1 unchanged. These failed:\n  {folder}/b/broken.facts.jsonl\n"
        )
    assert stored(tmp_path / "1") == stored(tmp_path / "2")
    assert [len(lines) for lines in stored(tmp_path / "2").values()] == [3, 5, 7]
    assert "4 unchanged, 1 failed" in command("import", folder, "--archive", tmp_path / "2")[2]


def test_a_file_that_changed_is_not_doubled(empty, folder):
    (folder / "b/broken.facts.jsonl").unlink()
    empty.import_files(folder)
    write_facts(folder / "b", lesson(SCRIPT[:4]))
    with pytest.raises(InputError, match="has changed since it became the lesson 'small-2'"):
        empty.import_files(folder)
    empty.import_files(folder, replace=True)
    assert empty.run("turn | per lesson | count").value == {"small": 1, "small-2": 4, "small-3": 3}


def test_a_reader_that_breaks_spoils_only_its_own_file(empty, folder, monkeypatch):
    from lessonlens.workflows import importing

    read = importing.read_fact_file
    monkeypatch.setattr(importing, "read_fact_file", lambda path: read(path) if path.parent.name != "b" else 1 / 0)
    with pytest.raises(InputError, match=r"could not be read \(ZeroDivisionError\)"):
        empty.import_files(folder)
    assert len(empty.lessons()) == 2


def die_on_two(lens, number):
    return os._exit(1) if number == 2 else number


def test_work_that_kills_its_worker_does_not_stop_the_rest(empty):
    with in_processes(empty, 2) as crew:
        assert list(crew.map(die_on_two, range(4), lambda number: "lost")) == [0, 1, "lost", 3]


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    return Trials(tmp_path_factory.mktemp("trials"))


@pytest.mark.parametrize("change", CHANGES)
def test_a_kill_or_a_full_disk_leaves_each_lesson_whole(trials, change):
    assert trials.kill(change) in SOUND and trials.fill_disk(change) in SOUND


@pytest.mark.parametrize("changes", [("import", "import"), ("rename", "opt-out")])
def test_two_writers_at_once_lose_nothing(trials, changes):
    assert trials.race(changes) == "complete"


def test_the_benchmark_peers_give_the_same_values(tmp_path, monkeypatch):
    monkeypatch.setattr("lessonlens.evaluators.scale.benchmark._RUNS", 1)
    found = codebook_times(district(tmp_path, 10))
    assert found["answered"] == 200 and not any(found["unequal"].values())


@pytest.fixture
def cluster(tmp_path_factory):
    """A real Ray cluster on loopback. It gives its address, its head process, and the environment to reach it."""
    home = tmp_path_factory.mktemp("ray")
    # Without this file the head asks the clouds' metadata addresses where it is, even with reporting off.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    environment = os.environ | {
        "HOME": str(home),
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this keeps Ray to loopback
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(),
    }
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"start --head --block --disable-usage-stats --include-dashboard=false --num-cpus=2 --port={port}"
    command = [Path(sys.executable).with_name("ray"), *options.split(), "--object-store-memory=200000000"]
    with psutil.Popen(command, env=environment | {"PYTHONUNBUFFERED": "1"}, stdout=subprocess.PIPE, text=True) as head:
        try:
            assert any("--block" in line for line in head.stdout)
            yield f"127.0.0.1:{port}", head, environment
        finally:
            for process in [*head.children(recursive=True), head]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def run_and_kill_a_worker(cluster, *arguments):
    address, head, environment = cluster
    with subprocess.Popen(
        [*LESSONLENS, *map(str, arguments), "--ray", address], env=environment, stdout=subprocess.DEVNULL
    ) as driver:
        killed = False
        while not killed and driver.poll() is None:
            time.sleep(0.01)
            for process in head.children(recursive=True):
                with suppress(psutil.Error):
                    if not killed and "ray::_on_a_worker" in " ".join(process.cmdline()):
                        process.kill()
                        killed = True
    assert killed and driver.returncode == 0


def test_ray_gives_the_same_results_although_a_worker_is_killed(cluster, tmp_path):
    (tmp_path / "in").mkdir()
    for number in range(30):
        (tmp_path / f"in/{number}.facts.jsonl").write_text("\n".join(simulated_lesson(CAST, number).lines()))
    (tmp_path / "in/talk.txt").write_text("Teacher: Why is that?\nIda: I don't get it.\nTeacher: Look again.\n")
    (book := tmp_path / "book.csv").write_text(BOOK)
    with LessonLens(tmp_path / "here") as here:
        here.import_files(tmp_path / "in")
        here.study(book, tmp_path / "here.csv")
    run_and_kill_a_worker(cluster, "import", tmp_path / "in", "--archive", tmp_path / "there")
    run_and_kill_a_worker(cluster, "batch", book, "--archive", tmp_path / "there", "--out", tmp_path / "there.csv")
    assert stored(tmp_path / "there") == stored(tmp_path / "here")
    assert (tmp_path / "there.csv").read_bytes() == (tmp_path / "here.csv").read_bytes()
    listening = [
        c.laddr.ip for p in cluster[1].children(recursive=True) for c in p.net_connections() if c.status == "LISTEN"
    ]
    assert listening and all(ip.endswith(("127.0.0.1", "::1")) for ip in listening)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("2026-10-05", "2026/10/25"),
        ("5/10/2026", "25.10.26"),
        ("10/5/2026", "10/25/2026"),
        ("5 Oct 2026", "October 25, 2026"),
    ],
)
def test_a_sheet_gives_each_file_its_class_and_date(empty, folder, first, second):
    rows = ["Autumn term", "FILE;Class;Date", "in;5A;", f"A\\\\small.facts;;{first}", "", f"in/b/;5B;{second}"]
    (sheet := folder / "details.csv").write_text("\n".join(rows))
    (folder / "b/broken.facts.jsonl").unlink()
    empty.import_files(folder, details=sheet)
    found = [(header.class_name, str(header.date)) for header in empty.lessons()]
    assert found == [("5A", "2026-10-05"), ("5B", "2026-10-25"), ("5A", "None")]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [("File,Date\na,5/10/2026", "row 2: '5/10/2026' is not one certain day"), ("File,Class\nb,5B", "no row of")],
)
def test_details_that_are_unclear_or_missing_are_named(empty, folder, rows, cause):
    (sheet := folder / "details.csv").write_text(rows)
    with pytest.raises(InputError, match=cause):
        empty.import_files(folder / "a", details=sheet)


def test_a_renamed_file_is_not_doubled_and_another_class_is_not_replaced(empty, tmp_path):
    for name in ("north", "south"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "monday.txt").write_text(f"Teacher: Where is {name}?\nIda: Up there.\n")
    empty.import_files(tmp_path / "north", class_name="5A")
    (tmp_path / "north/monday.txt").rename(tmp_path / "north/mon.txt")
    assert [result.status for result in empty.import_files(tmp_path / "north")] == ["unchanged"]
    empty.import_files(tmp_path / "south", class_name="6C", replace=True)
    assert [(header.lesson, header.class_name) for header in empty.lessons()] == [("monday", "5A"), ("monday-2", "6C")]
