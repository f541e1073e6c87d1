"""Joins pieces into turns, and splits turns into sentences."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

from lessonlens.perception.acts import Utterance
from lessonlens.perception.speakers import Speaker
from lessonlens.perception.transcript import Piece

_SENTENCE_END = re.compile(
    r"(?<!\b[MDS]r)(?<!\bMs)(?<!\bMrs)(?<!\bSra)(?<!\.)[.?!。？！]+[\"”')]*\s+(?![a-z])|\?\s+", re.UNICODE
)
_UNSPACED_END = re.compile(r"[。？！]+(?=[^\s。？！”」])")


@dataclass(frozen=True)
class Sentence:
    text: str
    first: Piece
    last: Piece


@dataclass
class Turn:
    number: int
    speaker: Speaker
    pieces: list[Piece]

    @cached_property
    def text(self) -> str:
        return " ".join(piece.text for piece in self.pieces)

    @cached_property
    def sentences(self) -> list[Sentence]:
        """A sentence may run over several captions, but never over a table's rows."""
        offsets = [0, *accumulate(len(piece.text) + 1 for piece in self.pieces)]
        cuts = {0, len(self.text), *sentence_starts(self.text)}
        # Captions with no punctuation would make one endless sentence.
        if self.pieces[0].row or len(cuts) == 2 < len(self.pieces):
            cuts.update(offsets[:-1])
        ordered = [*offsets[:-1], len(self.text)] if self.pieces[0].is_sentence else sorted(cuts)
        return [
            Sentence(
                self.text[start:end].strip(),
                self.pieces[bisect_right(offsets, start) - 1],
                self.pieces[bisect_right(offsets, end - 1) - 1],
            )
            for start, end in pairwise(ordered)
            if self.text
        ]


def sentence_starts(text: str) -> set[int]:
    return {end.end() for pattern in (_SENTENCE_END, _UNSPACED_END) for end in pattern.finditer(text)}


def join_turns(pieces: list[Piece], speakers: list[Speaker]) -> list[Turn]:
    turns: list[Turn] = []
    for piece, speaker in zip(pieces, speakers, strict=True):
        goes_on = turns and turns[-1].speaker == speaker and not piece.opens_turn
        if goes_on and (speaker.name or _same_turn(turns[-1].pieces[-1], piece)):
            turns[-1].pieces.append(piece)
        else:
            turns.append(Turn(len(turns) + 1, speaker, [piece]))
    return turns


def utterances(turns: list[Turn]) -> list[Utterance]:
    return [
        Utterance(s.text, turn.number, turn.speaker.role, turn.speaker.name) for turn in turns for s in turn.sentences
    ]


def _same_turn(previous: Piece, piece: Piece) -> bool:
    """Two unnamed pieces are one speaker's only where the file says so."""
    return piece.turn_label is not None and (previous.turn_label, previous.speaker) == (piece.turn_label, piece.speaker)
