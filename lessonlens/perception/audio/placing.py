"""Gives each word to a span of time. Whisper's times are rough at a pause, so its punctuation counts too."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lessonlens.perception.transcript import Word
from lessonlens.perception.turns import sentence_starts

_FARTHEST = 0.3
"""Seconds. A word any farther from a span costs no more, so that a sentence can take back its stray first word."""
_AT_A_FULL_STOP, _AT_A_COMMA, _MID_SENTENCE = 0.02, 0.25, 0.7


def sentence_openers(words: Sequence[Word]) -> set[int]:
    offsets = list(accumulate(len(word.text) for word in words))
    return {0, *(bisect_right(offsets, start) for start in sentence_starts("".join(word.text for word in words)))}


def placed(words: Sequence[Word], spans: ArrayLike, apart: NDArray[np.bool_]) -> list[int]:
    """The cheapest path through the spans. `apart` says between which of them a sentence seldom runs on."""
    starts, ends = np.asarray(spans).T
    opens, costs, came_from = sentence_openers(words), np.zeros(len(starts)), []
    for index, word in enumerate(words):
        is_a_clause = index > 0 and not words[index - 1].text[-1:].isalnum()
        moves = costs + apart * (_AT_A_FULL_STOP if index in opens else _AT_A_COMMA if is_a_clause else _MID_SENTENCE)
        came_from.append(moves.argmin(1))
        # A word's start takes in the pause before it, so its end says more.
        at = max(word.end - 0.1, (word.start + word.end) / 2)
        away = np.maximum(starts - at, at - ends).clip(0)
        # Of two voices at once, Whisper mostly follows the one that goes on longer.
        costs = moves.min(1) + away.clip(max=_FARTHEST) + 1e-3 * away - 1e-4 * (ends - starts)
    path = [int(costs.argmin())] if words else []
    for before in came_from[:0:-1]:
        path.append(int(before[path[-1]]))
    return path[::-1]
