"""School terms and everyday words, with their other wordings and their Spanish, from model-written lists."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from lessonlens.linking.words import content_words, stem

Wording = tuple[str, tuple[str, ...]]
"""A language's tag, and content words."""
_STEMMERS = {"en": "english", "es": "spanish"}


@cache
def _concepts() -> list[list[Wording]]:
    files = (Path(__file__).with_name(name) for name in ("glossary.txt", "everyday_words.txt"))
    lines = [line for file in files for line in file.read_text(encoding="utf-8").splitlines()]
    return [
        [
            (language, tuple(content_words(wording)))
            for language, side in zip(_STEMMERS, line.split("|"), strict=True)
            for wording in side.split(";")
            if content_words(wording)
        ]
        for line in lines
        if line and not line.startswith("#")
    ]


@cache
def _index(form_of: Callable[[Sequence[str], str], tuple[str, ...]]) -> dict[Wording, set[int]]:
    index = defaultdict(set)
    for number, wordings in enumerate(_concepts()):
        for language, parts in wordings:
            index[language, form_of(parts, language)].add(number)
    return dict(index)


def _singular(parts: Sequence[str], language: str) -> tuple[str, ...]:
    return tuple(re.sub(r"(?<=\w{3})(?<!s)s$", "", part) for part in parts)


def _stemmed(parts: Sequence[str], language: str) -> tuple[str, ...]:
    return tuple(stem(part, _STEMMERS[language]) for part in parts)


def concepts_of(parts: Sequence[str], language: str) -> set[int]:
    """The lines that list these words: as they are, or failing that by stem where that leaves no doubt."""
    if language not in _STEMMERS:
        return set()
    if listed := _index(_singular).get((language, _singular(parts, language))):
        return listed
    by_stem = _index(_stemmed).get((language, _stemmed(parts, language)), set())
    return by_stem if len(by_stem) == 1 else set()


def wordings_of(concepts: set[int]) -> list[Wording]:
    return [wording for number in sorted(concepts) for wording in _concepts()[number]]
