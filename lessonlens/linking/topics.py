"""Which texts mention a topic: by stem first, then by near spelling and the glossary, and by embedding last."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby

import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import OSA

from lessonlens.linking.glossary import concepts_of, wordings_of
from lessonlens.linking.meanings import paraphrase, translation
from lessonlens.linking.spelling import frequency, is_rare
from lessonlens.linking.words import FUNCTION_WORDS, content_words, fold, stem, words

_BETWEEN_WORDS = rf"\W+(?:(?:{'|'.join(sorted(FUNCTION_WORDS))})\W+){{0,2}}"
_LISTED, _GUESSED, _PARAPHRASED = 0.97, 0.9, 0.65
_TOO_COMMON_FOR_A_TOPIC = 5.6  # on the Zipf scale
_UNSPACED = "[\u3040-\u9fff]"
_FEWEST_FOREIGN_WORDS = 3


@dataclass(frozen=True)
class Mentions:
    rows: pl.DataFrame
    guesses: tuple[str, ...] = ()
    """Words taken for the topic's that are no inflection of them."""
    certainty: float = 1.0


def _stems(word: str) -> set[str]:
    spanish = word.isascii() and word.endswith(("o", "a", "os", "as", "es", "or", "on")) and _language(word) != "en"
    return {stem(word), word.removesuffix("s")} | ({f"es:{stem(word, 'spanish')}"} if spanish else set())


def _language(word: str) -> str | None:
    """English or Spanish, for a word that is clearly one and not the other."""
    lead = frequency(word) - max(frequency(word, "es"), frequency(re.sub("ion$", "ión", word), "es"))
    return "en" if lead > 0.5 else "es" if lead < -0.8 else None


