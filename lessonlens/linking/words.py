"""Words without their case, accents and inflection."""

import re
import unicodedata
from functools import lru_cache

import snowballstemmer

WORD = re.compile(r"\w+")
UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]")
"""A letter of a script that puts no spaces between words."""
_MARKS = re.compile("[\u0300-\u036f]")
_IRREGULAR = dict(
    re.findall(
        r"(\w+)=(\w+)",
        "kept=keep got=get halves=half leaves=leaf lives=life wolves=wolf children=child mice=mouse feet=foot"
        " teeth=tooth women=woman men=man vertices=vertex indices=index matrices=matrix axes=axis radii=radius"
        " nuclei=nucleus fungi=fungus stimuli=stimulus hypotheses=hypothesis theses=thesis analyses=analysis"
        " parentheses=parenthesis bacteria=bacterium mitochondria=mitochondrion criteria=criterion larvae=larva"
        " formulae=formula phenomena=phenomenon gases=gas",
    )
)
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


def beginnings(stemmed: str) -> set[str]:
    """Any word with this stem starts with one of these. A stemmer changes no more than a stem's last two letters."""
    irregular = {form for form, plain in _IRREGULAR.items() if stemmed in (stem(plain), stem(plain, "spanish"))}
    return {stemmed[: min(max(len(stemmed) - 2, 1), 4)], *irregular}


def content_words(text: str) -> list[str]:
    return [word for word in words(text) if word not in FUNCTION_WORDS]
