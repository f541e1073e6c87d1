"""Puts a recording and a transcript on one clock."""

from dataclasses import replace

import numpy as np
from rapidfuzz.distance import Levenshtein
from scipy.ndimage import uniform_filter1d
from scipy.signal import correlate

from lessonlens.linking.words import words
from lessonlens.perception.audio.segmentation import FRAME, joined, local_speakers
from lessonlens.perception.recordings.media import Media
from lessonlens.perception.transcript import Piece

_SLOW = round(8 / FRAME)
_NEAR, _CLEARLY_BEST, _LEAST_SECONDS = round(2 / FRAME), 1.5, 20
_SHARE_MATCHED = 0.3


def found_offset(timed: list[Piece], media: Media) -> float | None:
    """Where the recording's pauses fall on the lesson's. None if no place fits clearly best."""
    spans = [(piece.start, piece.end) for piece in timed if piece.start is not None and piece.end is not None]
    last = max((end for _, end in spans), default=0)
    if not _LEAST_SECONDS <= last <= 24 * 3600 or media.sound_length < _LEAST_SECONDS:
        return None
    spoken = np.zeros(round(last / FRAME))
    for start, end in spans:
        spoken[round(start / FRAME) : round(end / FRAME)] = 1
    heard = joined(local_speakers(media).sum(2, keepdims=True))[: round(media.sound_length / FRAME), 0].clip(0, 1)
    # Without the slow changes, one long silence can't pass for another.
    fits = correlate(*(activity - uniform_filter1d(activity, _SLOW) for activity in (spoken, heard)), method="fft")
    best = int(fits.argmax())
    others = np.delete(fits, slice(max(best - _NEAR, 0), best + _NEAR))
    return round((best - len(heard) + 1) * FRAME, 2) if fits[best] > max(_CLEARLY_BEST * others.max(), 1) else None


def with_times(untimed: list[Piece], heard: list[Piece]) -> list[Piece] | None:
    """Each piece takes the times of the recognised words that it lines up with. None if too few do."""
    written = [words(piece.text) for piece in untimed]
    spoken = [(part, word) for piece in heard for word in piece.words for part in words(word.text)]
    flat = [word for own in written for word in own]
    blocks = Levenshtein.opcodes(flat, [part for part, _ in spoken])
    if not flat or sum(b.src_end - b.src_start for b in blocks if b.tag == "equal") < _SHARE_MATCHED * len(flat):
        return None
    pairs = [
        (block.src_start + step, spoken[block.dest_start + step][1])
        for block in blocks
        if block.tag in ("equal", "replace")
        for step in range(block.src_end - block.src_start)
    ]
    indices = [index for index, _ in pairs]
    starts, ends = (np.maximum.accumulate([getattr(word, edge) for _, word in pairs]) for edge in ("start", "end"))
    bounds = np.cumsum([0, *map(len, written)])
    first, last = np.interp(bounds[:-1], indices, starts), np.interp(bounds[1:] - 1, indices, ends)
    return [
        replace(piece, start=round(start, 2), end=round(max(start, end), 2))
        for piece, start, end in zip(untimed, first.tolist(), last.tolist(), strict=True)
    ]
