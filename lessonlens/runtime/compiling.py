"""Tuned models, merged and quantized once into the user's cache, and run by ONNX Runtime."""

import os
import shutil
import subprocess
import sys
import zlib
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_cache_path

from lessonlens.runtime.hub import model_folder
from lessonlens.runtime.processors import cores
from lessonlens.runtime.progress import console
from lessonlens.schema.errors import ModelError


def compiled_folder(name: str, compiler: str, adapter: Path | None, base: str) -> Path:
    """`compiler` is a module that, given an empty folder and the adapter's (or else the base), fills the first."""
    folder = user_cache_path("lessonlens") / (f"{name}-{zlib.crc32(adapter.read_bytes()):08x}" if adapter else name)
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not folder.exists():
                console.print("Preparing a built-in model. This happens once.")
                model_folder(base)
                partial = folder.with_suffix(".partial")
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir()
                # In a process of its own, so that its memory goes back when it is done.
                command = [sys.executable, "-P", "-m", compiler, str(partial), str(adapter.parent) if adapter else base]
                if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
                    cause = done.stderr.strip().rpartition("\n")[2] or "it ran out of memory"
                    raise ModelError(f"A built-in model could not be prepared: {cause}")
                partial.rename(folder)
    return folder


def quiet_onnxruntime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the runtime loads; by default it reports to its maker
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def session(path: Path, threads: int = 0) -> Any:
    """With 0 threads, one for each core."""
    onnxruntime = quiet_onnxruntime()
    options = onnxruntime.SessionOptions()
    # Idle threads would otherwise spin, and take the processor from the sandbox.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.intra_op_num_threads = threads or cores()
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
