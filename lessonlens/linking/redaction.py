"""Replaces people's names wherever they are written, in any case and with or without accents."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from lessonlens.linking.names import TITLES
from lessonlens.linking.spelling import frequency
from lessonlens.linking.words import UNSPACED, fold, words

STAND_IN = "[name]"
_LETTERS = re.compile(r"(?:[^\W\d_][\u0300-\u036f]*)+|\d+")
_CAMEL = re.compile(r"[A-Z][^A-Z]+")
_NOT_A_NAME = TITLES | set(words("speaker student participant teacher de del la los van von der bin al el the jr"))
_EVERYDAY = frozenset(
    words(
        "will may hope mark grace rose bill art faith joy sue pat rob guy ray dawn june april summer autumn sky river "
        "lily daisy ivy ruby amber max drew chase hunter miles penny long young white black brown green king cook hill "
        "park wood bell day little so he an do can my to sol luz paz mar cruz rosa flor luna leon"
    )
)
"""Names that are also words. In lower case they are taken for the word."""
_A_WORD = 4.6
"""On the Zipf scale. A surname as common as Price or Page is a word too."""
_STROKED = str.maketrans("łøđı", "lodi")
_FIXED_FIELDS = frozenset(("predicate", "predicates", "family", "modality", "role", "unnamed", "language", "observed"))


class Redactor:
    """Keeps each text's number of words, so that figures in words don't change."""

    def __init__(
        self,
        stand_ins: Mapping[str, str],
        spared: Collection[str] = (),
        shared: Collection[str] = (),
        in_parts: bool = True,
    ) -> None:
        """`spared` names stay where they are written in full. Each word of a `shared` name stays too."""
        self._whole: dict[tuple[str, ...], str | None] = {}
        self._words = set(_EVERYDAY)
        self._unspaced: dict[str, str] = {}
        left = {part for name in shared for part in _parts(name)} | _NOT_A_NAME
        for name, stand_in in stand_ins.items():
            parts = _parts(name)
            self._words.update(part for part in parts[1:] if frequency(part) >= _A_WORD)
            own = [(part,) for part in parts if len(part) > 1 and part.isalpha() and part not in left] * in_parts
            is_whole = len(parts) > 1 or (
                not left.intersection(parts) and (in_parts or not _EVERYDAY.intersection(parts))
            )
            for spelling in (*[parts, ("".join(parts),)] * is_whole, *own):
                # A first name that two of them share could be either's.
                self._whole[spelling] = stand_in if self._whole.get(spelling, stand_in) == stand_in else STAND_IN
            if UNSPACED.search(name) and name not in spared:
                # The last two characters of three are a given name.
                self._unspaced |= dict.fromkeys([name, *[name[1:]] * (len(name) == 3 and in_parts)], stand_in)
        self._whole |= {_parts(name): None for name in spared}
        self._longest = max(map(len, self._whole), default=0)
        self._first = {spelling[0] for spelling in self._whole if spelling}

    def __call__(self, text: str) -> str:
        for name, stand_in in self._unspaced.items():
            text = text.replace(name, stand_in)
        tokens, kept, done, at = list(_LETTERS.finditer(text)), [], 0, 0
        folded = [_folded(token[0]) for token in tokens]
        while at < len(tokens):
            length, instead = self._name_at(at, tokens, folded)
            if instead:
                start, end = tokens[at].start(), tokens[at + length - 1].end()
                kept += [text[done:start], re.sub(r"\S+", instead, text[start:end])]
                done = end
            at += length
        return "".join(kept) + text[done:]

    def could_change(self, text: str) -> bool:
        """A quick look, which never misses a name: are all of its words somewhere in there?"""
        folded = text.lower() if text.isascii() else fold(text).translate(_STROKED)

        def has(part: str) -> bool:
            """The inside of a word in lower case is never taken for a name. Before one may be JSON's escape."""
            if not text.isascii():
                return part in folded
            starts = (
                (found.start() for found in re.finditer(f"(?={re.escape(part)})", folded)) if part in folded else ()
            )
            return any(
                not (text[at].islower() and text[at - 1 : at].isalpha()) or "\\" in text[max(at - 6, 0) : at]
                for at in starts
            )

        names = (spelling for spelling, stand_in in self._whole.items() if stand_in)
        return any(name in text for name in self._unspaced) or any(all(map(has, spelling)) for spelling in names)

    def throughout(self, data: Any) -> Any:
        """Every string in some JSON. What is filed under a name is dropped."""
        if isinstance(data, dict):
            return {
                key: item if key in _FIXED_FIELDS else self.throughout(item)
                for key, item in data.items()
                if self._keeps(key)
            }
        if isinstance(data, list | tuple):
            return [self.throughout(item) for item in data]
        return self(data) if isinstance(data, str) else data

    def _keeps(self, key: object) -> bool:
        return not isinstance(key, str) or key in _FIXED_FIELDS or self(key) == key

    def _name_at(self, at: int, tokens: list[re.Match[str]], folded: list[str]) -> tuple[int, str | None]:
        typed = tokens[at][0]
        for length in range(self._longest, 0, -1) if folded[at] in self._first else ():
            is_the_word = length == 1 and typed.islower() and folded[at] in self._words
            if (spelling := tuple(folded[at : at + length])) in self._whole and not is_the_word:
                return len(spelling), self._whole[spelling]
        # As in "Bens idea" and "NotesOnBen".
        inside = [] if typed.islower() else [folded[at].removesuffix("s"), *map(_folded, _CAMEL.findall(typed))]
        return 1, next(filter(None, (self._whole.get((part,)) for part in inside if part not in self._words)), None)


def _folded(word: str) -> str:
    return word.lower() if word.isascii() else fold(word).translate(_STROKED)


def _parts(name: str) -> tuple[str, ...]:
    return tuple(map(_folded, _LETTERS.findall(name)))
