"""What this machine has to compute with."""

import os

import psutil


def cores() -> int:
    """OMP_NUM_THREADS is how a worker is told its share."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    physical = (share.isdigit() and int(share)) or psutil.cpu_count(logical=False) or 1
    return min(physical, len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else physical


def torch_device() -> str:
    import torch

    accelerator = torch.accelerator.current_accelerator(check_available=True)
    return accelerator.type if accelerator else "cpu"
