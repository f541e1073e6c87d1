"""The default model: a tuned T5 that writes programs under the grammar, by beam search."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from llguidance import LLMatcher

from lessonlens.agent.backends.compiled import Array, CompiledModel
from lessonlens.agent.backends.interface import Candidate, Failure
from lessonlens.agent.backends.matching import advanced, matcher_for
from lessonlens.agent.card import WEIGHTS, read_card
from lessonlens.agent.task import Task
from lessonlens.dsl.grammar import Grammar
from lessonlens.runtime.probabilities import softmax

_BEAMS = 4
_MOST_STEPS = 48
_LEAST_PROBABILITY = 0.005


@dataclass(frozen=True)
class _Beam:
    written: str
    probability: float
    matcher: LLMatcher
    token: int
    parent: int = 0


class BuiltIn:
    name, is_remote = "built-in", False

    def __init__(self, weights: Path = WEIGHTS) -> None:
        self._weights = weights
        self.calibration = read_card(weights).calibration
        # Keyed on the linked question, so one program serves every name and every lesson.
        self._programs = lru_cache(maxsize=4096)(self._search)
        self._one_search = threading.Lock()

    @cached_property
    def model(self) -> CompiledModel:
        return CompiledModel(self._weights)

    def write(self, task: Task, failures: Sequence[Failure]) -> list[Candidate]:
        """It can't read an error, so a repair searches wider and skips the programs that failed."""
        failed = {failure.written for failure in failures}
        with self._one_search:
            found = self._programs(task.text, task.grammar, _LEAST_PROBABILITY / 20 ** min(len(failures), 2))
        return [candidate for candidate in found if candidate.written not in failed]

    def _search(self, question: str, grammar: Grammar, floor: float) -> list[Candidate]:
        codec = self.model.codec
        columns = [*codec.copyable(question), *range(codec.first_piece, codec.first_piece + len(codec.pieces))]
        rows, memory = self.model.output_rows(columns), self.model.read(codec.question(question))
        past = memory[:, :, :, :0]
        beams = [_Beam("", 1.0, matcher_for(grammar), codec.end)]
        finished: dict[str, float] = defaultdict(float)
        for _ in range(_MOST_STEPS):
            states, past = self.model.step([beam.token for beam in beams], past, memory)
            # Probability that falls outside the grammar is not handed back: it is doubt, and should show as such.
            grown = [
                longer
                for index, (beam, chances) in enumerate(zip(beams, softmax(states @ rows.T), strict=True))
                for longer in self._extensions(beam, index, chances * beam.probability, columns, floor)
            ]
            for beam in grown:
                if beam.token == codec.end:
                    finished[beam.written] += beam.probability
            beams = sorted((beam for beam in grown if beam.token != codec.end), key=lambda b: -b.probability)[:_BEAMS]
            if not beams:
                break
            past = past[:, [beam.parent for beam in beams]]
        likeliest = sorted(finished.items(), key=lambda pair: -pair[1])[:_BEAMS]
        return [Candidate(written, probability) for written, probability in likeliest]

    def _extensions(self, beam: _Beam, index: int, chances: Array, columns: list[int], floor: float) -> Iterator[_Beam]:
        for column in np.flatnonzero(chances >= floor):
            token, chance = columns[column], float(chances[column])
            if token == self.model.codec.end:
                if beam.matcher.is_accepting():
                    yield _Beam(beam.written, chance, beam.matcher, token)
                continue
            for spelling in self.model.codec.spellings(token, beam.written):
                if matcher := advanced(beam.matcher, spelling) if spelling else beam.matcher:
                    yield _Beam(beam.written + spelling, chance, matcher, token, index)
                    break