class TopicIndex:
    def __init__(self, texts: pl.DataFrame) -> None:
        """`texts` has `text` and `language` columns; the matching rows come back with all their other columns."""
        folded = pl.col("text").str.normalize("NFKD").str.replace_all("[\u0300-\u036f]", "").str.to_lowercase()
        self._texts = texts.with_columns(folded, as_said=pl.col("text").str.to_lowercase())
        self._found: dict[str, Mentions] = {}
        self._known_phrases: dict[tuple[str, int], set[str]] = {}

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
        language = next(filter(None, map(_language, parts)), "en") if topic.isascii() else _written_in(topic)
        forms = [self._inflections(part) for part in parts]
        own = [_phrase(forms)] if all(forms) else []
        own += [pl.escape_regex(fold(topic).strip())] if not "".join(parts).isascii() else []
        # "Warm up" and "warmup" are one word.
        own += [_phrase([joined])] if len(parts) > 1 and (joined := self._inflections("".join(parts))) else []
        found = Mentions(self._matching(*own))
        slips = [found or self._near_spelling(part) for part, found in zip(parts, forms, strict=True)]
        if all(slips) and not all(forms):
            found = self._with(found, " ".join(min(slip) for slip in slips), _phrase(slips), _GUESSED)
        concepts = concepts_of(parts, language) or concepts_of(parts, "es")
        for listed_in, wording in wordings_of(concepts):
            forms = [self._listed_forms(word, listed_in, concepts, len(wording) > 1) for word in wording]
            found = self._with(found, " ".join(wording), _phrase(forms), _LISTED) if all(forms) else found
        if not any(map(str.isdigit, topic)):
            found = self._by_meaning(found, " ".join(content_words_as_said(topic)) or topic, language, concepts)
        return found

    def _matching(self, *patterns: str) -> pl.DataFrame:
        return self._texts.filter(pl.col("text").str.contains("|".join(filter(None, patterns)) or r"\z."))

    def _with(self, found: Mentions, guess: str, pattern: str, certainty: float) -> Mentions:
        more = self._matching(pattern).join(found.rows, on="row", how="anti")
        if more.is_empty():
            return found
        return Mentions(pl.concat([found.rows, more]), (*found.guesses, guess), min(found.certainty, certainty))

    def _listed_forms(self, word: str, language: str, concepts: set[int], in_a_phrase: bool) -> set[str]:
        """Spanish "red" is no mention in an English sentence, nor "punto" of "punta" though they share a stem."""
        keys = {f"es:{stem(word, 'spanish')}", word.removesuffix("s")} if language == "es" else _stems(word)
        forms = set().union(*(self._by_stem.get(key, ()) for key in keys))
        if language == "es":
            forms = {form for form in forms if _language(form) != "en"}
            is_a_verb = word.endswith(("ar", "er", "ir"))
            forms = {form for form in forms if is_a_verb or in_a_phrase or form.startswith(word.removesuffix("z"))}
        return {form for form in forms if in_a_phrase or concepts >= concepts_of([form], language) or form == word}

    def _by_meaning(self, found: Mentions, topic: str, language: str, concepts: set[int]) -> Mentions:
        length = len(topic.split())

        def allowed(phrases: set[str], written_in: str) -> list[str]:
            """The glossary knows that tens are not hundreds, which the encoder doesn't."""
            return [phrase for phrase in phrases if not (concepts and concepts_of(words(phrase), written_in))]

        own = set().union(*map(self._inflections, words(topic)))
        native = {phrase for phrase in self._phrases(language, 1) if fold(phrase) not in own} if length == 1 else set()
        for other in self._languages - {language}:
            if len(self._phrases(other, 1)) >= _FEWEST_FOREIGN_WORDS and (
                best := translation(topic, allowed(self._phrases(other, length), other), native)
            ):
                found = self._with(found, best, self._pattern(best), _GUESSED)
        if found.rows.is_empty() and (best := paraphrase(topic, allowed(native, language))):
            found = self._with(found, best, self._pattern(best), _PARAPHRASED)
        return found

    def _pattern(self, phrase: str) -> str:
        if not fold(phrase).isascii():
            return r"\W+(?:\w{1,2}\W+)?".join(map(pl.escape_regex, fold(phrase).split()))
        return _phrase([self._inflections(word) | {word} for word in words(phrase)])

    @cached_property
    def _sayings(self) -> dict[str, set[tuple[str, ...]]]:
        """For each language, the runs of content words that were said in it. A turn may mix English and Spanish."""
        runs = defaultdict(set)
        for text, tag in self._texts.select("as_said", "language").unique().iter_rows():
            tag = (tag or "en").lower().partition("-")[0]
            for clause in re.split(r"[.,;:?!，。？！]", text):
                said = content_words_as_said(clause)
                for language, run in groupby(said, key=lambda word: _spoken_in(word, tag)):
                    runs[language].add(tuple(run))
        return dict(runs)

    @property
    def _languages(self) -> set[str]:
        return set(self._sayings)

    def _phrases(self, language: str, length: int) -> set[str]:
        if (language, length) not in self._known_phrases:
            phrases = set()
            for run in self._sayings.get(language, ()):
                if re.match(_UNSPACED, run[0]):
                    phrases |= {
                        text[at : at + size] for text in run for size in (2, 3, 4) for at in range(len(text) - 1)
                    }
                else:
                    phrases |= {" ".join(run[at : at + length]) for at in range(len(run) - length + 1)}
            spoken = language if language in ("en", "es", "fr", "pt", "de") else "en"
            self._known_phrases[language, length] = {
                phrase
                for phrase in phrases
                if length > 1 or frequency(phrase.isascii() * phrase, spoken) < _TOO_COMMON_FOR_A_TOPIC
            }
        return self._known_phrases[language, length]

    def _inflections(self, word: str) -> set[str]:
        return set().union(*(self._by_stem.get(key, ()) for key in _stems(word)))

    def _near_spelling(self, word: str) -> set[str]:
        if len(word) < 5 or not word.isalpha() or frequency(word) > 1.5 or not is_rare(word):
            return set()
        nearest = process.extractOne(word, self._words, scorer=OSA.distance, score_cutoff=1 + (len(word) > 8))
        return self._inflections(nearest[0]) if nearest else set()


def content_words_as_said(text: str) -> list[str]:
    """With their accents, which the encoder needs."""
    said = (word.strip("¿¡\"'“”‘’()[]«»-–—…") for word in re.split(r"\s+|(?<=\b\w)['’]", text.lower()))
    return [
        w for w in said if (len(w) > 2 or not w.isascii()) and w not in FUNCTION_WORDS and not re.search(r"[\d'’]", w)
    ]


@lru_cache(maxsize=200_000)
def _spoken_in(word: str, tag: str) -> str:
    """The language of a word in a turn with this tag."""
    if re.match(_UNSPACED, word):
        return tag if tag in ("zh", "ja") else "zh"
    if not fold(word).isascii():
        return tag if tag not in ("en", "es") else "und"
    return tag if tag not in ("en", "es") else _language(fold(word)) or (tag if word.isascii() else "es")


def _written_in(topic: str) -> str:
    return (
        "es"
        if fold(topic).isascii() and not topic.isascii() and "’" not in topic
        else "en"
        if fold(topic).isascii()
        else "und"
    )


def _phrase(forms: list[set[str]]) -> str:
    """Each form is made of word characters alone, so nothing in a topic is read as a pattern."""
    return r"\b" + _BETWEEN_WORDS.join(f"(?:{'|'.join(sorted(options))})" for options in forms) + r"\b"
