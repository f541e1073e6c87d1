"""Which texts mention a topic: by stem first, then by near spelling and the glossary, and by embedding last."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import OSA

from lessonlens.linking.glossary import concepts_of, wordings_of
from lessonlens.linking.meanings import paraphrase, translation
from lessonlens.linking.sayings import Sayings, as_said, english_or_spanish, written_in
from lessonlens.linking.spelling import frequency, is_rare
from lessonlens.linking.words import FUNCTION_WORDS, content_words, fold, stem, words

_BETWEEN_WORDS = rf"\W+(?:(?:{'|'.join(sorted(FUNCTION_WORDS))})\W+){{0,2}}"
_LISTED, _GUESSED, _PARAPHRASED = 0.97, 0.9, 0.65
_FEWEST_FOREIGN_WORDS = 3


@dataclass(frozen=True)
class Mentions:
    rows: pl.DataFrame
    guesses: tuple[str, ...] = ()
    """Words taken for the topic's that are no inflection of them."""
    certainty: float = 1.0


def _stems(word: str) -> set[str]:
    spanish = (
        word.isascii() and word.endswith(("o", "a", "os", "as", "es", "or", "on")) and english_or_spanish(word) != "en"
    )
    return {stem(word), word.removesuffix("s")} | ({f"es:{stem(word, 'spanish')}"} if spanish else set())


class TopicIndex:
    def __init__(self, texts: pl.DataFrame) -> None:
        """`texts` has `text` and `language` columns; the matching rows come back with all their other columns."""
        folded = pl.col("text").str.normalize("NFKD").str.replace_all("[\u0300-\u036f]", "").str.to_lowercase()
        self._texts = texts.with_columns(folded, as_said="text")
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
            return Mentions(self._matching(rf"(?:^|[^\d./]){pl.escape_regex(fold(topic).strip())}(?:$|[^\d/])"))
        if not parts:
            return Mentions(self._matching(pl.escape_regex(topic) if topic.strip() else ""))
        language = "en" if concepts_of(parts, "en") else written_in(topic)
        forms = [self._inflections(part) for part in parts]
        own = [_phrase(forms)] if all(forms) else []
        own += [pl.escape_regex(fold(topic).strip())] if not "".join(parts).isascii() else []
        # "Warm up" and "warmup" are one word.
        own += [_phrase([joined])] if len(parts) > 1 and (joined := self._inflections("".join(parts))) else []
        found = Mentions(self._matching(*own))
        slips = [same or self._near_spelling(part) for part, same in zip(parts, forms, strict=True)]
        if all(slips) and not all(forms):
            found = self._with(found, " ".join(min(slip) for slip in slips), _phrase(slips), _GUESSED)
        concepts = concepts_of(parts, language) or concepts_of(parts, "es")
        for listed_in, wording in wordings_of(concepts):
            forms = [self._listed_forms(word, listed_in, concepts, len(wording) > 1) for word in wording]
            if all(forms):
                # "Pan" is bread only where Spanish is being spoken.
                could_be_english = listed_in == "es" and "es" not in map(english_or_spanish, wording)
                found = self._with(found, " ".join(wording), _phrase(forms), _LISTED, "es" if could_be_english else "")
        if not any(map(str.isdigit, topic)):
            found = self._by_meaning(found, " ".join(as_said(topic)) or topic, language, bool(concepts))
        return found

    def _matching(self, *patterns: str) -> pl.DataFrame:
        return self._texts.filter(pl.col("text").str.contains("|".join(filter(None, patterns)) or r"\z."))

    def _with(self, found: Mentions, guess: str, pattern: str, certainty: float, only_in: str = "") -> Mentions:
        more = self._matching(pattern).join(found.rows, on="row", how="anti")
        more = more.filter(pl.col("language").fill_null(only_in).str.starts_with(only_in))
        if more.is_empty():
            return found
        return Mentions(pl.concat([found.rows, more]), (*found.guesses, guess), min(found.certainty, certainty))

    def _listed_forms(self, word: str, language: str, concepts: set[int], in_a_phrase: bool) -> set[str]:
        """Spanish "red" is no mention in an English sentence, nor "punto" of "punta" though they share a stem."""
        keys = {f"es:{stem(word, 'spanish')}", word.removesuffix("s")} if language == "es" else _stems(word)
        forms = set().union(*(self._by_stem.get(key, ()) for key in keys))
        if language == "es":
            forms = {form for form in forms if english_or_spanish(form) != "en"}
            is_a_verb = word.endswith(("ar", "er", "ir"))
            forms = {form for form in forms if is_a_verb or in_a_phrase or form.startswith(word.removesuffix("z"))}
        return {form for form in forms if in_a_phrase or concepts >= concepts_of([form], language) or form == word}

    def _by_meaning(self, found: Mentions, topic: str, language: str, is_listed: bool) -> Mentions:
        """The glossary knows that tens are not hundreds, which the encoder doesn't, so it has the last word."""
        length, sayings = len(topic.split()), self._sayings
        own = set().union(*map(self._inflections, words(topic)))
        native = [word for word in sayings.phrases(language, 1) if length == 1 and fold(word) not in own]
        for other in sayings.languages:
            is_settled = other == language or (is_listed and other in ("en", "es"))
            if is_settled or len(sayings.phrases(other, 1)) < _FEWEST_FOREIGN_WORDS:
                continue
            if best := translation(topic, sayings.phrases(other, length), native):
                found = self._with(found, best, self._pattern(best), _GUESSED)
        if found.rows.is_empty() and not is_listed and (best := paraphrase(topic, native)):
            found = self._with(found, best, self._pattern(best), _PARAPHRASED)
        return found

    def _pattern(self, phrase: str) -> str:
        if not fold(phrase).isascii():
            return r"\W+(?:\w{1,2}\W+)?".join(map(pl.escape_regex, fold(phrase).split()))
        return _phrase([self._inflections(word) | {word} for word in words(phrase)])

    @cached_property
    def _sayings(self) -> Sayings:
        return Sayings(self._texts.select("as_said", "language").unique().iter_rows())

    def _inflections(self, word: str) -> set[str]:
        return set().union(*(self._by_stem.get(key, ()) for key in _stems(word)))

    def _near_spelling(self, word: str) -> set[str]:
        if len(word) < 5 or not word.isalpha() or frequency(word) > 1.5 or not is_rare(word):
            return set()
        nearest = process.extractOne(word, self._words, scorer=OSA.distance, score_cutoff=1 + (len(word) > 8))
        return self._inflections(nearest[0]) if nearest else set()


def _phrase(forms: list[set[str]]) -> str:
    """Each form is made of word characters alone, so nothing in a topic is read as a pattern."""
    return r"\b" + _BETWEEN_WORDS.join(f"(?:{'|'.join(sorted(options))})" for options in forms) + r"\b"
