"""Which model writes the programs."""

from dataclasses import dataclass, field
from typing import Literal, get_args
from urllib.parse import urlsplit

from lessonlens.schema.errors import InputError

Server = Literal["auto", "openai", "vllm", "llama.cpp", "ollama", "other"]


@dataclass(frozen=True)
class ModelSettings:
    """With no `model`, the built-in one. With no `base_url`, `model` is a hub chat model to run in this process."""

    model: str | None = None
    base_url: str | None = None
    server: Server = "auto"
    api_key: str | None = field(default=None, repr=False)
    only_when_unsure: bool = False
    """The built-in model goes first, and this one takes the questions that it is unsure of."""
    timeout: float = 60
    retries: int = 2
    concurrency: int = 4
    """The most requests that a batch sends to the server at once."""

    def __post_init__(self) -> None:
        if (self.base_url or self.only_when_unsure) and not self.model:
            raise InputError("name the model too, with --model NAME")
        if not 1 <= self.concurrency <= 256:
            raise InputError("--concurrency takes a number from 1 to 256")
        if self.server not in get_args(Server):
            raise InputError(f"--server takes one of {', '.join(get_args(Server))}")
        if self.base_url and not _is_web_address(self.base_url):
            raise InputError(f"--base-url {self.base_url!r} is not an address such as http://localhost:8000/v1")


def _is_web_address(text: str) -> bool:
    try:
        parts = urlsplit(text)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and text.isprintable()
    except ValueError:
        return False
