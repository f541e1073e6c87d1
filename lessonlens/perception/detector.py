"""The neural speech-act detector: a multilingual encoder, an adapter, and a head for each kind of act."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel, AutoTokenizer

from lessonlens.linking.embeddings import ENCODER
from lessonlens.perception.acts import HEADS, Utterance
from lessonlens.runtime.adapters import with_adapter
from lessonlens.runtime.hub import model_folder, quiet_transformers
from lessonlens.runtime.progress import progress

WEIGHTS = Path(__file__).parent / "weights"
Scores = dict[str, NDArray[np.float32]]
_MAX_TOKENS = 80
_BATCH = 64


class ActModel(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        quiet_transformers()
        folder = model_folder(ENCODER)
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.encoder = AutoModel.from_pretrained(folder, add_pooling_layer=False, attn_implementation="eager")
        width = self.encoder.config.hidden_size
        self.heads = torch.nn.ModuleDict({head: torch.nn.Linear(width, len(labels)) for head, labels in HEADS.items()})

    def forward(self, batch: Sequence[Utterance]) -> dict[str, torch.Tensor]:
        pairs = [utterance.pair for utterance in batch]
        inputs = self.tokenizer(
            pairs,
            padding=True,
            truncation=True,
            max_length=_MAX_TOKENS,
            return_token_type_ids=True,
            return_tensors="pt",
        ).to(self.encoder.device)
        # The base model's tokenizer gives every token type 0, so the context is marked here.
        in_context = ((inputs["input_ids"] == self.tokenizer.sep_token_id).cumsum(1) > 0).long()
        inputs["token_type_ids"] = in_context
        states = self.encoder(**inputs).last_hidden_state
        own = (1 - in_context).unsqueeze(-1).to(states.dtype)
        pooled = (states * own).sum(1) / own.sum(1)
        return {head: layer(pooled).float() for head, layer in self.heads.items()}

    @torch.inference_mode()
    def logits(self, utterances: Sequence[Utterance]) -> Scores:
        order = np.argsort([len(utterance.text) + len(utterance.context) for utterance in utterances])
        scores = {head: np.zeros((len(order), len(labels)), np.float32) for head, labels in HEADS.items()}
        for start in progress(range(0, len(order), _BATCH), "Marking speech acts"):
            rows = order[start : start + _BATCH]
            for head, logits in self([utterances[row] for row in rows]).items():
                scores[head][rows] = logits.cpu().numpy()
        return scores


def softmax(logits: NDArray[np.float32]) -> NDArray[np.float32]:
    return torch.from_numpy(logits).softmax(-1).numpy()


class Detector:
    name = "speech-acts-1"

    def __init__(self, folder: Path = WEIGHTS) -> None:
        self._model = ActModel().eval()
        base = {name: weight.numpy() for name, weight in self._model.state_dict().items()}
        tuned = with_adapter(base, folder / "detector.safetensors")
        self._model.load_state_dict({name: torch.from_numpy(weight) for name, weight in tuned.items()}, assign=True)
        settings = json.loads((folder / "detector.json").read_text(encoding="utf-8"))
        self._temperatures: dict[str, float] = settings["temperatures"]
        self.misses: dict[str, float] = settings["misses"]

    def probabilities(self, utterances: Sequence[Utterance]) -> Scores:
        logits = self._model.logits(utterances)
        return {head: softmax(logits[head] / self._temperatures[head]) for head in HEADS}


@cache
def default_detector() -> Detector:
    return Detector()
