"""Tunes the text encoder with class-balanced focal loss, and then calibrates it."""

import json
import random
import zlib
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import log_softmax
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel

from lessonlens.affect.states import STATES, Array
from lessonlens.affect.text import ADAPTER, BASE, SETTINGS, Network, as_given, tokenizer_from
from lessonlens.affect.training.corpus import Example
from lessonlens.runtime.hub import model_folder, quiet_transformers
from lessonlens.runtime.progress import progress
from lessonlens.runtime.training import add_adapter, batches_by_length, compute_dtype, device, fit, save_adapter


class _Stage(NamedTuple):
    epochs: int
    batch: int
    learning_rate: float
    neutral_kept: float
    """Of Reddit's neutral rows, which are most of the data."""
    learner_repeats: int
    only_single: bool


# The rare states are learned first. Then the line round "neutral" is drawn, on the data as it comes.
_STAGES = (_Stage(3, 32, 5e-4, 0.45, 2, only_single=False), _Stage(1, 48, 2.5e-4, 1, 1, only_single=True))
_RANK = 16
_FOCUS, _OVERLAP = 2.0, 0.999
"""The focal loss's gamma, and the beta by which Cui and others count a class's effective examples."""
_TOWARDS_RARE_STATES = 0.25
"""Calibration weighs each example by its state's rarity to this power, which trades a little of it for recall."""
_Encoded = tuple[list[int], int]


class _Classifier(torch.nn.Module):
    def __init__(self, base: Path) -> None:
        super().__init__()
        self.encoder = AutoModel.from_pretrained(base, add_pooling_layer=False)
        add_adapter(self.encoder, _RANK, ["query", "key", "value", "dense"])
        self.heads = torch.nn.Linear(self.encoder.config.hidden_size, len(STATES))

    def forward(self, batch: Sequence[list[int]]) -> torch.Tensor:
        padding = self.encoder.config.pad_token_id
        tokens = pad_sequence([torch.tensor(ids) for ids in batch], True, padding).to(self.encoder.device)
        is_real = (tokens != padding).unsqueeze(2)
        votes: torch.Tensor = self.heads(self.encoder(tokens, attention_mask=is_real[..., 0]).last_hidden_state).float()
        return torch.div((votes * is_real).sum(1), is_real.sum(1))


def focal_loss(logits: torch.Tensor, labels: torch.Tensor, counts: torch.Tensor) -> torch.Tensor:
    weights = (1 - _OVERLAP) / (1 - _OVERLAP ** counts.clamp(min=1))
    weights = weights * counts.sum() / (weights * counts).sum()
    own = logits.log_softmax(1).gather(1, labels[:, None])[:, 0]
    return torch.mean(-weights[labels] * (1 - own.exp()) ** _FOCUS * own)


def train_text(examples: Sequence[Example], out: Path, checkpoints: Path) -> None:
    quiet_transformers()
    torch.manual_seed(0)
    base, chance = model_folder(BASE), random.Random(0)
    tokenizer, taught = tokenizer_from(base), [one for one in examples if not one.is_held_out]
    encoded = {one: (tokenizer.encode(as_given(one.text or "")).ids, STATES.index(one.state)) for one in taught}
    network, run = _Classifier(base).to(device(), compute_dtype()), 0
    for stage in _STAGES:
        batches: list[list[_Encoded]] = []
        for _ in range(stage.epochs):
            epoch = [encoded[one] for one in taught for _ in range(_shown(one, stage, chance))]
            chance.shuffle(epoch)
            batches += batches_by_length(epoch, lambda one: len(one[0]), stage.batch)
        counts = torch.tensor([label for _, label in epoch]).bincount(minlength=len(STATES)).float().to(device())
        run = zlib.crc32(repr([batches, _RANK, stage.learning_rate]).encode(), run)
        fit(
            network, batches, partial(_loss, network, counts), stage.learning_rate, checkpoints / f"affect-{run:08x}.pt"
        )
    save_adapter(network, out / ADAPTER)
    _calibrate([one for one in examples if one.is_held_out and one.has_one_label], out)


def _loss(network: _Classifier, counts: torch.Tensor, batch: list[_Encoded]) -> torch.Tensor:
    labels = torch.tensor([label for _, label in batch], device=device())
    return focal_loss(network([ids for ids, _ in batch]), labels, counts)


def _shown(example: Example, stage: _Stage, chance: random.Random) -> int:
    if example.is_a_learner:
        return stage.learner_repeats
    if stage.only_single and not example.has_one_label:
        return 0
    return int(example.state != "neutral" or chance.random() < stage.neutral_kept)


def _calibrate(held_out: Sequence[Example], out: Path) -> None:
    """A temperature, and a bias for each state, since the loss has tilted them. It is the compiled model's own."""
    network, sizes = Network(out), Counter(one.state for one in held_out)
    logits = np.array([network.logits(one.text or "") for one in progress(held_out, "Calibrating")])
    labels = [STATES.index(one.state) for one in held_out]
    weights = np.array([sizes[one.state] ** -_TOWARDS_RARE_STATES for one in held_out])

    def loss(fitted: Array) -> float:
        own = log_softmax(logits / np.exp(fitted[0]) + fitted[1:], axis=1)[range(len(labels)), labels]
        return float(np.average(-own, weights=weights) + (fitted**2).sum() / len(labels))

    warmth, *biases = minimize(loss, np.zeros(len(STATES) + 1), method="Powell").x.round(3).tolist()
    settings = {"temperature": round(float(np.exp(warmth)), 3), "biases": biases}
    (out / SETTINGS).write_text(json.dumps(settings, indent=1) + "\n", encoding="utf-8")
