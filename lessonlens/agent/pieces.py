"""The built-in model's output vocabulary.

It writes a whole operator, predicate or slot in one step, and can otherwise only copy the question's own tokens
or write a number. That makes a program about a third as many steps as it has ordinary tokens.
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from tokenizers import Tokenizer

END = ""
_PIECE = re.compile(
    r'\| by (?:students|teacher)\b|\| per \w+|\| (?:not )?\w+|defer \w+|"(?:person|group|name)\d"'
    r'|"[^"]*"|[\d.]+|\w+|[()]'
)
_SLOT = re.compile(r'"(?:person|group|name)\d"')
_NUMBERS = " ".join(map(str, [*range(11), 15, 20, 25, 30, 45, 50, 60, 75, 90]))


def _is_copied(part: str) -> bool:
    return part[0].isdigit() or (part[0] == '"' and not _SLOT.fullmatch(part))


def pieces_of(programs: Iterable[str]) -> list[str]:
    found = {part for program in programs for part in _PIECE.findall(program) if not _is_copied(part)}
    return [END, '"', *sorted(found)]


class Codec:
    """Ids below `first_piece` are the base model's tokens; the rest are pieces."""

    def __init__(self, base_folder: Path, pieces: Sequence[str]) -> None:
        self._tokenizer = Tokenizer.from_file(str(base_folder / "tokenizer.json"))
        self.pieces = list(pieces)
        self.first_piece = self._tokenizer.get_vocab_size()
        self._piece_ids = {piece: self.first_piece + index for index, piece in enumerate(pieces)}
        self.end = self._piece_ids[END]
        self._numbers = self.tokens(_NUMBERS)

    def tokens(self, text: str) -> list[int]:
        ids: list[int] = self._tokenizer.encode(f" {text}", add_special_tokens=False).ids
        return ids

    def question(self, text: str) -> list[int]:
        ids: list[int] = self._tokenizer.encode(f" {text}").ids
        return ids

    def copyable(self, text: str) -> list[int]:
        """A word is split one way inside a sentence and another when it starts a quotation, so both are allowed."""
        alone = " ".join(re.findall(r"\d+(?:\.\d+)?|[\w']+", text) + re.findall(r"\w+", text))
        return sorted({*self.tokens(text), *self.tokens(alone), *self._numbers})

    def program(self, text: str) -> list[int]:
        ids = []
        for part in _PIECE.findall(text):
            if not _is_copied(part):
                ids.append(self._piece_ids[part])
            elif part[0] == '"':
                ids += [self._piece_ids['"'], *self.tokens(part[1:-1]), self._piece_ids['"']]
            else:
                ids += self.tokens(part)
        return [*ids, self.end]

    def spellings(self, token: int, written: str) -> tuple[str, ...]:
        """How a token may be written next: with the space before it, or without where the grammar has none."""
        if token >= self.first_piece:
            piece = self.pieces[token - self.first_piece]
            in_string = written.count('"') % 2 == 1
            return ((piece,) if piece == '"' else ()) if in_string else (f" {piece}", piece)
        text = re.sub("[▁Ġ]", " ", self._tokenizer.id_to_token(token) or "")
        return (text, text[1:]) if text.startswith(" ") else (text,)
