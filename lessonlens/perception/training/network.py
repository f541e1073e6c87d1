"""The detector as a torch network, and how it learns from coded lessons."""

import random
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel

from lessonlens.perception.acts import HEADS, OUTPUTS, Utterance, columns
from lessonlens.perception.windows import FEATURES, WINDOW_TOKENS, Encoded, Window, encode, windows
from lessonlens.runtime.training import add_adapter, batches_by_length, compute_dtype, device, fit

UNKNOWN = -100
_WITHOUT_ROLES = 0.06
_WITHOUT_PUNCTUATION = 0.05
_SMALLEST_WINDOW = 256
_ROLE = list(HEADS).index("role")


@dataclass(frozen=True)
class Recipe:
    epochs: int = 8
    rank: int = 48
    learning_rate: float = 5e-4
    batch: int = 32
    masked: float = 0.12
    """The share of tokens that are hidden, so that no single word decides."""


@dataclass(frozen=True)
class Coded:
    utterances: list[Utterance]
    labels: NDArray[np.int64]
    """A row for each sentence and a column for each head: the label's index, or UNKNOWN."""
    repeats: int = 1
    """How often an epoch shows it."""


@dataclass(frozen=True)
class Example:
    lesson: Encoded
    labels: NDArray[np.int64]
    window: Window


class ActNetwork(torch.nn.Module):
    def __init__(self, base: Path, rank: int) -> None:
        super().__init__()
        self.encoder = AutoModel.from_pretrained(base, add_pooling_layer=False)
        add_adapter(self.encoder, rank, ["query", "key", "value", "dense"])
        width = self.encoder.config.hidden_size
        self.features = torch.nn.Linear(len(FEATURES), width, bias=False)
        torch.nn.init.normal_(self.features.weight, std=0.02)
        self.heads = torch.nn.Linear(width, OUTPUTS)

    def forward(self, batch: Sequence[Example], masked: float = 0, mask_token: int = 0) -> torch.Tensor:
        """The outputs for each judged sentence: the mean of its tokens'."""
        spans = [(example.lesson, example.window.tokens) for example in batch]
        tokens, features = (
            pad_sequence([torch.from_numpy(part) for part in parts], True, padding).to(self.encoder.device)
            for parts, padding in (
                ([lesson.tokens[span] for lesson, span in spans], -1),
                ([lesson.features[span] for lesson, span in spans], 0),
            )
        )
        hidden = (torch.rand(tokens.shape, device=tokens.device) < masked) & (tokens > 0)
        words = self.encoder.get_input_embeddings()(tokens.masked_fill(hidden, mask_token).clamp(min=0))
        inputs = words + self.features(features.to(words.dtype))
        outputs = self.heads(self.encoder(inputs_embeds=inputs, attention_mask=tokens >= 0).last_hidden_state)
        sums = torch.nn.functional.pad(outputs.float().cumsum(1), (0, 0, 1, 0)).flatten(0, 1)
        edges = [
            example.lesson.bounds[example.window.sentences.start : example.window.sentences.stop + 1]
            + (row * (tokens.shape[1] + 1) - example.window.tokens.start)
            for row, example in enumerate(batch)
        ]
        starts, ends = (
            torch.from_numpy(np.concatenate([edge[side] for edge in edges])).to(tokens.device)
            for side in (slice(None, -1), slice(1, None))
        )
        return (sums[ends] - sums[starts]) / (ends - starts).unsqueeze(1)


def train_network(base: Path, lessons: Sequence[Coded], recipe: Recipe, checkpoints: Path) -> ActNetwork:
    torch.manual_seed(0)
    tokenizer = Tokenizer.from_file(str(base / "tokenizer.json"))
    network = ActNetwork(base, recipe.rank).to(device(), compute_dtype())
    examples = _examples(lessons, tokenizer, recipe.epochs)
    batches = batches_by_length(examples, lambda e: e.window.tokens.stop - e.window.tokens.start, recipe.batch)
    mask_token = tokenizer.token_to_id("<mask>")

    def loss(batch: list[Example]) -> torch.Tensor:
        outputs = network(batch, recipe.masked, mask_token)
        labels = torch.from_numpy(np.concatenate([e.labels[e.window.sentences] for e in batch])).to(outputs.device)
        losses = [
            torch.nn.functional.cross_entropy(outputs[:, columns(head)], labels[:, index], reduction="sum")
            for index, head in enumerate(HEADS)
        ]
        return torch.stack(losses).sum() / len(labels)

    run = zlib.crc32(repr([recipe, *(lesson.labels.tobytes() for lesson in lessons)]).encode())
    fit(network, batches, loss, recipe.learning_rate, checkpoints / f"detector-{run:08x}.pt")
    return network


def _examples(lessons: Sequence[Coded], tokenizer: Tokenizer, epochs: int) -> list[Example]:
    chance = random.Random(0)
    plain = [encode(lesson.utterances, tokenizer) for lesson in lessons]
    examples: list[Example] = []
    for _ in range(epochs):
        epoch = []
        for lesson, encoded in zip(lessons, plain, strict=True):
            for _ in range(lesson.repeats):
                seen, labels = _degraded(lesson, encoded, tokenizer, chance.random())
                cut = windows(seen.bounds, chance.randint(_SMALLEST_WINDOW, WINDOW_TOKENS))
                epoch += [Example(seen, labels, w) for w in cut if (labels[w.sentences] != UNKNOWN).any()]
        chance.shuffle(epoch)
        examples += epoch
    return examples


def _degraded(lesson: Coded, plain: Encoded, tokenizer: Tokenizer, draw: float) -> tuple[Encoded, NDArray[np.int64]]:
    """Now and then a lesson as poorer sources give it: with no known teacher, or as automatic captions."""
    if draw < _WITHOUT_ROLES:
        return encode([replace(u, role="unknown") for u in lesson.utterances], tokenizer), lesson.labels
    labels = lesson.labels.copy()
    labels[:, _ROLE] = UNKNOWN
    if draw < _WITHOUT_ROLES + _WITHOUT_PUNCTUATION:
        bare = [replace(u, text=re.sub(r"[.,?!](?!\d)|[¿¡]", "", u.text.lower())) for u in lesson.utterances]
        return encode(bare, tokenizer), labels
    return plain, labels
