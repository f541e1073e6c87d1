"""Cuts speech into phrases, gives each a language, and packs them into Whisper's windows with the silence left out."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np

from lessonlens.perception.audio.diarization import Stretch
from lessonlens.perception.audio.placing import placed
from lessonlens.perception.audio.whisper import WINDOW, Whisper
from lessonlens.perception.recordings.media import Media, Samples, at_level
from lessonlens.perception.transcript import Word
from lessonlens.runtime.progress import progress

_MARGIN, _WITHIN_A_SENTENCE = 0.2, 3
_LONGEST = WINDOW - 2
_LEVEL = -24
_HEARD_FOR_LANGUAGE, _TELLING = 4.0, 1.0
_CLEAR, _ENOUGH = 0.7, 1.5
"""A language is the lesson's if this sure, for this many seconds."""
_MOST_LANGUAGES = 4


@dataclass(frozen=True)
class Phrase:
    """Speech between pauses, with a margin that never reaches into the next phrase."""

    start: float
    end: float
    voice: int
    spoken: tuple[float, float]
    """Without the margin."""
    language: str = ""

    @property
    def seconds(self) -> float:
        return self.end - self.start


@dataclass(frozen=True)
class Pack:
    phrases: Sequence[Phrase]

    @property
    def seconds(self) -> float:
        return sum(phrase.seconds for phrase in self.phrases)

    def sound(self, media: Media) -> Samples:
        return np.concatenate([at_level(media.sound(phrase.start, phrase.end), _LEVEL) for phrase in self.phrases])

    def unpacked(self, words: Sequence[Word]) -> list[list[Word]]:
        """Each phrase's words, at their times in the recording."""
        shifts = np.array([p.start for p in self.phrases]) - [0, *accumulate(p.seconds for p in self.phrases[:-1])]
        spoken, voices = np.array([p.spoken for p in self.phrases]), np.array([p.voice for p in self.phrases])
        gaps = np.maximum(spoken[:, :1] - spoken[:, 1], spoken[:, 0] - spoken[:, 1:])
        apart = (voices[:, None] != voices) | (gaps > _WITHIN_A_SENTENCE)
        own: list[list[Word]] = [[] for _ in self.phrases]
        for word, index in zip(words, placed(words, spoken - shifts[:, None], apart), strict=True):
            start, end = np.clip(np.array([word.start, word.end]) + shifts[index], *spoken[index]).tolist()
            own[index].append(replace(word, start=start, end=end))
        return own


def phrases(media: Media, stretches: Sequence[Stretch]) -> list[Phrase]:
    """Voices that overlap are one phrase, under the voice that opens it."""
    joined: list[Stretch] = []
    for stretch in stretches:
        if joined and stretch.start < joined[-1].end + _MARGIN / 2:
            joined[-1] = replace(joined[-1], end=max(joined[-1].end, stretch.end))
        else:
            joined.append(stretch)
    cut = [(*span, one.voice) for one in joined for span in pairwise([*_cuts(media, one.start, one.end), one.end])]
    middles = [0, *((before[1] + after[0]) / 2 for before, after in pairwise(cut)), np.inf]
    return [
        Phrase(max(start - _MARGIN, middles[index]), min(end + _MARGIN, middles[index + 1]), voice, (start, end))
        for index, (start, end, voice) in enumerate(cut)
    ]


def _cuts(media: Media, start: float, end: float) -> Iterator[float]:
    """Speech too long for a window is cut where it is quietest."""
    yield start
    while end - start > _LONGEST:
        start += _LONGEST / 2
        tenths = media.sound(start, start + _LONGEST / 2)[: (_LONGEST * 5 - 1) * 1600].reshape(-1, 1600)
        start += (int((tenths**2).sum(1).argmin()) + 0.5) / 10
        yield start


def with_languages(media: Media, cut: list[Phrase], model: Whisper, workers: Executor) -> list[Phrase]:
    """A short phrase says little, so the lesson's languages and the voice's habits count too."""

    def judged(phrase: Phrase) -> dict[str, float]:
        if phrase.seconds < _TELLING:
            return {}
        seconds = min(phrase.seconds, _HEARD_FOR_LANGUAGE)
        start = phrase.start + (phrase.seconds - seconds) / 2
        return model.languages(model.encode(at_level(media.sound(start, start + seconds), _LEVEL), seconds + 1))

    chances = list(progress(workers.map(judged, cut), "Telling languages apart", len(cut)))
    clear: dict[int | None, Counter[str]] = defaultdict(Counter)
    for phrase, own in zip(cut, chances, strict=True):
        for tag in (tag for tag, chance in own.items() if chance >= _CLEAR):
            for whose in (phrase.voice, None):
                clear[whose][tag] += round(10 * phrase.seconds)
    spoken = [tag for tag, tenths in clear[None].most_common(_MOST_LANGUAGES) if tenths >= 10 * _ENOUGH] or [""]

    def likeliest(phrase: Phrase, own: dict[str, float]) -> str:
        def odds(tag: str) -> float:
            habit: float = (clear[phrase.voice][tag] + 30 * clear[None][tag] / max(clear[None].total(), 1)) ** 0.5
            return (own.get(tag, 0) + 0.01) * (habit + 1)

        return next((tag for tag in spoken if own.get(tag, 0) >= _CLEAR), max(spoken, key=odds))

    return [replace(phrase, language=likeliest(phrase, own)) for phrase, own in zip(cut, chances, strict=True)]


def packs(cut: Sequence[Phrase], seconds: float = WINDOW) -> list[Pack]:
    """Given two languages in one window, Whisper would translate or drop one of them."""
    packed: list[list[Phrase]] = []
    filling: dict[str, list[Phrase]] = {}
    for phrase in cut:
        if phrase.language not in filling or Pack([*filling[phrase.language], phrase]).seconds > seconds:
            filling[phrase.language] = []
            packed.append(filling[phrase.language])
        filling[phrase.language].append(phrase)
    return [Pack(own) for own in packed]
