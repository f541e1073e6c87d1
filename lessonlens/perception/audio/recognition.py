"""The words in each phrase, with their times and confidences."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import chain
from math import ceil
from statistics import fmean

from faster_whisper.vad import VadOptions, get_speech_timestamps

from lessonlens.perception.audio.diarization import Stretch
from lessonlens.perception.audio.phrases import Pack, Phrase, packs, phrases, with_languages
from lessonlens.perception.audio.whisper import SMALLEST, Whisper
from lessonlens.perception.languages import USUAL_LANGUAGES
from lessonlens.perception.recordings.media import RATE, Media
from lessonlens.perception.transcript import Word
from lessonlens.runtime.compiling import quiet_onnxruntime
from lessonlens.runtime.processors import cores
from lessonlens.runtime.progress import progress

Said = tuple[Phrase, list[Word]]
Chooser = Callable[[str, dict[str, float]], str]
_MOST_WORKERS, _AT_ONCE = 4, 3
"""Together these bound the memory."""
_SURE_OF_A_LANGUAGE = 0.6
_SKIPPED_FROM, _LETTERS_A_SECOND, _SECOND_TRY = 0.8, 3, 20
_MOST_WORDS_A_SECOND = 9
_MADE_OUT, _VERY_DOUBTFUL, _SURER, _DOUBTFUL = 0.3, 0.6, 0.7, 0.85
_WORTH_ANOTHER_LANGUAGE, _ESTABLISHED, _SPEECH = 1.3, 100, 0.3


def recognise(media: Media, stretches: Sequence[Stretch], model_name: str) -> list[Said]:
    """A phrase has no words if it is speech that can't be made out. One that is not speech is left out."""
    if not stretches:
        return []
    threads = min(cores(), _MOST_WORKERS)
    with ThreadPoolExecutor(threads) as workers:
        cut = with_languages(media, phrases(media, stretches), Whisper(SMALLEST, threads), workers)
    packed = packs(cut)
    threads = min(threads, len(packed))
    model = Whisper(model_name, threads)
    said = {one[0].start: one for one in _decoded(media, packed, model, threads, "Recognising speech", _language)}
    spoken = Counter(phrase.language for phrase, words in said.values() for w in words if w.confidence >= _DOUBTFUL)
    weak = [phrase for phrase, words in said.values() if _is_doubtful(words, phrase, spoken)]
    speech = {phrase.start for phrase in weak if _sounds_like_speech(media, phrase)}
    weak, noise = ([phrase for phrase in weak if (phrase.start in speech) == kept] for kept in (True, False))
    # Whisper sometimes passes over a sentence. It also takes an accent for a language, and then it translates.
    skipped = [phrase for phrase in weak if _is_too_few(said[phrase.start][1], phrase)]
    misheard = [phrase for phrase in weak if phrase.seconds >= _WORTH_ANOTHER_LANGUAGE]
    for some, choose in ((skipped, _language), (misheard, partial(_another_language, spoken))):
        for phrase, words in _decoded(media, packs(some, _SECOND_TRY), model, threads, "Listening again", choose):
            if _is_better(words, said[phrase.start][1], phrase):
                said[phrase.start] = phrase, words
    for phrase in (phrase for phrase in noise if _confidence(said[phrase.start][1]) < _SURER):
        del said[phrase.start]
    return [said[start] for start in sorted(said)]


def _decoded(
    media: Media, packed: list[Pack], model: Whisper, threads: int, description: str, choose: Chooser
) -> Iterator[Said]:
    def decoded(batch: list[Pack]) -> list[Said]:
        states = [model.encode(pack.sound(media)) for pack in batch]
        languages = [
            choose(pack.phrases[0].language, model.languages(own)) for pack, own in zip(batch, states, strict=True)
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
        yield from chain.from_iterable(progress(batches, description, count))


def _language(supposed: str, chances: dict[str, float]) -> str:
    """The small model only sorted the phrases. This one has heard them together."""
    likeliest = max(chances, key=chances.__getitem__)
    return supposed if chances[likeliest] < _SURE_OF_A_LANGUAGE and supposed in chances else likeliest


def _another_language(spoken: Counter[str], tried: str, chances: dict[str, float]) -> str:
    """Of the others, the likeliest by its sound and by what else is spoken here."""

    def odds(tag: str) -> float:
        return (chances[tag] + 0.01) * (min(spoken[tag], _ESTABLISHED) + 1 + 10 * (tag in USUAL_LANGUAGES))

    return max(sorted(chances.keys() - {tried}), key=odds, default=tried)


def _is_doubtful(words: list[Word], phrase: Phrase, spoken: Counter[str]) -> bool:
    """A translation reads well, so outside the main language less doubt is enough."""
    is_main = all(spoken[phrase.language] >= count for count in spoken.values())
    return _is_too_few(words, phrase) or _confidence(words) < (_VERY_DOUBTFUL if is_main else _DOUBTFUL)


def _is_better(words: list[Word], earlier: list[Word], phrase: Phrase) -> bool:
    if _is_too_few(earlier, phrase) and len(words) > len(earlier):
        return _confidence(words) >= _VERY_DOUBTFUL
    return not _is_too_few(words, phrase) and _confidence(words) > max(_confidence(earlier) + 0.05, _VERY_DOUBTFUL)


def _sounds_like_speech(media: Media, phrase: Phrase) -> bool:
    """A second opinion, from Silero's detector. Some music passes for a voice with the first."""
    quiet_onnxruntime()
    found = get_speech_timestamps(Pack([phrase]).sound(media), VadOptions(speech_pad_ms=0, min_silence_duration_ms=100))
    return bool(sum(span["end"] - span["start"] for span in found) / RATE >= _SPEECH * phrase.seconds)


def _confidence(words: list[Word]) -> float:
    return fmean([word.confidence for word in words] or [0])


def _is_too_few(words: list[Word], phrase: Phrase) -> bool:
    seconds = phrase.spoken[1] - phrase.spoken[0]
    return seconds >= _SKIPPED_FROM and sum(len(word.text.encode()) for word in words) < _LETTERS_A_SECOND * seconds


def _is_credible(words: list[Word], phrase: Phrase) -> bool:
    is_sayable = 0 < len(words) <= _MOST_WORDS_A_SECOND * (phrase.seconds + 0.5)
    return is_sayable and _confidence(words) >= _MADE_OUT
