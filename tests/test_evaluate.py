import json
import shutil

import pytest
from builders import SMALL_LESSON, write_facts
from test_readers import written

from lessonlens import InputError
from lessonlens.evaluators.suite import metrics, pairs
from lessonlens.evaluators.suite.classroom import classroom
from lessonlens.evaluators.suite.noise import degraded
from lessonlens.evaluators.suite.run import evaluate
from lessonlens.evaluators.transcripts import LESSONS


def test_a_schools_own_detectors_are_scored_against_its_coded_lessons(empty, tmp_path):
    (folder := tmp_path / "coded").mkdir()
    header, *facts = SMALL_LESSON
    write_facts(folder, [header | {"subject": "<i>science</i>"}, *facts])
    missed = [fact for fact in facts if (fact["predicate"], fact["args"]) != ("help_request", ["Will"])]
    written(folder, "small.detected.jsonl", "\n".join(map(json.dumps, [header, *missed])))
    found = evaluate(empty, folder, tmp_path / "out", 0, 0)[pairs.YOURS]
    assert found["facts"]["help_request"] == {"facts": 2, "precision": 1, "recall": 0.5, "f1": 0.667}
    assert found["questions"]["Who asked for help?"]["selective_risk"] == 1
    assert found["questions"]["Who took the most turns?"]["selective_risk"] == 0
    assert set(found["levels"]["Policy compliance"].values()) == {1}
    assert json.loads((tmp_path / "out/results.json").read_text())["results"][pairs.YOURS] == found
    report = (tmp_path / "out/report.html").read_text()
    assert ("&lt;i&gt;science" in report, "<i>" in report, "data:image/png" in report) == (True, False, True)


def test_coded_text_goes_through_the_real_detector_and_is_split_by_its_fields(empty, tmp_path):
    (folder := tmp_path / "coded").mkdir()
    with pytest.raises(InputError, match="no coded lessons"):
        evaluate(empty, folder, tmp_path / "out", 0, 0)
    shutil.copy(LESSONS / "rabbit-pens.txt", folder)
    written(folder, "lessons.csv", "Lesson;Grade\nrabbit-pens;4")
    found = evaluate(empty, folder, tmp_path / "out", 0, 0)[pairs.YOURS]
    assert 0.7 < found["splits"]["grade"]["4"]["levels"]["Grounding"]["f1"] < 1


def test_noise_makes_doubt_and_without_it_the_rules_find_what_was_planted(empty):
    coded = classroom(1)
    planted = {fact.args[0] for fact in coded.facts if fact.predicate == "confusion_candidate"}
    empty.archive.store(degraded(coded, 0, "nothing"), "")
    assert {*empty.run("confused").value} <= planted
    assert empty.run("explanation | who").support == 1
    empty.archive.store(degraded(coded, 0.5, "nothing"), "", replace=True)
    assert empty.run("explanation | who").reason == "low_support"


def test_coverage_and_risk():
    def row(answered, right=False, holds=False):
        return {"answered": answered, "right": right, "holds": holds, "support": 0.9}

    figures = metrics.reliability([row(True, True, True), row(True, holds=True), row(True), row(True), row(False)])
    assert [figures[name] for name in ("coverage", "selective_risk", "risk_ignoring_ranges")] == [0.8, 0.5, 0.75]
