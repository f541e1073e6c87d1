"""Who spoke when: groups the windows' speakers into voices that hold for the whole recording."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from lessonlens.perception.audio.segmentation import FRAME, FRAMES, STEP, joined, local_speakers, runs
from lessonlens.perception.audio.voiceprints import voiceprints
from lessonlens.perception.recordings.media import Media, Samples
from lessonlens.runtime.probabilities import softmax
from lessonlens.runtime.progress import progress

Array = NDArray[np.float32]
PAUSE = 0.25
"""A shorter gap is part of the speech."""
_SHORTEST = 0.12
_WINDOWS_AT_ONCE = 12
_SAME_SPEAKER = 0.66
"""The similarity from which two utterances in a window stay together."""
_SAME_VOICE, _LEEWAY = 0.94, 0.15
"""The likeness from which two groups are one voice, and how far under it one part of each may fall by chance."""
_PART, _SCATTER, _LEAST_OWN = 1.6, 0.27, 0.55
"""A voiceprint's seconds, how much of its squared length is due to the words, and the least that is the speaker's."""
_A_STRANGER = 0.53
"""An utterance this like a voice is as likely to be somebody else's."""
_KEPT_APART = 0.05
"""Taken off the similarity where that model heard two people."""
_TELLING, _FOUNDS_A_VOICE = 0.7, 1.4
"""Seconds of one speaker alone."""
_SHARPNESS = 30
_MOST_CLUSTERED = 1500


@dataclass(frozen=True)
class Stretch:
    """One voice, without a pause. Those of different voices may overlap."""

    start: float
    end: float
    voice: int
    confidence: float


@dataclass
class _Utterance:
    window: int
    speaker: int
    """Within the window."""
    frames: NDArray[np.bool_]
    seconds: float
    voiceprint: Array


def diarize(media: Media) -> list[Stretch]:
    windows = local_speakers(media)
    return stretches(windows, list(utterances(media, windows)))


def utterances(media: Media, windows: Array) -> Iterator[_Utterance]:
    for first in progress(range(0, len(windows), _WINDOWS_AT_ONCE), "Telling voices apart"):
        indices = range(first, min(first + _WINDOWS_AT_ONCE, len(windows)))
        heard = [one for index in indices for one in _heard_in(media, index, windows[index] > 0.5)]
        for (utterance, _), voiceprint in zip(heard, voiceprints([s for _, s in heard]) if heard else (), strict=True):
            utterance.voiceprint = voiceprint
        for _, own in groupby((utterance for utterance, _ in heard), key=lambda u: (u.window, u.speaker)):
            yield from _joined_unless_unlike(sorted(own, key=lambda utterance: -utterance.seconds))


def _heard_in(media: Media, window: int, active: NDArray[np.bool_]) -> Iterator[tuple[_Utterance, Samples]]:
    sound = media.sound(window * STEP * FRAME, (window * STEP + FRAMES) * FRAME).reshape(FRAMES, -1)
    for speaker in range(active.shape[1]):
        for start, end in runs(active[:, speaker], PAUSE, _SHORTEST):
            frames = np.zeros(FRAMES, bool)
            frames[round(start / FRAME) : round(end / FRAME)] = True
            alone = frames & active[:, speaker] & (active.sum(1) == 1)
            used = alone if alone.sum() * FRAME >= min(_TELLING, (end - start) / 2) else frames
            seconds = max(alone.sum() * FRAME, _SHORTEST)
            yield _Utterance(window, speaker, frames, seconds, np.zeros(0, np.float32)), sound[used].ravel()


def _joined_unless_unlike(longest_first: list[_Utterance]) -> list[_Utterance]:
    """The window's model knows three speakers at most, and in a class more take turns."""
    kept: list[_Utterance] = []
    for one in longest_first:
        nearest = max(kept, key=lambda other: float(other.voiceprint @ one.voiceprint), default=None)
        if nearest is None or (one.seconds >= _TELLING and nearest.voiceprint @ one.voiceprint < _SAME_SPEAKER):
            kept.append(one)
        else:
            nearest.voiceprint, nearest.frames = _mean([nearest, one]), nearest.frames | one.frames
            nearest.seconds += one.seconds
    return kept


def _mean(heard: list[_Utterance]) -> Array:
    return np.average([u.voiceprint for u in heard], 0, [u.seconds for u in heard]).astype(np.float32)


