"""Which texts mention a topic: by stem first, then by near spelling, and across languages by embedding."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import OSA

from lessonlens.linking.embeddings import similarities
from lessonlens.linking.spelling import frequency, is_rare
from lessonlens.linking.words import FUNCTION_WORDS, content_words, fold, stem, words

_BETWEEN_WORDS = rf"\W+(?:(?:{'|'.join(sorted(FUNCTION_WORDS))})\W+){{0,2}}"
_TRANSLATION_FROM = 0.82
_CERTAINTY_OF_A_GUESS = 0.9
_OTHER = {"en": "es", "es": "en"}


@dataclass(frozen=True)
class Mentions:
    rows: pl.DataFrame
    guesses: tuple[str, ...]
    """Words taken for the topic's that are no inflection of them."""

    @property
    def certainty(self) -> float:
        return _CERTAINTY_OF_A_GUESS if self.guesses else 1.0


def _stems(word: str) -> set[str]:
    spanish = word.isascii() and word.endswith(("o", "a", "os", "as", "es", "or", "on")) and _language(word) != "en"
    return {stem(word), word.removesuffix("s")} | ({f"es:{stem(word, 'spanish')}"} if spanish else set())


def _language(word: str) -> str | None:
    """English or Spanish, for a word that is clearly one and not the other."""
    lead = frequency(word) - max(frequency(word, "es"), frequency(re.sub("ion$", "ión", word), "es"))
    return "en" if lead > 0.5 else "es" if lead < -0.8 else None


class TopicIndex:
    def __init__(self, texts: pl.DataFrame) -> None:
        """`texts` has a `text` column; the matching rows come back with all their other columns."""
        folded = pl.col("text").str.normalize("NFKD").str.replace_all("[\u0300-\u036f]", "").str.to_lowercase()
        self._texts = texts.with_columns(folded)
        self._found: dict[str, Mentions] = {}

    @cached_property
    def _words(self) -> list[str]:
        return self._texts["text"].str.extract_all(r"\w+").explode().drop_nulls().unique().sort().to_list()

    @cached_property
    def _by_stem(self) -> dict[str, set[str]]:
        forms = defaultdict(set)
        for word in self._words:
            for key in _stems(word):
                forms[key].add(word)
        return forms

    def mentions(self, topic: str) -> Mentions:
        if topic not in self._found:
            self._found[topic] = self._search(topic)
        return self._found[topic]

    def _search(self, topic: str) -> Mentions:
        parts = content_words(topic) or words(topic)
        if re.search(r"\d[./,]\d", topic):
            exact = rf"(?:^|[^\d./]){pl.escape_regex(fold(topic).strip())}(?:$|[^\d/])"
            return Mentions(self._texts.filter(pl.col("text").str.contains(exact)), ())
        if not parts or not all(part.isascii() for part in parts):
            literal = pl.col("text").str.contains(pl.lit(" ".join(parts) or topic), literal=True)
            return Mentions(self._texts.filter(literal & pl.lit(bool(topic.strip()))), ())
        forms = [self._inflections(part) for part in parts]
        slips = [self._near_spelling(part) if not found else set() for part, found in zip(parts, forms, strict=True)]
        forms = [found | slip for found, slip in zip(forms, slips, strict=True)]
        patterns = [_phrase(forms)] if all(forms) else []
        # "Warm up" and "warmup" are one word.
        patterns += [_phrase([joined])] if len(parts) > 1 and (joined := self._inflections("".join(parts))) else []
        translation = self._translation(parts)
        patterns += [_phrase([self._inflections(word) for word in translation.split()])] if translation else []
        guesses = (*sorted(set().union(*slips))[:1], *([translation] if translation else []))
        return Mentions(self._texts.filter(pl.col("text").str.contains("|".join(patterns) or r"\z.")), guesses)

    def _inflections(self, word: str) -> set[str]:
        return set().union(*(self._by_stem.get(key, ()) for key in _stems(word)))

    def _near_spelling(self, word: str) -> set[str]:
        if len(word) < 5 or not word.isalpha() or frequency(word) > 1.5 or not is_rare(word):
            return set()
        nearest = process.extractOne(word, self._words, scorer=OSA.distance, score_cutoff=1 + (len(word) > 8))
        return self._inflections(nearest[0]) if nearest else set()

    def _translation(self, parts: list[str]) -> str | None:
        """The lesson's nearest phrase in the other language, if nothing in the topic's own is nearer to it.

        Embeddings put "numerator" next to "denominator", so they are never used within one language.
        """
        language = next(filter(None, map(_language, parts)), None)
        if language is None:
            return None
        foreign = {
            w for w in self._words if len(w) > 2 and w not in FUNCTION_WORDS and _language(w) == _OTHER[language]
        }
        if len(foreign) < 5:
            return None
        candidates = sorted(foreign if len(parts) == 1 else self._phrases(foreign, len(parts)))
        if not candidates:
            return None
        topic = " ".join(parts)
        scores = similarities(topic, candidates)
        best = candidates[int(scores.argmax())]
        if scores.max() < _TRANSLATION_FROM:
            return None
        own = set().union(*map(self._inflections, parts))
        rivals = [word for word in self._words if len(word) > 3 and _language(word) == language and word not in own]
        beaten = len(parts) == 1 and rivals and similarities(best, rivals).max() > scores.max()
        return None if beaten else best

    def _phrases(self, foreign: set[str], length: int) -> set[str]:
        phrases = set()
        for text in self._texts.filter(pl.col("text").str.contains(_phrase([foreign])))["text"].unique():
            said = content_words(text)
            runs = (said[start : start + length] for start in range(len(said) - length + 1))
            phrases |= {" ".join(run) for run in runs if foreign.issuperset(run)}
        return phrases


def _phrase(forms: list[set[str]]) -> str:
    """Each form is made of word characters alone, so nothing in a topic is read as a pattern."""
    return r"\b" + _BETWEEN_WORDS.join(f"(?:{'|'.join(sorted(options))})" for options in forms) + r"\b"
