"""Single coded sentences, set into other lessons' talk.

A whole lesson holds few help requests, and its replies give them away. These teach the wording itself.
"""

import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from lessonlens.perception.acts import HEADS, NONE
from lessonlens.perception.labels import Labels
from lessonlens.perception.readers.coded_text import line_labels
from lessonlens.perception.readers.files import read_lines
from lessonlens.perception.training.network import UNKNOWN, Coded

_FOLDER = Path(__file__).with_name("sentences")
_REPLACED = {"student": 0.6, "teacher": 0.15}
_SETTINGS = 2
"""How many different places each sentence is set in."""
_TOLD_WITHOUT_CONTEXT = ("student_move", "question", "help", "praise", "call", "start")


def _sentences() -> dict[str, list[tuple[str, Labels]]]:
    by_role: dict[str, list[tuple[str, Labels]]] = {role: [] for role in _REPLACED}
    for path in sorted(_FOLDER.glob("*.txt")):
        role, *lines = filter(None, read_lines(path))
        for text, _, codes in (line.partition(" | ") for line in lines):
            by_role[role].append((text, line_labels(codes.split(), str(path))))
    return by_role


def patchworks(hosts: Sequence[Coded]) -> list[Coded]:
    chance = random.Random(0)
    waiting = {
        role: [s for _ in range(_SETTINGS) for s in chance.sample(own, len(own))] for role, own in _sentences().items()
    }
    lessons = []
    while any(waiting.values()):
        utterances = list(chance.choice(hosts).utterances)
        labels = np.full((len(utterances), len(HEADS)), UNKNOWN)
        for row, utterance in enumerate(utterances):
            if waiting.get(utterance.role) and chance.random() < _REPLACED[utterance.role]:
                text, given = waiting[utterance.role].pop()
                utterances[row] = replace(utterance, text=text)
                for column, (name, head) in enumerate(HEADS.items()):
                    if name in _TOLD_WITHOUT_CONTEXT and head.role in (None, utterance.role):
                        labels[row, column] = head.labels.index(given.get(name, NONE))
        lessons.append(Coded(utterances, labels))
    return lessons
