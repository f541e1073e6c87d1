"""The phrases that were said in each language: what a topic's translation or paraphrase is looked for among."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache, partial
from itertools import groupby

from lessonlens.linking.spelling import frequency
from lessonlens.linking.words import FUNCTION_WORDS, UNSPACED, fold, words

_TOO_COMMON_FOR_A_TOPIC = 5.6  # on the Zipf scale
_WITH_WORD_LISTS = ("en", "es", "fr", "pt", "de")
_UNTOLD = "und"


class Sayings:
    def __init__(self, texts: Iterable[tuple[str, str | None]]) -> None:
        """From each text with its language tag. One text may still mix English and Spanish."""
        self._runs: dict[str, set[tuple[str, ...]]] = defaultdict(set)
        self._phrases: dict[tuple[str, int], set[str]] = {}
        for text, tag in texts:
            spoken_in = partial(_spoken_in, tag=(tag or "en").lower().partition("-")[0])
            for clause in re.split(r"[.,;:?!，。？！]", text):
                for language, run in groupby(as_said(clause), key=spoken_in):
                    self._runs[language].add(tuple(run))
        self.languages = sorted(self._runs)

    def phrases(self, language: str, length: int) -> set[str]:
        """Of this many content words."""
        if (language, length) not in self._phrases:
            found = {phrase for run in self._runs.get(language, ()) for phrase in _phrases(run, length)}
            if length == 1 and language in _WITH_WORD_LISTS:
                found = {word for word in found if frequency(word, language) < _TOO_COMMON_FOR_A_TOPIC}
            self._phrases[language, length] = found
        return self._phrases[language, length]


def _phrases(run: tuple[str, ...], length: int) -> list[str]:
    if UNSPACED.match(run[0]):
        return [text[at : at + size] for text in run for size in (2, 3, 4) for at in range(len(text) - 1)]
    return [" ".join(run[at : at + length]) for at in range(len(run) - length + 1)]


def as_said(text: str) -> list[str]:
    """Content words with their accents, which the encoder needs."""
    said = (word.strip("¿¡\"'“”‘’()[]«»-–—…") for word in re.split(r"\s+|(?<=\b\w)['’]", text.lower()))
    long_enough = (word for word in said if len(word) > 2 or not word.isascii())
    return [word for word in long_enough if word not in FUNCTION_WORDS and not re.search(r"[\d'’]", word)]


def english_or_spanish(word: str) -> str | None:
    """For a folded word that is clearly one and not the other."""
    lead = frequency(word) - max(frequency(word, "es"), frequency(re.sub("ion$", "ión", word), "es"))
    return "en" if lead > 0.5 else "es" if lead < -0.8 else None


def written_in(topic: str) -> str:
    if not "".join(words(topic)).isascii():
        return _UNTOLD
    return next(filter(None, map(english_or_spanish, words(topic))), "es" if re.search("[áéíóúñ]", topic) else "en")


@lru_cache(maxsize=200_000)
def _spoken_in(word: str, tag: str) -> str:
    if UNSPACED.match(word):
        return "ja" if tag == "ja" else "zh"
    if tag not in ("en", "es"):
        return tag
    if not fold(word).isascii():
        return _UNTOLD
    return english_or_spanish(fold(word)) or (tag if word.isascii() else "es")
