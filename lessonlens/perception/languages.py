"""The language of each sentence and turn.

A sentence of two words is too little for a language identifier. So the identifier only shortlists the lesson's
languages, and each sentence is then judged by how common its words are in each, and how much the lesson uses each.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache

import numpy as np
import py3langid
from wordfreq import available_languages, get_frequency_dict

from lessonlens.linking.words import UNSPACED, fold

_WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)?")
USUAL_LANGUAGES = ("en", "es")
_TAGS = {"tl": "fil", "no": "nb"}
_UNSEEN = 3e-7
_BORROWED = 0.004
"""The chance that a word is on loan from another of the lesson's languages."""
_TO_SWITCH = 2.0
"""In log odds: a bare "No." is in the lesson's main language."""
_ENOUGH_WORDS = 4
_MOST_LANGUAGES = 6
_MINOR_SHARE = 1 / 3


@cache
def _frequencies(language: str) -> dict[str, float]:
    listed: dict[str, float] = get_frequency_dict(_TAGS.get(language, language), "small")
    # Transcribers often leave out accents.
    return {fold(word): share for word, share in reversed(listed.items()) if not word.isascii()} | listed


def sentence_languages(texts: Sequence[str], names: Collection[str]) -> list[tuple[str | None, int]]:
    """Each sentence's tag, and how many words say so. With no words, it has the lesson's main language."""
    skipped = {word for name in names for word in _WORD.findall(name.lower())}
    sentences = [[word for word in _WORD.findall(_plain(text)) if word not in skipped] for text in texts]
    guesses = [py3langid.classify(" ".join(words))[0] if _is_telling(words) else None for words in sentences]
    listed = available_languages("small")
    shortlist = Counter(guess for guess in guesses if guess and _TAGS.get(guess, guess) in listed)
    languages = list(dict.fromkeys([*USUAL_LANGUAGES, *(tag for tag, _ in shortlist.most_common(_MOST_LANGUAGES))]))
    tables = [_frequencies(language) for language in languages]
    evidence, familiar = np.zeros((len(texts), len(languages))), np.ones(len(texts))
    for row, words in enumerate(sentences):
        if words:
            shares = np.array([[table.get(word, _UNSEEN) for table in tables] for word in words])
            evidence[row] = np.log(shares + _BORROWED * shares.max(1, keepdims=True)).sum(0)
            familiar[row] = (shares[:, evidence[row].argmax()] > _UNSEEN).mean()
    use = np.full(len(languages), 1 / len(languages))
    for _ in range(5):
        odds = np.exp(evidence - evidence.max(1, keepdims=True)) * use
        # Squared, so that a language which only a stray word suggests dies out.
        use = ((odds / odds.sum(1, keepdims=True)) ** 2).sum(0) + [
            0.3 * (tag in USUAL_LANGUAGES) + 1e-3 for tag in languages
        ]
    evidence[:, use.argmax()] += _TO_SWITCH
    tags = [languages[best] for best in (evidence + np.log(use)).argmax(1)]
    # The word lists lack some languages, and can't split those written without spaces.
    return [
        (guess if guess and (known < 0.5 or UNSPACED.search(words[0])) else tag, _length(words))
        for tag, guess, known, words in zip(tags, guesses, familiar, sentences, strict=True)
    ]


def _plain(text: str) -> str:
    return re.sub(r"\[[^\]]*\]", " ", unicodedata.normalize("NFC", text).lower().replace("’", "'"))


def _is_telling(words: list[str]) -> bool:
    return len(set(words)) >= _ENOUGH_WORDS or any(ord(word[0]) > 0x36F for word in words)


def _length(words: list[str]) -> int:
    return sum(len(word) // 2 + 1 if UNSPACED.match(word) else 1 for word in words)


def turn_language(sentences: Sequence[tuple[str | None, int]], main: str | None) -> str | None:
    """A turn that is a third or more in another language than the lesson's has that language's tag."""
    words: Counter[str | None] = Counter()
    for tag, count in sentences:
        words[tag] += count
    other = next((tag for tag, _ in words.most_common() if tag != main), main)
    return other if words[other] >= max(1, _MINOR_SHARE * words.total()) else main
