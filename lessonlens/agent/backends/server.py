"""Any OpenAI-compatible server, given the grammar in the way that it accepts."""

import json
import math
import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import openai

from lessonlens.agent.backends.interface import Candidate, Failure
from lessonlens.agent.backends.prompt import UNSCORED, messages, program_in
from lessonlens.agent.card import UNFITTED
from lessonlens.agent.settings import ModelSettings, Server
from lessonlens.agent.task import Task
from lessonlens.dsl.grammar import Grammar
from lessonlens.schema.errors import ModelError

_MOST_TOKENS = 160
_OWNERS: dict[str, Server] = {"vllm": "vllm", "llamacpp": "llama.cpp", "library": "ollama"}
_PROGRAM_OBJECT = {"type": "object", "properties": {"program": {"type": "string"}}, "required": ["program"]}


def constraints(server: Server, grammar: Grammar) -> dict[str, Any]:
    """The request's fields beyond the model and the messages."""
    if server == "openai":
        lark = {"type": "grammar", "grammar": {"syntax": "lark", "definition": grammar.lark()}}
        return {
            "tools": [{"type": "custom", "custom": {"name": "run_program", "format": lark}}],
            "tool_choice": {"type": "custom", "custom": {"name": "run_program"}},
            "store": False,
        }
    plain = {"temperature": 0, "max_tokens": _MOST_TOKENS}
    match server:
        case "vllm":
            # Older vLLM turns Lark into EBNF by text substitution, which breaks on quotes; every version takes EBNF.
            return plain | {"logprobs": True, "extra_body": {"structured_outputs": {"grammar": grammar.gbnf()}}}
        case "llama.cpp":
            return plain | {"logprobs": True, "extra_body": {"grammar": grammar.gbnf()}}
        case "ollama":
            schema = {"name": "program", "schema": _PROGRAM_OBJECT}
            return plain | {"response_format": {"type": "json_schema", "json_schema": schema}}
    return plain


class ModelServer:
    calibration = UNFITTED
    is_remote = True

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        address = urlsplit(settings.base_url or "")
        self._host = f"{address.hostname}:{address.port}" if address.port else address.hostname
        self.name = f"{settings.model} at {self._host}"
        self._is_openai = address.hostname == "api.openai.com"
        # A key for OpenAI goes to OpenAI, and to no other server.
        key = (
            settings.api_key
            or os.environ.get("LESSONLENS_API_KEY")
            or (self._is_openai and os.environ.get("OPENAI_API_KEY"))
        )
        self._client = openai.OpenAI(
            base_url=settings.base_url, api_key=key or "none", timeout=settings.timeout, max_retries=settings.retries
        )
        self._takes_constraints = True

    @cached_property
    def server(self) -> Server:
        if self._settings.server != "auto" or self._is_openai:
            return "openai" if self._settings.server == "auto" else self._settings.server
        try:
            listing = self._client.with_options(max_retries=0, timeout=10).get("/models", cast_to=object)
            return _OWNERS.get(listing["data"][0]["owned_by"], "other")  # type: ignore[index]
        except (openai.APIStatusError, openai.APITimeoutError, LookupError, TypeError, ValueError):
            return "other"

    def write(self, task: Task, failures: Sequence[Failure]) -> list[Candidate]:
        try:
            choice = self._complete(task, failures).choices[0]
            calls = choice.message.tool_calls
            reply = program_in(calls[0].custom.input if calls else choice.message.content or "")
            scores = choice.logprobs and choice.logprobs.content
            probability = math.exp(sum(token.logprob for token in scores)) if scores else UNSCORED
        except openai.APIStatusError as error:
            cause = " ".join(error.message.split())[:200]
            raise ModelError(f"The model server at {self._host} refused the request: {cause}") from error
        except openai.APIError as error:
            raise ModelError(f"The model server at {self._host} can't be reached: {error.message}") from error
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise ModelError(f"The reply from {self._host} is not a chat completion; check --base-url.") from error
        return [Candidate(_unwrapped(reply), probability)]

    def _complete(self, task: Task, failures: Sequence[Failure]) -> Any:
        request: dict[str, Any] = {"model": self._settings.model, "messages": messages(task, failures)}
        if self._takes_constraints:
            try:
                return self._client.chat.completions.create(**request, **constraints(self.server, task.grammar))
            except (openai.BadRequestError, openai.UnprocessableEntityError):
                if self.server == "other":
                    raise
        # Older models take no grammar. What they write is parsed and checked all the same.
        fields = {"store": False} if self.server == "openai" else constraints("other", task.grammar)
        completion = self._client.chat.completions.create(**request, **fields)
        self._takes_constraints = False
        return completion


def _unwrapped(reply: str) -> str:
    try:
        return str(json.loads(reply)["program"])
    except (ValueError, TypeError, KeyError):
        return reply
