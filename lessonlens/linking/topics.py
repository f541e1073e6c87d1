"""Which texts mention a topic: by stem first, then by near spelling and the glossary, and by embedding last."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import OSA

from lessonlens.linking.glossary import concepts_of, wordings_of
from lessonlens.linking.meanings import could_stand_for, paraphrase, translation
from lessonlens.linking.sayings import Sayings, as_said, english_or_spanish, written_in
from lessonlens.linking.spelling import frequency, is_rare
from lessonlens.linking.words import FUNCTION_WORDS, beginnings, content_words, fold, stem, words

_BETWEEN_WORDS = rf"\W+(?:(?:{'|'.join(sorted(FUNCTION_WORDS))})\W+){{0,2}}"
_LISTED, _GUESSED, _PARAPHRASED = 0.97, 0.9, 0.65
_FEWEST_FOREIGN_WORDS = 3
_WORTH_SCREENING = 20_000


class Guesses(NamedTuple):
    words: tuple[str, ...] = ()
    """Taken for the topic's, although they are no inflection of them."""
    certainty: float = 1.0


@dataclass(frozen=True)
class Mentions:
    rows: pl.DataFrame
    guesses: Mapping[int, Guesses] = field(default_factory=dict)
    """For the parts that have any."""

    def guesses_in(self, part: int) -> Guesses:
        return self.guesses.get(part, Guesses())


def _stems(word: str) -> set[str]:
    spanish = (
        word.isascii() and word.endswith(("o", "a", "os", "as", "es", "or", "on")) and english_or_spanish(word) != "en"
    )
    return {stem(word), word.removesuffix("s")} | ({f"es:{stem(word, 'spanish')}"} if spanish else set())


