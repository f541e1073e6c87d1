"""Tells a slip from a real word, and mends it."""

from collections.abc import Iterable
from functools import lru_cache

from rapidfuzz import process
from rapidfuzz.distance import OSA

_RARE = 3.4  # on the Zipf scale: about three in a million words
_MUCH_COMMONER = 1.5


@lru_cache(maxsize=200_000)
def frequency(word: str, language: str = "en") -> float:
    from wordfreq import zipf_frequency

    return zipf_frequency(word, language)


def is_rare(word: str) -> bool:
    return max(frequency(word), frequency(word, "es")) < _RARE


class Lexicon:
    """The words that questions are made of."""

    def __init__(self, words: Iterable[str]) -> None:
        self.words = frozenset(words)
        self._ordered = sorted(self.words)
        self._mended: dict[str, str] = {}

    def __contains__(self, word: str) -> bool:
        return word in self.words

    def mended(self, word: str) -> str:
        if word in self.words or len(word) < 3 or not word.isalpha():
            return word
        if word not in self._mended:
            self._mended[word] = self._nearest(word) if is_rare(word) else word
        return self._mended[word]

    def _nearest(self, word: str) -> str:
        near = process.extract(word, self._ordered, scorer=OSA.distance, score_cutoff=1 + (len(word) > 8), limit=20)

        def likelihood(candidate: str, distance: int) -> float:
            commonness = max(frequency(candidate), frequency(candidate, "es"))
            return commonness - 3 * distance + 2 * (sorted(candidate) == sorted(word)) + (len(candidate) > len(word))

        best = max(near, key=lambda match: likelihood(match[0], match[1]), default=(word,))[0]
        return best if frequency(best) >= frequency(word) + _MUCH_COMMONER or frequency(word) == 0 else word
