"""A lesson's sentences, each with the chance of every label, and the fields that facts about them share."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from lessonlens.perception.acts import HEADS
from lessonlens.perception.detector import Array, Chances, default_detector
from lessonlens.perception.source import Source
from lessonlens.perception.transcript import Piece, recognition
from lessonlens.perception.turns import Sentence, Turn, utterances
from lessonlens.schema.facts import Provenance

Fields = dict[str, Any]
_QUESTION_MARK = re.compile(r"[?？؟][\"”’')]*$")
KEPT_FROM = 0.1
"""Facts this likely are stored. Under 0.5 they don't count, but they show how an answer could be wrong."""


@dataclass(frozen=True)
class Speech:
    source: Source
    turns: list[Turn]
    sentences: list[tuple[Turn, Sentence]]
    chances: Chances
    coded: dict[str, set[int]]
    """For each head, the sentences that a person labelled."""
    detector: str
    misses: dict[str, float]

    def heard(self, index: int) -> float:
        """The chance that a sentence's words and its speaker are right."""
        piece = self.sentences[index][1].first
        return recognition([piece]) * piece.voice

    def provenance(self, index: int, head: str) -> Provenance:
        piece = self.sentences[index][1].first
        if index in self.coded[head]:
            return provenance(self.source, piece, "coder").model_copy(update={"modality": "human"})
        return provenance(self.source, piece, self.detector)


def provenance(source: Source, piece: Piece, detector: str) -> Provenance:
    where = f"{source.file}, {piece.place}"
    if recogniser := source.transcript.recogniser:
        heard = {"recogniser": recogniser, "recognition": round(recognition([piece]), 3) if piece.words else 0.0}
        return Provenance.model_validate({"detector": detector, "modality": "audio", "source": where, **heard})
    return Provenance(detector=detector, modality="text", source=where, row=piece.row)


def spoken(turn: Turn, first: Piece, last: Piece) -> Fields:
    name = turn.speaker.name
    start = turn.pieces[0].start if first.start is None else first.start
    overlapped = start is not None and last.end is not None and last.end < start
    return {
        "family": "UTTER",
        "args": [name] if name else [],
        "unnamed": None if name else turn.speaker.role,
        "turn": turn.number,
        "start": start,
        "end": None if overlapped else last.end,
    }


def hear(source: Source, turns: list[Turn]) -> Speech:
    """People's labels outrank the detector's. A row's label goes to its likeliest sentence."""
    sentences = [(turn, sentence) for turn in turns for sentence in turn.sentences]
    detector = default_detector()
    chances = detector.chances(utterances(turns))
    _trust_closing_question_marks(sentences, chances["question"])
    rows: dict[int | None, list[int]] = {}
    for index, (_, sentence) in enumerate(sentences):
        rows.setdefault(sentence.first.row, []).append(index)
    coded: dict[str, set[int]] = {head: set() for head in HEADS}
    for row, labels in source.labels.items():
        for head, label in labels.items() if row in rows else ():
            column = HEADS[head].labels.index(label)
            likeliest = rows[row][int(np.argmax(chances[head][rows[row], column]))]
            for index in rows[row]:
                chances[head][index] = np.eye(len(HEADS[head].labels))[column if index == likeliest else 0]
            coded[head].update(rows[row])
    return Speech(source, turns, sentences, chances, coded, detector.name, detector.misses)


def _trust_closing_question_marks(sentences: list[tuple[Turn, Sentence]], chances: Array) -> None:
    """A teacher who stops at a question mark has asked something: the transcriber heard it, and the floor passed."""
    for index, (turn, sentence) in enumerate(sentences):
        if turn.speaker.role == "teacher" and sentence is turn.sentences[-1] and _QUESTION_MARK.search(sentence.text):
            chances[index, 0] = 0
            chances[index] /= chances[index].sum()
