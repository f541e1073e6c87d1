"""Perception and reasoning together: questions over raw transcripts, against the answers that their codes give."""

import random
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lessonlens.evaluators.question_sets import Verdict, verdict
from lessonlens.perception.grounding import perceive
from lessonlens.perception.labels import Labels
from lessonlens.perception.readers.coded_text import line_labels, read_coded_text
from lessonlens.perception.readers.files import read_lines
from lessonlens.perception.source import Source
from lessonlens.perception.transcript import Piece, Transcript
from lessonlens.runtime.progress import progress
from lessonlens.schema.answers import Answer
from lessonlens.workflows.api import LessonLens

LESSONS = Path(__file__).with_name("lessons")
_QUESTIONS = Path(__file__).parent / "questions" / "transcripts.txt"
_WORDS_A_SECOND = 2.6


@dataclass(frozen=True)
class Case:
    lesson: str
    bilingual: bool
    question: str
    answer: Answer
    gold: Answer
    agreed: bool
    """A second coder's codes give the same answer."""

    @property
    def verdict(self) -> Verdict:
        return verdict(self.answer, self.gold)


def ask_transcripts(paths: Sequence[Path]) -> Iterator[Case]:
    """Each coded lesson is imported as captions, with invented times and without its codes."""
    questions = [line.split(" => ") for line in read_lines(_QUESTIONS) if " => " in line]
    with tempfile.TemporaryDirectory() as folder, LessonLens(Path(folder, "archive")) as lens:
        for path in progress(paths, "Asking"):
            chance = random.Random(path.stem)
            pieces, labels = read_coded_text(path)
            captions = Path(folder, "heard.vtt")
            captions.write_text(timed_captions(pieces, chance), encoding="utf-8")
            lens.import_files(captions, replace=True)
            for name, given in (("coded", labels), ("recoded", _second_codes(path, labels))):
                coded, _ = perceive(Source(file=path.name, transcript=Transcript(pieces), labels=given), name)
                lens.archive.store(coded, fingerprint="", replace=True)
            students = [person.name for person in coded.header.people if person.role == "student"]
            bilingual = read_lines(path)[0].partition(" | ")[2].split() != ["en"]
            for question, program in questions:
                student = chance.choice(students)
                asked = question.format(student=student)
                gold, second = (lens.run(program.format(student=student), name) for name in ("coded", "recoded"))
                yield Case(
                    path.stem, bilingual, asked, lens.ask(asked, "heard"), gold, verdict(second, gold) == "right"
                )


def _second_codes(path: Path, first: dict[int, Labels]) -> dict[int, Labels]:
    """From a file beside the lesson, with a line number and its codes on each line."""
    file = path.with_suffix(".codes")
    if not file.exists():
        return first
    codes = {int(number): given for number, *given in map(str.split, filter(None, read_lines(file)))}
    return {number: line_labels(codes.get(number, []), str(file)) for number in first}


def timed_captions(pieces: list[Piece], chance: random.Random) -> str:
    def stamp(seconds: float) -> str:
        return f"{int(seconds // 60):02}:{seconds % 60:06.3f}"

    cues, now = ["WEBVTT"], 0.0
    for piece in pieces:
        piece.start = round(now + chance.uniform(0.2, 4), 3)
        piece.end = now = round(piece.start + 0.4 + len(piece.text.split()) / _WORDS_A_SECOND, 3)
        cues.append(f"{stamp(piece.start)} --> {stamp(now)}\n{piece.speaker}: {piece.text}")
    return "\n\n".join(cues) + "\n"


def tally(cases: Sequence[Case]) -> dict[str, dict[str, float]]:
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for case in cases:
        hedged = case.verdict == "wrong" and bool(case.answer.possibly or case.answer.range)
        language = "bilingual" if case.bilingual else "English"
        for group in ("all", language, *(["agreed", f"agreed, {language}"] if case.agreed else [])):
            groups[group].update([case.verdict, "cases", *["wrong_but_hedged"] * hedged])
    shares = ("right", "deferred", "wrong", "wrong_but_hedged")
    return {
        group: {"cases": counts["cases"], **{share: round(counts[share] / counts["cases"], 3) for share in shares}}
        for group, counts in groups.items()
    }
