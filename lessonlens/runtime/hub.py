"""Model files from the Hugging Face hub. Once they are here, nothing touches the network."""

import os
from pathlib import Path

from lessonlens.schema.errors import ModelError

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

_FILES = ["*.json", "model*.safetensors", "merges.txt", "*.model", "*.jinja"]


def model_folder(name: str, needed: tuple[str, ...] = ("*.safetensors", "tokenizer.json")) -> Path:
    """The folder that holds a model, given its hub name or a path."""
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import LocalEntryNotFoundError

    files = [*_FILES, *(file for file in needed if "*" not in file)]
    try:
        folder = Path(snapshot_download(name, allow_patterns=files, local_files_only=True))
        if all(any(folder.glob(file)) for file in needed):
            return folder
    except (LocalEntryNotFoundError, ValueError):
        pass
    try:
        return Path(snapshot_download(name, allow_patterns=files))
    except Exception as error:  # the hub client raises its HTTP library's errors as well as its own
        cause = str(error).partition("\n")[0]
        raise ModelError(f"The model {name} could not be downloaded; its first use needs a network. {cause}") from error


def quiet_transformers() -> None:
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
