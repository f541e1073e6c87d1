"""One training loop for every adapter, resuming from its last checkpoint."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from peft import LoraConfig, inject_adapter_in_model
from safetensors.torch import save_file

from lessonlens.runtime.progress import console

Example = TypeVar("Example")
_CHECKPOINT_EVERY = 200
_BATCHES_SORTED_TOGETHER = 300


def compute_dtype() -> torch.dtype:
    """bfloat16 is several times faster where the processor has it, and far slower where it doesn't."""
    return torch.bfloat16 if torch.cuda.is_available() or torch.cpu._is_avx512_bf16_supported() else torch.float32


def device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def add_adapter(model: Any, rank: int, layers: Sequence[str]) -> None:
    inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=rank, target_modules=list(layers)), model)


def save_adapter(model: torch.nn.Module, path: Path) -> None:
    tuned = {
        name.removesuffix(".default.weight"): weight.detach().cpu().half()
        for name, weight in model.named_parameters()
        if weight.requires_grad
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    save_file(tuned, path)


def batches_by_length(
    examples: Sequence[Example], length: Callable[[Example], float], size: int
) -> list[list[Example]]:
    """Batches of similar length, so that little time goes on padding, in a seeded random order."""
    random = np.random.default_rng(0)
    pool = size * _BATCHES_SORTED_TOGETHER
    batches = []
    for start in range(0, len(examples), pool):
        ordered = sorted(examples[start : start + pool], key=length)
        batches += [ordered[i : i + size] for i in random.permutation(range(0, len(ordered), size))]
    return batches


def fit(
    model: torch.nn.Module,
    batches: Sequence[list[Example]],
    loss_of: Callable[[list[Example]], torch.Tensor],
    learning_rate: float,
    checkpoint: Path,
) -> None:
    trained = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    # Small updates vanish in bfloat16, so the optimizer works on float32 copies.
    masters = {name: weight.detach().float().clone() for name, weight in trained.items()}
    optimizer = torch.optim.AdamW(masters.values(), learning_rate, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        done = saved["done"]
        optimizer.load_state_dict(saved["optimizer"])
        for name, master in masters.items():
            trained[name].data.copy_(master.copy_(saved["weights"][name]))
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    model.train()
    began, losses = time.monotonic(), []
    for step in range(done + 1, len(batches) + 1):
        warm_up, decay = step / min(60, len(batches) / 10), (len(batches) + 1 - step) / (0.6 * len(batches))
        optimizer.param_groups[0]["lr"] = learning_rate * min(warm_up, 1, decay)
        loss = loss_of(batches[step - 1])
        loss.backward()
        losses.append(loss.detach())
        for name, weight in trained.items():
            masters[name].grad = None if weight.grad is None else weight.grad.float()
            weight.grad = None
        torch.nn.utils.clip_grad_norm_(masters.values(), 1.0)
        optimizer.step()
        torch._foreach_copy_([weight.data for weight in trained.values()], list(masters.values()))
        if step % _CHECKPOINT_EVERY == 0 or step == len(batches):
            partial = checkpoint.with_suffix(".partial")
            torch.save({"done": step, "weights": masters, "optimizer": optimizer.state_dict()}, partial)
            partial.replace(checkpoint)
            minutes = (time.monotonic() - began) / 60
            console.print(f"step {step}/{len(batches)}  loss {torch.stack(losses).mean():.4f}  {minutes:.1f} min")
            losses = []
    model.eval()
