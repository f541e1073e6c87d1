"""Trains the built-in model's adapter, and compares base models."""

import json
import time
import zlib
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import torch

from lessonlens.agent.pieces import Codec, pieces_of
from lessonlens.agent.training.cues import learn_cues
from lessonlens.agent.training.dataset import Example, examples
from lessonlens.agent.training.network import Encoded, ProgramNetwork
from lessonlens.agent.training.templates import question_words, templates
from lessonlens.runtime.training import add_adapter, batches_by_length, compute_dtype, device, fit, save_adapter

_RANK = 24
_BATCH = 16
_LEARNING_RATES = {True: 2e-3, False: 8e-4}  # with and without an encoder: T5's weights are on a larger scale
_LAYERS = (
    "q",
    "k",
    "v",
    "o",
    "wi_0",
    "wi_1",
    "wo",
    "q_proj",
    "k_proj",
    "v_proj",
    "o_proj",
    "gate_proj",
    "up_proj",
    "down_proj",
)


def train_synthesizer(base: str, out: Path, checkpoints: Path, count: int) -> None:
    drawn = list(islice(examples(templates(), seed=0), count))
    network = _trained(base, drawn, pieces_of(example.program for example in drawn), checkpoints)
    network.settle_pieces()
    save_adapter(network, out / "adapter.safetensors")
    description = {"base": base, "pieces": network.codec.pieces, "words": sorted(question_words())}
    (out / "model.json").write_text(json.dumps(description | {"cues": learn_cues(drawn)}) + "\n", encoding="utf-8")


def try_base(base: str, checkpoints: Path, count: int) -> dict[str, float]:
    """Trains briefly with a tenth of the wordings left out, and scores whole programs on those."""
    unseen = [template for template in templates() if zlib.crc32(template.question.encode()) % 10 == 0]
    drawn = list(islice(examples([t for t in templates() if t not in unseen], seed=0), count))
    tests = list(islice(examples(unseen, seed=1), 400))
    began = time.monotonic()
    network = _trained(base, drawn, pieces_of(example.program for example in drawn + tests), checkpoints)
    minutes = (time.monotonic() - began) / 60
    right = []
    with torch.inference_mode():
        for batch in _batches(network.codec, tests):
            logits, targets = network(batch)
            right += ((logits.argmax(-1) == targets) | (targets < 0)).all(1).tolist()
        began = time.monotonic()
        for example in tests[:5]:
            question = torch.tensor([network.codec.question(example.question)], device=device())
            network.base.generate(question, min_new_tokens=10, max_new_tokens=10, do_sample=False)
    return {"minutes": minutes, "exact": sum(right) / len(right), "seconds": (time.monotonic() - began) / 5}


def _batches(codec: Codec, drawn: Sequence[Example]) -> list[list[Encoded]]:
    encoded = [(codec.question(e.question), codec.program(e.program), codec.copyable(e.question)) for e in drawn]
    writable = [e for e in encoded if all(token >= codec.first_piece or token in e[2] for token in e[1])]
    return batches_by_length(writable, lambda e: len(e[1]) // 3 * 1000 + len(e[0]), _BATCH)


def _trained(base: str, drawn: Sequence[Example], pieces: list[str], checkpoints: Path) -> ProgramNetwork:
    torch.manual_seed(0)
    network = ProgramNetwork(base, pieces)
    add_adapter(network.base, _RANK, _LAYERS)
    network.to(device(), compute_dtype())

    def loss_of(batch: list[Encoded]) -> torch.Tensor:
        logits, targets = network(batch)
        return torch.nn.functional.cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="sum") / len(batch)

    # A checkpoint belongs to one base and one training set.
    checkpoint = checkpoints / f"synthesizer-{zlib.crc32(repr((base, drawn)).encode()):08x}.pt"
    fit(network, _batches(network.codec, drawn), loss_of, _LEARNING_RATES[network.has_encoder], checkpoint)
    return network
