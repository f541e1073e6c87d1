import json
import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import polars as pl
import pytest
from builders import SCRIPT, SMALL_LESSON, fact, lesson, write_facts

from lessonlens import InputError, LessonLens


def contents(lens):
    return {path: path.read_bytes() for path in lens.archive.folder.rglob("*") if path.is_file()}


def test_importing_twice_changes_nothing(lens, tmp_path):
    before = contents(lens)
    assert lens.import_files(tmp_path / "small.facts.jsonl")[0].status == "unchanged"
    assert contents(lens) == before


def test_a_different_file_with_the_same_id_is_refused_with_the_way_out(lens, tmp_path):
    shorter = write_facts(tmp_path, lesson(SCRIPT[:2]))
    with pytest.raises(InputError, match="--id NAME or --replace"):
        lens.import_files(shorter)
    assert lens.run("turn | count", "small").value == 10
    lens.import_files(shorter, id="other")
    lens.import_files(shorter, replace=True)
    assert lens.run("turn | per lesson | count").value == {"other": 2, "small": 2}
    assert len(list(lens.archive.folder.rglob("*.parquet"))) == 2


@pytest.mark.parametrize("replace", [False, True])
def test_in_a_folder_each_file_gets_an_id_of_its_own_and_keeps_it(empty, tmp_path, replace):
    for turns in (1, 2):
        (tmp_path / f"in/{turns}").mkdir(parents=True)
        write_facts(tmp_path / f"in/{turns}", lesson(SCRIPT[:turns]))
    for _ in range(2):
        results = empty.import_files(tmp_path / "in", replace=replace)
        assert [(result.lesson, result.turns) for result in results] == [("small", 1), ("small-2", 2)]


def test_all_six_families_and_a_schools_own_fields_come_back_whole(empty, tmp_path):
    extra = [
        fact("gaze_target", "Will", 3, value="board", camera={"id": 2}),
        fact("mutual_orientation", "Will", 3, 4, value=0.5) | {"args": ["Will", "Odile"]},
        fact("retention", value={"days": [30]}) | {"family": "POLICY"},
        fact("hand_raise", "Will", 5, 6),
        fact("activity", None, 0, 9, value="start"),
    ]
    lines = lesson(SCRIPT, extra, lesson="../odd: name", grade=4)
    (tmp_path / "a.facts.jsonl").write_text("\n".join(map(json.dumps, lines)))
    empty.import_files(tmp_path / "a.facts.jsonl")
    header, *facts = map(json.loads, empty.facts("../odd: name").lines())
    assert lines[0].items() <= header.items()
    assert {f["id"]: f for f in facts} == {f["id"]: {"value": None, **f} for f in lines[1:]}


def test_a_failed_write_leaves_the_old_lesson_and_no_litter(lens, tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="space"):
        lens.import_files(write_facts(tmp_path, lesson(SCRIPT[:2])), replace=True)
    assert len(lens.facts("small").facts) == len(SMALL_LESSON) - 1
    assert len(list(lens.archive.folder.rglob("*.parquet"))) == 1


def test_readers_see_a_whole_lesson_while_it_is_being_replaced(lens):
    stored = lens.facts("small")

    def work(number):
        if number % 2:
            LessonLens().archive.store(stored, str(number), replace=True)
        return len(LessonLens().facts("small").facts)

    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(work, range(24))) == {len(stored.facts)}


def test_deleting_leaves_no_trace_of_a_name(lens):
    with pytest.raises(InputError, match="did you mean 'small'"):
        lens.delete("small", "smal")
    lens.delete("small")
    assert not any(b"Odile" in data or path.suffix == ".parquet" for path, data in contents(lens).items())


def test_a_newer_format_is_refused_by_name(lens):
    with closing(sqlite3.connect(lens.archive.folder / "catalogue.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="format 99"):
        LessonLens()


@pytest.mark.skipif(os.name == "nt", reason="Windows has no mode bits")
def test_only_the_owner_can_read_it(lens):
    assert not any(path.stat().st_mode & 0o077 for path in [lens.archive.folder, *lens.archive.folder.rglob("*")])


def test_replacing_a_file_replaces_its_own_lesson_and_not_its_namesake(empty, tmp_path):
    for turns in (1, 2):
        (tmp_path / f"in/{turns}").mkdir(parents=True)
        write_facts(tmp_path / f"in/{turns}", lesson(SCRIPT[:turns]))
    empty.import_files(tmp_path / "in")
    empty.import_files(tmp_path / "in/2", replace=True)
    assert empty.run("turn | per lesson | count").value == {"small": 1, "small-2": 2}


@pytest.mark.parametrize("version", [1, 3])
def test_an_older_archive_opens_whole(lens, tmp_path, version):
    odd = {**SMALL_LESSON[-1], "id": "odd", "predicate": "claim", "score": float("nan")}
    lens.import_files(write_facts(tmp_path, [*SMALL_LESSON, odd]), replace=True)
    before, folder = list(lens.facts("small").lines()), lens.archive.folder
    file = next(folder.rglob("*.parquet"))
    pl.read_parquet(file.read_bytes()).drop("actor", "addressee", "words", "modality", "detector").write_parquet(file)
    with closing(sqlite3.connect(folder / "catalogue.sqlite")) as database:
        for table in ["listing", "name_words", "predicates", "origins", "unsettled", *["sources"] * (version == 1)]:
            database.execute(f"DROP TABLE {table}")
        database.executescript(
            f"UPDATE lessons SET header = json_remove(header, '$.carries'); PRAGMA user_version = {version}"
        )
    reopened = LessonLens(folder)
    reopened.sandbox = lens.sandbox
    assert list(reopened.facts("small").lines()) == before
    assert reopened.run('turn | by "Will" | total words').value == 2
    assert [listed.lesson for listed in reopened.archive.listing.newest(5, search="renee")] == ["small"]
    assert reopened.correct_speakers("small", {"Will": "Bill"}).people[2].name == "Bill"
