"""A recording as a transcript: each word goes to a voice, and each voice's words become sentences."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise

import numpy as np

from lessonlens.perception.audio.diarization import Stretch, diarize
from lessonlens.perception.audio.placing import placed, sentence_openers
from lessonlens.perception.audio.recognition import Said, recognise
from lessonlens.perception.audio.whisper import default_model
from lessonlens.perception.recordings.media import Media
from lessonlens.perception.transcript import Piece, Transcript, Word
from lessonlens.policy.wording import clock
from lessonlens.schema.facts import COUNTS_FROM

_ENDS_A_TURN, _ENDS_IT_MID_SENTENCE = 1.5, 3.0
"""Seconds of silence."""
_SHORTEST_ASIDE = 0.3
_LONGEST_SENTENCE = 40
_WORTH_A_WARNING = 0.15


@dataclass
class _Spell:
    """One voice's stretches, until a long silence or another voice comes between them."""

    stretches: list[Stretch]
    words: list[tuple[Word, str]] = field(default_factory=list)

    @property
    def start(self) -> float:
        return self.stretches[0].start

    @property
    def end(self) -> float:
        return self.stretches[-1].end

    @property
    def confidence(self) -> float:
        return float(np.average([s.confidence for s in self.stretches], 0, [s.end - s.start for s in self.stretches]))


def listen(media: Media, model: str | None = None) -> Transcript:
    model = model or default_model()
    stretches = [replace(s, end=min(s.end, media.sound_length)) for s in diarize(media) if s.start < media.sound_length]
    said = recognise(media, stretches, model)
    unheard = sum(phrase.seconds for phrase, words in said if not words) / max(sum(p.seconds for p, _ in said), 1)
    warnings = [f"{unheard:.0%} of what sounds like speech could not be made out"] * (unheard >= _WORTH_A_WARNING)
    return Transcript(pieces(stretches, said), warnings, recogniser=model.rstrip("/\\").rpartition("/")[2])


def pieces(stretches: Sequence[Stretch], said: Sequence[Said]) -> list[Piece]:
    spells = _spells(stretches)
    spell_of = {stretch: spell for spell in spells for stretch in spell.stretches}
    starts, reaches = [s.start for s in stretches], list(accumulate((s.end for s in stretches), max))
    kept: dict[int, _Spell] = {}
    for phrase, words in said:
        start, end = phrase.spoken
        present = [s for s in stretches[bisect_right(reaches, start) : bisect_left(starts, end)] if s.end > start]
        spans, of = [(s.start, s.end) for s in present], np.array([s.voice for s in present])
        for word, index in zip(words, placed(words, spans, of[:, None] != of), strict=True):
            spell_of[present[index]].words.append((word, phrase.language))
        # Whisper writes down one voice at a time, so whoever talks over it has a turn with no words, like
        # anyone who can't be made out.
        for spell in (spell_of[stretch] for stretch in present):
            if spell.words or spell.end - spell.start >= _SHORTEST_ASIDE:
                kept[id(spell)] = spell
    named = [spell for spell in spells if spell.words and spell.confidence >= COUNTS_FROM]
    voices = dict.fromkeys(spell.stretches[0].voice for spell in named)
    labels = {voice: f"Speaker {number}" for number, voice in enumerate(voices, 1)}
    whole = _with_sentences_whole(sorted(kept.values(), key=lambda spell: spell.start))
    # A doubtful voice gets no name. Unless it may be the one that talks most, its acts still count as a student's.
    leader = Counter(spell.stretches[0].voice for spell in named for _ in spell.words).most_common(1)
    found: list[Piece] = []
    for spell in whole:
        voice = spell.stretches[0].voice
        if voice in labels and spell.confidence >= COUNTS_FROM:
            found += _sentences(spell, labels[voice], round(spell.confidence, 3))
        else:
            found += _sentences(spell, "A student" if leader and voice != leader[0][0] else None, 1.0)
    return sorted(found, key=lambda piece: piece.start or 0)


def _spells(stretches: Sequence[Stretch]) -> list[_Spell]:
    spells: list[_Spell] = []
    latest: dict[int, _Spell] = {}
    last_start = 0.0
    for stretch in stretches:
        spell = latest.get(stretch.voice)
        if spell and stretch.start - spell.end < _ENDS_A_TURN and last_start < spell.end:
            spell.stretches.append(stretch)
        else:
            latest[stretch.voice] = _Spell([stretch])
            spells.append(latest[stretch.voice])
        last_start = stretch.start
    return spells


def _with_sentences_whole(spells: list[_Spell]) -> list[_Spell]:
    whole = spells[:1]
    for spell in spells[1:]:
        last = whole[-1]
        goes_on = last.words and spell.words and spell.words[0][0].text.strip()[:1].islower()
        is_soon = spell.start - last.end < _ENDS_IT_MID_SENTENCE
        if goes_on and is_soon and last.stretches[0].voice == spell.stretches[0].voice:
            whole[-1] = _Spell(last.stretches + spell.stretches, last.words + spell.words)
        else:
            whole.append(spell)
    return whole


def _sentences(spell: _Spell, label: str | None, voice: float) -> Iterator[Piece]:
    words = [word for word, _ in spell.words]
    cuts = sentence_openers(words) - {len(words)} | {0}
    since = 0
    for index, ((before, language), (word, next_language)) in enumerate(pairwise(spell.words), 1):
        since = 0 if index in cuts else since + 1
        # Whisper sometimes leaves out all punctuation.
        if language != next_language or (since >= _LONGEST_SENTENCE and word.start > before.end):
            cuts.add(index)
            since = 0
    for first, last in pairwise([*sorted(cuts), len(words)]):
        start = min(max(words[first].start, spell.start), spell.end) if first else spell.start
        end = min(max(words[last - 1].end, start), spell.end) if last < len(words) else spell.end
        yield Piece(
            speaker=label,
            text="".join(word.text for word in words[first:last]).strip(),
            start=round(start, 2),
            end=round(end, 2),
            place=clock(start),
            turn_label=f"{spell.start:.2f}",
            is_sentence=True,
            words=[
                Word(w.text.strip(), round(w.start, 2), round(w.end, 2), round(w.confidence, 3))
                for w in words[first:last]
            ],
            language=spell.words[first][1] if words else None,
            voice=voice,
            opens_turn=not first,
        )