def stretches(windows: Array, heard: list[_Utterance]) -> list[Stretch]:
    if not heard:
        return []
    speakers = joined(windows.sum(2, keepdims=True))[:, 0].round()
    weights = np.hamming(FRAMES)
    # For each frame, the two voices with the most weight. A table of frames by voices would not stay small.
    best, weight = np.full((2, len(speakers)), -1), np.zeros((2, len(speakers)))
    sure = np.zeros((2, len(speakers)))
    for voice, own in _by_voice(heard).items():
        total, right = np.zeros(len(speakers)), np.zeros(len(speakers))
        for utterance, confidence in own:
            share = windows[utterance.window, :, utterance.speaker] * utterance.frames * weights
            total[utterance.window * STEP :][:FRAMES] += share * (0.5 + confidence)
            right[utterance.window * STEP :][:FRAMES] += share * (0.5 + confidence) * confidence
        for place in (1, 0):
            ahead = total > weight[place]
            for table, new in ((best, voice), (sure, right / np.maximum(total, 1e-9)), (weight, total)):
                table[1] = np.where(ahead, table[0] if place == 0 else new, table[1])
                table[place] = np.where(ahead, new, table[place])
    best[np.arange(2)[:, None] >= speakers] = -1
    found = []
    for voice in np.unique(best[best >= 0]).tolist():
        active, confidences = (best == voice).any(0), (sure * (best == voice)).sum(0)
        for start, end in runs(active, PAUSE, _SHORTEST):
            inside = slice(round(start / FRAME), round(end / FRAME))
            found.append(Stretch(start, end, voice, float(confidences[inside][active[inside]].mean())))
    return sorted(found, key=lambda stretch: stretch.start)


def _by_voice(heard: list[_Utterance]) -> dict[int, list[tuple[_Utterance, float]]]:
    """Each voice's utterances, with the chance that they are its own."""
    voices = _voices(heard)
    assigned = defaultdict(list)
    for _, in_window in groupby(heard, key=lambda utterance: utterance.window):
        taken: dict[int, int] = {}
        for utterance in sorted(in_window, key=lambda utterance: -utterance.seconds):
            scores = voices @ utterance.voiceprint
            scores[[voice for voice, speaker in taken.items() if speaker != utterance.speaker]] -= _KEPT_APART
            voice, length = int(scores.argmax()), min(utterance.seconds / _FOUNDS_A_VOICE, 1)
            # The last choice is somebody who has no voice of their own here.
            chances = softmax(np.append(scores, _A_STRANGER - 0.06 * (1 - length)) * _SHARPNESS * (1 + length) / 2)
            taken.setdefault(voice, utterance.speaker)
            assigned[voice].append((utterance, float(chances[voice])))
    return assigned


def _voices(heard: list[_Utterance]) -> Array:
    """Merges the two likest groups, until what differences remain are more than chance."""
    longest = sorted(heard, key=lambda utterance: -utterance.seconds)[:_MOST_CLUSTERED]
    founders = [utterance for utterance in longest if utterance.seconds >= _FOUNDS_A_VOICE] or longest[:1]
    means = np.stack([utterance.voiceprint for utterance in founders])
    parts = np.array([utterance.seconds / _PART for utterance in founders])
    window, speaker = np.array([(utterance.window, utterance.speaker) for utterance in founders]).T
    met, apart = (window[:, None] == window) * 1.0, (window[:, None] == window) * (speaker[:, None] != speaker) * 1.0
    left = np.ones(len(founders), bool)

    def merits(one: int) -> Array:
        own = np.maximum((means**2).sum(1) - _SCATTER / np.maximum(parts, 1), _LEAST_OWN)
        likeness = means @ means[one] / np.sqrt(own * own[one]) - _KEPT_APART * apart[one] / (met[one] + 1)
        chance = _LEEWAY * np.sqrt(1 / parts + 1 / parts[one])
        return np.where(left & (np.arange(len(left)) != one) & (likeness + chance >= _SAME_VOICE), likeness, 0)

    table = np.stack([merits(one) for one in range(len(founders))])
    while table.max() > 0:
        one, other = divmod(int(table.argmax()), len(table))
        means[one] = np.average(means[[one, other]], 0, parts[[one, other]])
        parts[one], left[other] = parts[one] + parts[other], False
        for pairs in (met, apart):
            pairs[one] = pairs[:, one] = pairs[one] + pairs[other]
        table[one] = table[:, one] = merits(one)
        table[other] = table[:, other] = 0
    return means[left]
