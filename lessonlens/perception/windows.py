"""A lesson as overlapping windows of tokens.

Reading many sentences at once gives each the talk before and after it, for little more than the cost of its own words.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from lessonlens.perception.acts import Utterance

FEATURES = ("teacher", "student", "opens_turn", "spoke_two_turns_ago", "verbatim", "all_echoed", "echoed")
WINDOW_TOKENS = 384
_BEFORE, _AFTER = 48, 32
_SENTENCE_TOKENS = 96
_SENTENCE_CHARACTERS = 1000
_WORD = re.compile(r"\w+")
_MARKER = 0  # <s>


@dataclass(frozen=True)
class Encoded:
    tokens: NDArray[np.int32]
    features: NDArray[np.bool_]
    """A row for each token, and a column for each of FEATURES."""
    bounds: NDArray[np.int64]
    """Where each sentence starts, and where the last one ends."""


@dataclass(frozen=True)
class Window:
    tokens: slice
    sentences: slice
    """Those that it judges; the rest of its tokens are their context."""


def encode(utterances: Sequence[Utterance], tokenizer: Tokenizer) -> Encoded:
    texts = [_shortened(utterance.text) for utterance in utterances]
    encodings = iter(zip(texts, tokenizer.encode_batch(texts, add_special_tokens=False), strict=True))
    tokens: list[int] = []
    features: list[tuple[bool, ...]] = []
    bounds = [0]
    speakers: list[str | None] = [None, None]
    heard = ""
    for _, grouped in groupby(utterances, key=lambda utterance: utterance.turn):
        turn, heard_words, said = list(grouped), set(heard.split()), []
        role, speaker = turn[0].role, turn[0].speaker
        for index in range(len(turn)):
            text, encoding = next(encodings)
            words = _WORD.findall(text.lower())
            shared = (
                role == "teacher",
                role == "student",
                index == 0,
                speaker is not None and speaker == speakers[-2],
                bool(words) and f" {' '.join(words)} " in heard,
                bool(words) and heard_words.issuperset(words),
            )
            own = list(zip(encoding.ids, _echoes(text, encoding, heard_words), strict=True))
            if len(own) > _SENTENCE_TOKENS:
                del own[_SENTENCE_TOKENS // 2 : -_SENTENCE_TOKENS // 2]
            for token, echoed in [(_MARKER, False), *own]:
                tokens.append(token)
                features.append((*shared, echoed))
            bounds.append(len(tokens))
            said += words
        speakers.append(speaker)
        heard = f" {' '.join(said[-200:])} "
    return Encoded(np.array(tokens, np.int32), np.array(features, np.bool_), np.array(bounds))


def _shortened(text: str) -> str:
    half = _SENTENCE_CHARACTERS // 2
    return text if len(text) <= _SENTENCE_CHARACTERS else f"{text[:half]} {text[-half:]}"


def _echoes(text: str, encoding: Encoding, heard: set[str]) -> list[bool]:
    """Which tokens repeat a word of the turn before: that is what restating and revoicing are made of."""
    ends = {end for word in _WORD.finditer(text) if word[0].lower() in heard for end in range(*word.span())}
    return [end - 1 in ends for _, end in encoding.offsets]


def windows(bounds: NDArray[np.int64], size: int = WINDOW_TOKENS) -> Iterator[Window]:
    """Each sentence is judged in exactly one."""
    first, count = 0, len(bounds) - 1
    while first < count:
        start = max(0, int(bounds[first]) - _BEFORE)
        reach = start + size - (0 if bounds[-1] <= start + size else _AFTER)
        last = max(first + 1, int(np.searchsorted(bounds, reach, "right")) - 1)
        yield Window(slice(start, min(int(bounds[-1]), int(bounds[last]) + _AFTER)), slice(first, last))
        first = last
