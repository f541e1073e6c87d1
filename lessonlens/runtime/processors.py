"""What this machine has to compute with."""

import gc
import os

import psutil


def worker_settings(threads: int) -> dict[str, str]:
    """The environment of a process that shares the machine with others like it."""
    return {
        **dict.fromkeys(("POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(threads)),
        # The allocators would give memory back at once, only to ask for it again with the next lessons.
        **dict.fromkeys(("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"), str(2**25)),
        "_RJEM_MALLOC_CONF": "dirty_decay_ms:5000",
    }


def collect_garbage_seldom() -> None:
    """For a process of our own. An archive's headers and rows would set off a full collection again and again."""
    gc.set_threshold(100_000)


def cores() -> int:
    """OMP_NUM_THREADS is how a worker is told its share."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    physical = (share.isdigit() and int(share)) or psutil.cpu_count(logical=False) or 1
    return min(physical, len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else physical


def torch_device() -> str:
    import torch

    accelerator = torch.accelerator.current_accelerator(check_available=True)
    return accelerator.type if accelerator else "cpu"
