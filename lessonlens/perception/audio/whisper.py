"""A Whisper model, quantized once into the user's cache and run by CTranslate2."""

import json
import os
import sys
import zlib
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from pathlib import Path
from statistics import fmean
from typing import Any

import ctranslate2
import numpy as np
import tokenizers
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.tokenizer import Tokenizer

from lessonlens.perception.recordings.media import RATE, Samples
from lessonlens.perception.transcript import Word
from lessonlens.runtime.compiling import compiled_folder
from lessonlens.runtime.hub import model_folder
from lessonlens.runtime.processors import cores
from lessonlens.runtime.progress import console
from lessonlens.schema.errors import InputError

SMALLEST, ON_A_CPU, ON_A_GPU = "openai/whisper-tiny", "openai/whisper-small", "openai/whisper-large-v3-turbo"
WINDOW = 30
_HOP, _STATES_A_SECOND = 160, 50
# Whisper's own signs of a loop, and of words made up over silence.
_LOOPS, _SILENT, _GUESSED = 2.4, 0.6, -1.0
_UNSPACED = {"zh", "ja", "th", "lo", "my", "yue"}


def converted(name: str) -> Path:
    config = json.loads((model_folder(name) / "config.json").read_text(encoding="utf-8"))
    if config.get("model_type") != "whisper":
        raise InputError(f"the speech model {name!r} is not a Whisper model")
    key = zlib.crc32(str(model_folder(name).resolve()).encode())
    return compiled_folder(f"whisper-{key:08x}", __name__, None, name)


@cache
def device() -> str:
    if not ctranslate2.get_cuda_device_count():
        return "cpu"
    try:
        # A card can be there without the libraries that drive it, and that shows only in use.
        Whisper(SMALLEST, on="cuda").encode(np.zeros(RATE, np.float32))
    except RuntimeError as error:
        console.print(f"The GPU can't be used for speech ({error}), so the processor is.")
        return "cpu"
    return "cuda"


def default_model() -> str:
    return os.environ.get("LESSONLENS_SPEECH_MODEL") or (ON_A_CPU if device() == "cpu" else ON_A_GPU)


class Whisper:
    """Up to `workers` threads may call it at once."""

    def __init__(self, name: str, workers: int = 1, on: str | None = None) -> None:
        folder, on = converted(name), on or device()
        self._model = ctranslate2.models.Whisper(
            str(folder), on, compute_type="auto", inter_threads=workers, intra_threads=max(cores() // workers, 1)
        )
        self._tokens = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._spectrogram = FeatureExtractor(self._model.n_mels)

    def encode(self, sound: Samples, seconds: float = WINDOW) -> Any:
        """Words need the whole window. A language can be told from less, much faster."""
        padded = np.pad(sound, (0, max(round(seconds * RATE) - len(sound), 0)))
        features = self._spectrogram(padded)[None, :, : round(seconds * RATE) // _HOP]
        return np.array(self._model.encode(_stored(features), to_cpu=True))[0]

    def languages(self, states: Any) -> dict[str, float]:
        if not self._model.is_multilingual:
            return {"en": 1.0}
        return {token[2:-2]: chance for token, chance in self._model.detect_language(_stored(states[None]))[0]}

    def words(self, states: Sequence[Any], languages: Sequence[str], seconds: Sequence[float]) -> list[list[Word]]:
        """For each window, its words with their spaces; none where the model loops or guesses."""
        readers = [Tokenizer(self._tokens, self._model.is_multilingual, "transcribe", tag) for tag in languages]
        first = readers[0]
        results = self._model.generate(
            _stored(np.stack(states)),
            [[*reader.sot_sequence, reader.no_timestamps] for reader in readers],
            beam_size=1,
            return_scores=True,
            return_no_speech_prob=True,
            suppress_tokens=[*first.non_speech_tokens, *range(first.sot, first.timestamp_begin + 1501)],
        )
        return [
            self._timed(reader, result.sequences_ids[0], own, length) if _is_speech(reader, result) else []
            for reader, result, own, length in zip(readers, results, states, seconds, strict=True)
        ]

    def _timed(self, reader: Tokenizer, tokens: list[int], states: Any, seconds: float) -> list[Word]:
        frames = max(round(seconds * RATE / _HOP), 20)
        (aligned,) = self._model.align(_stored(states[None]), reader.sot_sequence, [tokens], [frames])
        token_indices, state_indices = np.array(aligned.alignments).T
        starts = state_indices[np.searchsorted(token_indices, range(len(tokens) + 1)).clip(max=len(state_indices) - 1)]
        texts, groups = reader.split_tokens_on_unicode(tokens)
        bounds = [0, *accumulate(map(len, groups))]
        unspaced = reader.language_code in _UNSPACED
        cuts = [i for i, text in enumerate(texts) if not i or text.startswith(" ") or (unspaced and text.isalnum())]
        words = []
        for cut, next_cut in zip(cuts, [*cuts[1:], len(texts)], strict=True):
            # Doubt about a comma is no doubt about the word, and a full stop's time is the pause after it.
            lettered = [i for i in range(cut, next_cut) if any(map(str.isalnum, texts[i]))] or [cut]
            first, last = bounds[lettered[0]], bounds[lettered[-1] + 1]
            start, end = (float(starts[index]) / _STATES_A_SECOND for index in (first, last))
            words.append(Word("".join(texts[cut:next_cut]), start, end, fmean(aligned.text_token_probs[first:last])))
        return words


def _is_speech(reader: Tokenizer, result: Any) -> bool:
    text = reader.decode(result.sequences_ids[0])
    loops = len(text.encode()) / len(zlib.compress(text.encode())) > _LOOPS
    guesses = result.no_speech_prob > _SILENT and result.scores[0] < _GUESSED
    return any(map(str.isalnum, text)) and not loops and not guesses


def _stored(array: Any) -> Any:
    return ctranslate2.StorageView.from_array(np.ascontiguousarray(array))


if __name__ == "__main__":
    source = str(model_folder(sys.argv[2]))
    converter = ctranslate2.converters.TransformersConverter(
        source, copy_files=["tokenizer.json"], load_as_float16=True
    )
    converter.convert(sys.argv[1], quantization="int8", force=True)
