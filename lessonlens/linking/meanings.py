"""Finds a lesson's words for a topic by embedding: in another language, or as a last resort in the topic's own."""

from collections.abc import Collection, Sequence

from rapidfuzz import fuzz

from lessonlens.linking.embeddings import nearest, similarities

_TRANSLATION_FROM = 0.82
_COGNATE_FROM = 0.6
_SPELT_ALIKE = 75
_LONG_ENOUGH_TO_COMPARE = 6
_PARAPHRASE_FROM = 0.87
_LIKE_ANY_WORD = 0.7
_ROUNDING = 0.001


def translation(topic: str, foreign: Collection[str], native: Collection[str]) -> str | None:
    """The nearest foreign phrase, unless one of the lesson's other words in the topic's language is nearer to it."""
    ranked = nearest(topic, foreign)
    cognates = (
        (phrase, score)
        for phrase, score in ranked
        if score >= _COGNATE_FROM and len(topic) >= _LONG_ENOUGH_TO_COMPARE and _spelt_alike(topic, phrase)
    )
    best, score = ranked[0] if ranked and ranked[0][1] >= _TRANSLATION_FROM else next(cognates, (None, 0))
    if best is None or _spelt_alike(topic, best):
        return best
    beaten = any(rival > score for _, rival in nearest(best, native)[:1])
    return None if beaten or _is_vague(best, topic) else best


def paraphrase(topic: str, native: Sequence[str]) -> str | None:
    """Embeddings put "prefix" beside "suffix", so the bar is high and a shared ending rules a word out."""
    for phrase, score in nearest(topic, native)[:1]:
        if score >= _PARAPHRASE_FROM and phrase[-3:] != topic[-3:] and not _is_vague(phrase, topic):
            return phrase
    return None


def could_stand_for(topic: str, candidates: Collection[str], are_foreign: bool) -> list[str]:
    """Those of the words that `translation` or `paraphrase` could choose, in any lesson."""
    ordered, least = sorted(candidates), _COGNATE_FROM if are_foreign else _PARAPHRASE_FROM
    scores = similarities(topic, ordered) if ordered else ()
    return [word for word, score in zip(ordered, scores, strict=True) if score >= least - _ROUNDING]


def _spelt_alike(topic: str, phrase: str) -> bool:
    return fuzz.token_sort_ratio(topic, phrase) >= _SPELT_ALIKE and topic[0] in {word[0] for word in phrase.split()}


def _is_vague(phrase: str, topic: str) -> bool:
    """A word that the encoder doesn't know lands beside every other such word."""
    return bool(similarities("and", [phrase, topic]).max() > _LIKE_ANY_WORD)
