"""Speaker embeddings, by Resemble AI's voice encoder. They live in memory for one import, and are never written."""

from collections.abc import Sequence
from functools import cache
from math import ceil

import numpy as np
import torch
from faster_whisper.feature_extractor import FeatureExtractor
from numpy.typing import NDArray

from lessonlens.perception.recordings.media import RATE, Samples, at_level
from lessonlens.runtime.processors import torch_device
from lessonlens.runtime.wheels import file_from_wheel

_WEIGHTS = (
    "resemblyzer==0.1.4",
    "resemblyzer/pretrained.pt",
    "39373b86598fa3da9fcddee6142382efe09777e8d37dc9c0561f41f0070f134e",
)
# As the encoder was trained: 1.6 seconds of a 40-band power spectrogram, at -30 dB.
_BANDS, _FFT, _HOP, _FRAMES, _LEVEL = 40, 400, 160, 160, -30
SIZE = 256


class _Encoder(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm, self.linear = torch.nn.LSTM(_BANDS, SIZE, 3, batch_first=True), torch.nn.Linear(SIZE, SIZE)

    def forward(self, spectrograms: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.normalize(self.linear(self.lstm(spectrograms)[1][0][-1]).relu())


@cache
def _encoder() -> _Encoder:
    state = torch.load(file_from_wheel(*_WEIGHTS), map_location="cpu", weights_only=True)["model_state"]
    encoder = _Encoder()
    encoder.load_state_dict({name: state[name] for name in encoder.state_dict()})
    return encoder.to(torch_device()).eval()


@torch.inference_mode()
def voiceprints(utterances: Sequence[Samples]) -> NDArray[np.float32]:
    """Each is the plain mean over the utterance's parts, so that a dot product doesn't grow with their length."""
    bands = torch.tensor(FeatureExtractor.get_mel_filters(RATE, _FFT, _BANDS), dtype=torch.float32)
    parts = []
    for utterance in utterances:
        sound = torch.from_numpy(at_level(np.resize(utterance, max(len(utterance), _FRAMES * _HOP)), _LEVEL))
        power = torch.stft(sound, _FFT, _HOP, window=torch.hann_window(_FFT), return_complex=True).abs() ** 2
        spectrogram = (bands @ power).T
        starts = np.linspace(0, len(spectrogram) - _FRAMES, ceil(len(sound) / _HOP / _FRAMES)).astype(int)
        parts.append(torch.stack([spectrogram[start : start + _FRAMES] for start in starts]))
    embedded = _encoder()(torch.cat(parts).to(torch_device())).cpu()
    return torch.stack([own.mean(0) for own in embedded.split([len(own) for own in parts])]).numpy()
