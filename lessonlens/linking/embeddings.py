"""Multilingual sentence embeddings, for words that match by meaning but not by stem."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lessonlens.runtime.hub import model_folder, quiet_transformers

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@cache
def _encoder() -> tuple[Any, Any]:
    from transformers import AutoModel, AutoTokenizer

    quiet_transformers()
    folder = model_folder(ENCODER)
    return AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder).eval()


def similarities(phrase: str, others: list[str]) -> NDArray[np.float32]:
    import torch

    tokenizer, model = _encoder()
    texts, vectors = [phrase, *others], []
    with torch.inference_mode():
        for start in range(0, len(texts), 256):
            inputs = tokenizer(texts[start : start + 256], padding=True, truncation=True, return_tensors="pt")
            vectors.append((model(**inputs).last_hidden_state * inputs["attention_mask"].unsqueeze(-1)).sum(1))
    unit = torch.nn.functional.normalize(torch.cat(vectors), dim=-1)
    return (unit[1:] @ unit[0]).numpy()
