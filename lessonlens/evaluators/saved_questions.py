"""How often fresh wordings of the rule library's questions reach the right one."""

import tempfile
from collections import Counter
from pathlib import Path

from lessonlens.agent.saved_questions import OTHER
from lessonlens.agent.training.recogniser import labelled
from lessonlens.evaluators.question_sets import verdict
from lessonlens.evaluators.suite.classroom import classroom
from lessonlens.evaluators.suite.noise import degraded
from lessonlens.runtime.progress import progress
from lessonlens.workflows.api import LessonLens


def score_saved_questions() -> dict[str, dict[str, int]]:
    tallies = {"saved": Counter[str](), OTHER: Counter[str]()}
    with tempfile.TemporaryDirectory() as folder, LessonLens(folder) as lens:
        lens.archive.store(degraded(classroom(0), 0, "nothing"), "")
        golds = {name: lens.run(name) for name in lens.asker.library.questions}
        for text, name in progress(list(labelled(Path(__file__).parent / "questions/saved.txt")), "Asking"):
            answer = lens.ask(text)
            if name == OTHER:
                programs = {
                    gold.program for own, gold in golds.items() if own not in ("got_wrong", "wait_after_questions")
                }
                tallies[OTHER]["taken for one" if answer.program in programs else "left alone"] += 1
            elif answer.program == golds[name].program or (answer.value and verdict(answer, golds[name]) == "right"):
                tallies["saved"]["right"] += 1
            elif answer.status == "answered":
                tallies["saved"]["wrong"] += 1
            else:
                is_offered = any(reading.program == name for reading in answer.readings)
                tallies["saved"]["deferred, and offered" if is_offered else "deferred"] += 1
    return {name: dict(tally) for name, tally in tallies.items()}
