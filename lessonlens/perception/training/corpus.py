"""Everything that the detector learns from, and what is kept back to calibrate and measure it."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lessonlens.perception.training.network import Coded
from lessonlens.perception.training.patchwork import patchworks
from lessonlens.perception.training.sources import (
    WRITTEN_LESSONS,
    bridge_errors,
    coded_lesson,
    marked_excerpts,
    uptake_exchanges,
)
from lessonlens.runtime.progress import progress
from lessonlens.schema.errors import InputError

_KEPT_BACK = 7


@dataclass
class Corpus:
    training: list[Coded] = field(default_factory=list)
    held_out: dict[str, list[Coded]] = field(default_factory=dict)
    """By source."""

    def add(self, source: str, training: Sequence[Coded], held_out: Sequence[Coded]) -> None:
        """A lesson that is in both under two names is not learnt from, so that it can't flatter the figures."""
        kept_back = set().union(*map(_long_sentences, held_out))
        self.training += [
            lesson for lesson in training if len((own := _long_sentences(lesson)) & kept_back) <= len(own) / 3
        ]
        if held_out:
            self.held_out[source] = list(held_out)


def _long_sentences(lesson: Coded) -> set[str]:
    return {utterance.text for utterance in lesson.utterances if len(utterance.text) > 40}


def coded_files(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.rglob("*")) if path.suffix.lower() in (".xlsx", ".csv", ".tsv", ".txt")]


def split(folder: Path, hold_out: Sequence[str]) -> tuple[list[Path], list[Path]]:
    """Kept back are the files whose path holds one of these texts; with none given, about one file in seven."""

    def is_kept_back(path: Path) -> bool:
        name = path.relative_to(folder).as_posix()
        return any(text in name for text in hold_out) if hold_out else zlib.crc32(name.encode()) % _KEPT_BACK == 0

    files = coded_files(folder)
    training, held_out = [f for f in files if not is_kept_back(f)], [f for f in files if is_kept_back(f)]
    if not training or not held_out:
        raise InputError(
            f"{folder}: it needs coded lessons both to learn from and to keep back, and has {len(training)} and "
            f"{len(held_out)}; choose those to keep back with --hold-out"
        )
    return training, held_out


def build_corpus(lessons: Path, hold_out: Sequence[str], uptake: Path | None, bridge: Path | None) -> Corpus:
    corpus = Corpus()
    real = split(lessons, hold_out)
    training, held_out = ([coded_lesson(path) for path in progress(paths, "Reading lessons")] for paths in real)
    corpus.add("coded", training + [excerpt for path in real[0] for excerpt in marked_excerpts(path)], held_out)
    training, held_out = ([coded_lesson(path) for path in paths] for paths in split(WRITTEN_LESSONS, []))
    corpus.add("written", training, held_out)
    corpus.training += patchworks(training)
    if uptake:
        exchanges = uptake_exchanges(uptake)
        kept_back = len(exchanges) // _KEPT_BACK  # the file is in order of lesson
        corpus.add("uptake", exchanges[kept_back:], exchanges[:kept_back])
    if bridge:
        corpus.add("bridge", bridge_errors(bridge), [])
    return corpus
