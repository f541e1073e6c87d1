"""The words in each phrase, with their times and confidences."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from math import ceil
from statistics import fmean

from lessonlens.perception.audio.diarization import Stretch
from lessonlens.perception.audio.phrases import Pack, Phrase, packs, phrases, with_languages
from lessonlens.perception.audio.whisper import SMALLEST, Whisper
from lessonlens.perception.recordings.media import Media
from lessonlens.perception.transcript import Word
from lessonlens.runtime.processors import cores
from lessonlens.runtime.progress import progress

Said = tuple[Phrase, list[Word]]
_MOST_WORKERS, _AT_ONCE = 4, 3
"""Together these bound the memory."""
_SURE_OF_A_LANGUAGE = 0.6
_SKIPPED_FROM, _LETTERS_A_SECOND, _SECOND_TRY = 0.8, 3, 20
_MOST_WORDS_A_SECOND = 9
_MADE_OUT, _VERY_DOUBTFUL, _SURER, _DOUBTFUL = 0.3, 0.6, 0.7, 0.85
_SECOND_LANGUAGE = 10
"""In words that Whisper is sure of."""


def recognise(media: Media, stretches: Sequence[Stretch], model_name: str) -> list[Said]:
    if not stretches:
        return []
    threads = min(cores(), _MOST_WORKERS)
    with ThreadPoolExecutor(threads) as workers:
        cut = with_languages(media, phrases(media, stretches), Whisper(SMALLEST, threads), workers)
    packed = packs(cut)
    threads = min(threads, len(packed))
    model = Whisper(model_name, threads)
    said = {one[0].start: one for one in _decoded(media, packed, model, threads, first=True)}
    again = packs(list(_worth_another_try(list(said.values()))), _SECOND_TRY)
    for phrase, words in _decoded(media, again, model, threads, first=False):
        earlier = said[phrase.start][1]
        is_fuller = len(words) > len(earlier) and _is_too_few(earlier, phrase) and _confidence(words) >= 2 * _MADE_OUT
        is_surer = not _is_too_few(words, phrase) and _confidence(words) > max(_confidence(earlier), _SURER)
        if is_fuller or is_surer:
            said[phrase.start] = phrase, words
    return [said[start] for start in sorted(said)]


def _decoded(media: Media, packed: list[Pack], model: Whisper, threads: int, first: bool) -> Iterator[Said]:
    def decoded(batch: list[Pack]) -> list[Said]:
        states = [model.encode(pack.sound(media)) for pack in batch]
        languages = [
            _language(pack, model.languages(own)) if first else pack.phrases[0].language
            for pack, own in zip(batch, states, strict=True)
        ]
        heard = model.words(states, languages, [pack.seconds for pack in batch])
        return [
            (replace(phrase, language=language), own if _is_credible(own, phrase) else [])
            for pack, language, words in zip(batch, languages, heard, strict=True)
            for phrase, own in zip(pack.phrases, pack.unpacked(words), strict=True)
        ]

    count = min(threads * ceil(len(packed) / threads / _AT_ONCE), len(packed))
    with ThreadPoolExecutor(threads) as workers:
        batches = workers.map(decoded, [packed[index::count] for index in range(count)])
        yield from chain.from_iterable(progress(batches, "Recognising speech" if first else "Listening again", count))


def _language(pack: Pack, chances: dict[str, float]) -> str:
    """The small model only sorted the phrases. This one has heard them together."""
    likeliest, supposed = max(chances, key=chances.__getitem__), pack.phrases[0].language
    return supposed if chances[likeliest] < _SURE_OF_A_LANGUAGE and supposed in chances else likeliest


def _worth_another_try(said: list[Said]) -> Iterator[Phrase]:
    """Whisper sometimes passes over a sentence. It also takes an accent for a language, and then it translates."""
    spoken = Counter(phrase.language for phrase, words in said for word in words if word.confidence >= _DOUBTFUL)
    common = [tag for rank, (tag, count) in enumerate(spoken.most_common(2)) if not rank or count >= _SECOND_LANGUAGE]
    for phrase, words in said:
        if _is_too_few(words, phrase):
            yield phrase
        others = [tag for tag in common if tag != phrase.language]
        is_doubtful = _confidence(words) < (_VERY_DOUBTFUL if [phrase.language] == common[:1] else _DOUBTFUL)
        if others and is_doubtful:
            yield replace(phrase, language=others[0])


def _confidence(words: list[Word]) -> float:
    return fmean([word.confidence for word in words] or [0])


def _is_too_few(words: list[Word], phrase: Phrase) -> bool:
    seconds = phrase.spoken[1] - phrase.spoken[0]
    return seconds >= _SKIPPED_FROM and sum(len(word.text.encode()) for word in words) < _LETTERS_A_SECOND * seconds


def _is_credible(words: list[Word], phrase: Phrase) -> bool:
    is_sayable = 0 < len(words) <= _MOST_WORDS_A_SECOND * (phrase.seconds + 0.5)
    return is_sayable and _confidence(words) >= _MADE_OUT