class TopicIndex:
    def __init__(self, texts: pl.DataFrame) -> None:
        """`texts` has `row`, `part`, `text` and `language`. A part's mentions rest on its own texts alone."""
        self._as_given, lower = texts, texts["text"].str.to_lowercase()
        self._accented = (lower.str.len_bytes() != lower.str.len_chars()).arg_true()
        folded = texts["text"][self._accented].str.normalize("NFKD").str.replace_all("[\u0300-\u036f]", "")
        if len(folded):
            lower = lower.scatter(self._accented, folded.str.to_lowercase())
        self._texts = texts.with_columns(text=lower)
        self._found: dict[str, Mentions] = {}
        self._starting: dict[str, list[str]] = {}

    @cached_property
    def _words(self) -> list[str]:
        return _distinct(self._texts["text"], r"\w+")

    def _with_stem(self, key: str) -> set[str]:
        starts = "|".join(map(pl.escape_regex, sorted(beginnings(key.removeprefix("es:")))))
        if starts not in self._starting:
            texts = self._texts["text"]
            self._starting[starts] = _distinct(texts.filter(texts.str.contains(starts)), rf"\b(?:{starts})\w*")
        return {word for word in self._starting[starts] if key in _stems(word)}

    def mentions(self, topic: str) -> Mentions:
        if topic not in self._found:
            is_small = self._texts.height < _WORTH_SCREENING and self._texts["part"].n_unique() < 2
            self._found[topic] = self._search(topic, loosely=True) if is_small else self._part_by_part(topic)
        return self._found[topic]

    def _part_by_part(self, topic: str) -> Mentions:
        """A loose match depends on what else a part holds. It is slow, so is tried only where there could be one."""
        found, own = self._search(topic, loosely=False), self._could_match_loosely(topic)
        rows = [found.rows.filter(~pl.col("part").is_in(own))]
        guesses = {part: made for part, made in found.guesses.items() if part not in own}
        for texts in self._as_given.filter(pl.col("part").is_in(own)).partition_by("part"):
            found = TopicIndex(texts)._search(topic, loosely=True)
            rows.append(found.rows)
            guesses |= found.guesses
        return Mentions(pl.concat(rows), guesses)

    def _could_match_loosely(self, topic: str) -> list[int]:
        parts = content_words(topic) or words(topic)
        language, concepts = _language_and_concepts(topic, parts)
        slips = [near for part in parts for near in self._near_spellings(part) if stem(near) != stem(part)]
        is_other = ~pl.col("language").cast(pl.String).is_in(["en", "es"])
        found = [self._texts.filter(is_other), self._matching(_phrase([set(slips)])) if slips else self._texts.clear()]
        if concepts:
            found.append(self._texts[self._accented].filter(pl.col("text").str.contains(r"[\w--\p{ascii}]")))
        elif not any(map(str.isdigit, topic)):
            spoken, own = " ".join(as_said(topic)) or topic, set().union(*map(self._inflections, words(topic)))
            for other in self._single_words.languages:
                said = self._single_words.phrases(other, 1)
                if " " in spoken or other not in ("en", "es"):
                    near = list(said) if other != language else []
                else:
                    near = could_stand_for(spoken, said, other != language)
                if near := [folded for folded in map(fold, near) if folded not in own or other != language]:
                    found.append(self._texts.filter(pl.col("text").str.contains_any(near)))
        return pl.concat(rows["part"] for rows in found).unique().to_list()

    @cached_property
    def _single_words(self) -> Sayings:
        said = self._as_given.select(pl.col("text").str.extract_all(r"\S+"), "language").explode("text")
        return Sayings(said.drop_nulls("text").unique().iter_rows())

    def _search(self, topic: str, loosely: bool) -> Mentions:
        parts = content_words(topic) or words(topic)
        if re.search(r"\d[./,]\d", topic):
            return Mentions(self._matching(rf"(?:^|[^\d./]){pl.escape_regex(fold(topic).strip())}(?:$|[^\d/])"))
        if not parts:
            return Mentions(self._matching(pl.escape_regex(topic) if topic.strip() else ""))
        language, concepts = _language_and_concepts(topic, parts)
        forms = [self._inflections(part) for part in parts]
        own = [_phrase(forms)] if all(forms) else []
        own += [pl.escape_regex(fold(topic).strip())] if not "".join(parts).isascii() else []
        # "Warm up" and "warmup" are one word.
        own += [_phrase([joined])] if len(parts) > 1 and (joined := self._inflections("".join(parts))) else []
        found = Mentions(self._matching(*own))
        slips = [same or self._nearest(part) for part, same in zip(parts, forms, strict=True)] if loosely else forms
        if all(slips) and not all(forms):
            found = self._with(found, " ".join(min(slip) for slip in slips), _phrase(slips), _GUESSED)
        for listed_in, wording in wordings_of(concepts):
            forms = [self._listed_forms(word, listed_in, concepts, len(wording) > 1) for word in wording]
            if all(forms):
                # "Pan" is bread only where Spanish is being spoken.
                could_be_english = listed_in == "es" and "es" not in map(english_or_spanish, wording)
                found = self._with(found, " ".join(wording), _phrase(forms), _LISTED, "es" if could_be_english else "")
        if loosely and not any(map(str.isdigit, topic)):
            found = self._by_meaning(found, " ".join(as_said(topic)) or topic, language, bool(concepts))
        return found

    def _matching(self, *patterns: str) -> pl.DataFrame:
        return self._texts.filter(pl.col("text").str.contains("|".join(filter(None, patterns)) or r"\z."))

    def _with(self, found: Mentions, guess: str, pattern: str, certainty: float, only_in: str = "") -> Mentions:
        more = self._matching(pattern).join(found.rows, on="row", how="anti")
        more = more.filter(pl.col("language").cast(pl.String).fill_null(only_in).str.starts_with(only_in))
        guesses = dict(found.guesses)
        for part in more["part"].unique():
            before = found.guesses_in(part)
            guesses[part] = Guesses((*before.words, guess), min(before.certainty, certainty))
        return Mentions(pl.concat([found.rows, more]), guesses)

    def _listed_forms(self, word: str, language: str, concepts: set[int], in_a_phrase: bool) -> set[str]:
        """Spanish "red" is no mention in an English sentence, nor "punto" of "punta" though they share a stem."""
        keys = {f"es:{stem(word, 'spanish')}", word.removesuffix("s")} if language == "es" else _stems(word)
        forms = set().union(*map(self._with_stem, keys))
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
        return Sayings(self._as_given.select("text", "language").unique().iter_rows())

    def _inflections(self, word: str) -> set[str]:
        return set().union(*map(self._with_stem, _stems(word)))

    def _near_spellings(self, word: str) -> list[str]:
        """The nearest first."""
        if len(word) < 5 or not word.isalpha() or frequency(word) > 1.5 or not is_rare(word):
            return []
        near = process.extract(word, self._words, scorer=OSA.distance, score_cutoff=1 + (len(word) > 8), limit=None)
        return [spelling for spelling, *_ in near]

    def _nearest(self, word: str) -> set[str]:
        return set().union(*map(self._inflections, self._near_spellings(word)[:1]))


def _language_and_concepts(topic: str, parts: list[str]) -> tuple[str, set[int]]:
    language = "en" if concepts_of(parts, "en") else written_in(topic)
    return language, concepts_of(parts, language) or concepts_of(parts, "es")


def _distinct(texts: pl.Series, pattern: str) -> list[str]:
    return texts.str.extract_all(pattern).explode().drop_nulls().unique().sort().to_list()


def _phrase(forms: list[set[str]]) -> str:
    """Each form is made of word characters alone, so nothing in a topic is read as a pattern."""
    return r"\b" + _BETWEEN_WORDS.join(f"(?:{'|'.join(sorted(options))})" for options in forms) + r"\b"
