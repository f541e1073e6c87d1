"""Trains each affect encoder that has data, and their fusion."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from lessonlens.affect.fusion import FILE
from lessonlens.affect.signals import SIGNALS
from lessonlens.affect.states import SHIPPED
from lessonlens.affect.text import ADAPTER, SETTINGS, TextEncoder
from lessonlens.affect.training.corpus import Example, messages
from lessonlens.affect.training.signals import Predictions, train_fusion, train_head
from lessonlens.affect.training.text import train_text


def train_affect(examples: Sequence[Example], out: Path, checkpoints: Path) -> dict[str, Predictions]:
    """What has no data keeps its shipped weights. Returns each encoder's chances for examples that it did not see."""
    out.mkdir(parents=True, exist_ok=True)
    for name in (ADAPTER, SETTINGS, FILE, *(f"{signal}.safetensors" for signal in SIGNALS)):
        if not (out / name).exists() and (SHIPPED / name).exists():
            shutil.copyfile(SHIPPED / name, out / name)
    unseen: dict[str, Predictions] = {}
    for signal in SIGNALS:
        if own := [one for one in examples if getattr(one, signal)]:
            head, unseen[signal] = train_head(signal, own)
            head.save(out / f"{signal}.safetensors")
    written = [one for one in examples if one.text]
    if written:
        train_text([*written, *messages()], out, checkpoints)
    encoder = TextEncoder(out)
    held_out = (one for one in (*written, *messages()) if one.is_held_out and one.is_a_learner)
    unseen["text"] = {one: encoder.hear(one.text or "") for one in held_out}
    if all(signal in unseen for signal in SIGNALS):
        train_fusion([unseen[name] for name in ("text", *SIGNALS)], out)
    return unseen
