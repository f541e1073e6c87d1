"""Words without their case, accents and inflection."""

import re
import unicodedata
from functools import lru_cache

import snowballstemmer

WORD = re.compile(r"\w+")
_MARKS = re.compile("[\u0300-\u036f]")
_IRREGULAR = {"kept": "keep", "got": "get", "halves": "half", "leaves": "leaf", "children": "child", "mice": "mouse"}
FUNCTION_WORDS = frozenset(
    re.findall(r"\w+", "the a an our my their his her its this that of in on with to s el la los las un una de del en")
)


def fold(text: str) -> str:
    return _MARKS.sub("", unicodedata.normalize("NFKD", text)).casefold().replace("’", "'")


def words(text: str) -> list[str]:
    return WORD.findall(fold(text))


@lru_cache(maxsize=200_000)
def stem(word: str, language: str = "english") -> str:
    return str(snowballstemmer.stemmer(language).stemWord(_IRREGULAR.get(word, word)))


def content_words(text: str) -> list[str]:
    return [word for word in words(text) if word not in FUNCTION_WORDS]
