"""Trains the detector, calibrates it on teachers that it has not seen, and writes its weights."""

import json
import random
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.metrics import f1_score, log_loss

from lessonlens.perception.acts import HEADS, NONE
from lessonlens.perception.detector import ActModel, softmax
from lessonlens.perception.grounding import KEPT_FROM
from lessonlens.perception.training.examples import (
    Labelled,
    coded_sentences,
    in_real_context,
    teacher_of,
    written_sentences,
)
from lessonlens.runtime.progress import progress
from lessonlens.runtime.training import add_adapter, batches_by_length, compute_dtype, device, fit, save_adapter
from lessonlens.schema.errors import InputError

_RANK = 32
_WRITTEN_SHARE = 0.07
_HELD_OUT_SENTENCES = 8000


def train_detector(lessons: Path, out: Path, checkpoints: Path, sentences: int) -> dict[str, Any]:
    chance = random.Random(0)
    torch.manual_seed(0)
    coded: list[Labelled] = []
    held_out: list[Labelled] = []
    for path in progress(sorted(lessons.rglob("*.xlsx")), "Reading lessons"):
        (coded if zlib.crc32(teacher_of(path).encode()) % 6 else held_out).extend(coded_sentences(path))
    if not coded or not held_out:
        raise InputError(f"{lessons}: too few coded lessons; it should hold TalkMoves' .xlsx files")
    written = written_sentences()
    chance.shuffle(written)
    held_out = chance.sample(held_out, min(len(held_out), _HELD_OUT_SENTENCES))
    held_out_written = [in_real_context(example, coded, chance) for example in written[::7]]
    del written[::7]
    examples = chance.sample(coded, min(len(coded), sentences))
    examples += [in_real_context(e, coded, chance) for e in chance.choices(written, k=int(sentences * _WRITTEN_SHARE))]
    chance.shuffle(examples)

    model = ActModel()
    add_adapter(model.encoder, _RANK, ["query", "key", "value", "dense"])
    model.to(device(), compute_dtype())
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0  # one pass over the data can't overfit, and dropout is slow on a processor
    batches = batches_by_length(examples, lambda example: len("".join(example.utterance.pair)), 32)
    fit(
        model,
        batches,
        lambda batch: _loss(model, batch),
        1.2e-3,
        checkpoints / f"detector-{zlib.crc32(repr(examples).encode()):08x}.pt",
    )

    save_adapter(model, out / "detector.safetensors")
    settings = _calibrate(model, held_out, held_out_written)
    (out / "detector.json").write_text(json.dumps(settings, indent=1) + "\n", encoding="utf-8")
    return settings


def _loss(model: ActModel, batch: list[Labelled]) -> torch.Tensor:
    losses = []
    for head, logits in model([example.utterance for example in batch]).items():
        allowed = [[label in example.labels.get(head, HEADS[head]) for label in HEADS[head]] for example in batch]
        ruled_out = ~torch.tensor(allowed, device=logits.device)
        losses.append(-logits.log_softmax(-1).masked_fill(ruled_out, -torch.inf).logsumexp(-1).mean())
    return torch.stack(losses).sum()


def _calibrate(model: ActModel, coded: list[Labelled], written: list[Labelled]) -> dict[str, Any]:
    settings: dict[str, Any] = {"temperatures": {}, "misses": {}, "held_out_macro_f1": {}}
    examples = coded + written
    all_logits = model.logits([example.utterance for example in examples])
    for head, labels in HEADS.items():
        rows = [row for row, example in enumerate(examples) if len(example.labels.get(head, ())) == 1]
        # Evident labels are the easy cases, so they would make the written heads look surer than they are.
        rows = [row for row in rows if head.endswith("_move") or row >= len(coded)]
        gold = np.array([labels.index(examples[row].labels[head][0]) for row in rows])
        logits = all_logits[head][rows]
        losses = {t / 20: log_loss(gold, softmax(logits / (t / 20)), labels=range(len(labels))) for t in range(14, 61)}
        settings["temperatures"][head] = temperature = min(losses, key=losses.__getitem__)
        chances = softmax(logits / temperature)
        marked = np.where(chances.max(1) >= 0.5, chances.argmax(1), 0)
        settings["held_out_macro_f1"][head] = round(float(f1_score(gold, marked, average="macro")), 3)
        heard = [row for row, example in enumerate(coded) if head in example.utterance.heads]
        in_real_talk = softmax(all_logits[head][heard] / temperature)
        for index, label in enumerate(labels):
            if label != NONE:
                # An act that is found leaves a fact; so many again, in proportion, leave none.
                lost = ((chances[gold == index, index] < KEPT_FROM).sum() + 0.5) / ((gold == index).sum() + 1)
                settings["misses"][label] = round(float((in_real_talk[:, index] >= 0.5).mean() * lost / (1 - lost)), 4)
    return settings
