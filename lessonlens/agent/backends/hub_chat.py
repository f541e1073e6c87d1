"""Any chat model from the hub, run in this process by transformers, under the grammar."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from llguidance import LLMatcher
from llguidance.hf import from_tokenizer
from transformers import AutoModelForCausalLM, AutoTokenizer

from lessonlens.agent.backends.interface import Candidate, Failure
from lessonlens.agent.backends.prompt import messages
from lessonlens.agent.card import UNFITTED
from lessonlens.agent.task import Task
from lessonlens.runtime.hub import model_folder, quiet_transformers
from lessonlens.runtime.training import compute_dtype, device
from lessonlens.schema.errors import ModelError

_MOST_TOKENS = 96


class HubChatModel:
    calibration = UNFITTED
    is_remote = False

    def __init__(self, name: str) -> None:
        self.name = name

    @cached_property
    def _loaded(self) -> tuple[Any, Any, Any]:
        quiet_transformers()
        folder = model_folder(self.name)
        try:
            tokenizer: Any = AutoTokenizer.from_pretrained(folder)
            model: Any = AutoModelForCausalLM.from_pretrained(folder, dtype=compute_dtype())
        except (OSError, ValueError) as error:
            raise ModelError(f"{self.name} can't be loaded as a chat model: {str(error).splitlines()[0]}") from error
        if not tokenizer.chat_template:
            raise ModelError(f"{self.name} is not a chat model; choose an instruction-tuned one.")
        return tokenizer, model.to(device()).eval(), from_tokenizer(tokenizer, n_vocab=model.config.vocab_size)

    @torch.inference_mode()
    def write(self, task: Task, failures: Sequence[Failure]) -> list[Candidate]:
        tokenizer, model, vocabulary = self._loaded
        matcher = LLMatcher(vocabulary, LLMatcher.grammar_from_lark(task.grammar.lark()), log_level=0)
        pending = tokenizer.apply_chat_template(messages(task, failures), add_generation_prompt=True)["input_ids"]
        written: list[int] = []
        probability, cache = 1.0, None
        while len(written) < _MOST_TOKENS and not matcher.is_stopped():
            output = model(torch.tensor([pending], device=model.device), past_key_values=cache, logits_to_keep=1)
            allowed = np.frombuffer(matcher.compute_logit_bias(), np.uint8) > 0
            chances = output.logits[0, -1].float().softmax(-1).cpu().numpy()
            token = int(np.where(allowed[: len(chances)], chances, -1).argmax())
            probability *= float(chances[token])
            if token == vocabulary.eos_token:
                break
            matcher.consume_token(token)
            # Tokens that the grammar forces need no step of their own.
            pending, cache = [token, *matcher.compute_ff_tokens()], output.past_key_values
            matcher.consume_tokens(pending[1:])
            written += pending
        return [Candidate(tokenizer.decode(written), probability)]
