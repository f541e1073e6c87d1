"""Talk moves as an import marks them, against people's codes; and the speed of that beside a BERT called row by row."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import f1_score

from lessonlens.perception.acts import HEADS
from lessonlens.perception.labels import sheet_labels
from lessonlens.perception.readers.tables import read_table
from lessonlens.perception.training.train import BINS, marked
from lessonlens.runtime.hub import model_folder, quiet_transformers
from lessonlens.runtime.probabilities import calibration_error
from lessonlens.runtime.progress import progress
from lessonlens.workflows.api import LessonLens

_PEER = "google-bert/bert-base-uncased"


def score_moves(paths: Sequence[Path]) -> dict[str, Any]:
    chances, gold = defaultdict(list), defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, LessonLens(folder) as lens:
        for path in progress(paths, "Importing"):
            lens.import_files(path, id="lesson", replace=True)
            found: dict[tuple[int | None, str], float] = defaultdict(float)
            for fact in lens.facts("lesson").facts:
                key = fact.provenance.row, fact.predicate
                found[key] = max(found[key], fact.confidence)
            for row, labels in sheet_labels(path).items():
                for head in labels.keys() & {"teacher_move", "student_move"}:
                    moves = [found[row, move] for move in HEADS[head].labels[1:]]
                    chances[head].append([max(0, 1 - sum(moves)), *moves])
                    gold[head].append(HEADS[head].labels.index(labels[head]))
    return {head: _figures(np.array(chances[head], np.float32), np.array(gold[head])) for head in sorted(gold)}


def _figures(chances: Any, gold: Any) -> dict[str, float]:
    labels = marked(chances)
    confidence, right, is_move = chances[np.arange(len(gold)), labels], labels == gold, labels > 0
    return {
        "sentences": len(gold),
        "macro_f1": round(float(f1_score(gold, labels, average="macro")), 3),
        "calibration_error": round(calibration_error(confidence, right, BINS), 3),
        "calibration_error_of_marked_moves": round(calibration_error(confidence[is_move], right[is_move], BINS), 3),
    }


def time_beside_peer(path: Path) -> dict[str, float]:
    """Both are warm. Ours is the whole import, with every act; the peer's is one classification of each row."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    rows = [piece.text for piece in read_table(path).pieces]
    with tempfile.TemporaryDirectory() as folder, LessonLens(folder) as lens:
        lens.import_files(path)
        began = time.perf_counter()
        lens.import_files(path, replace=True)
        ours = time.perf_counter() - began
    quiet_transformers()
    tokenizer = AutoTokenizer.from_pretrained(model_folder(_PEER))
    model = AutoModelForSequenceClassification.from_pretrained(model_folder(_PEER), num_labels=7).eval()
    with torch.inference_mode():
        model(**tokenizer(rows[0], return_tensors="pt"))
        began = time.perf_counter()
        for text in progress(rows, "Timing the peer"):
            model(**tokenizer(text, return_tensors="pt", truncation=True))
        theirs = time.perf_counter() - began
    figures = {"seconds": ours, "sentences_a_second": len(rows) / ours, "peer_sentences_a_second": len(rows) / theirs}
    return {"sentences": len(rows)} | {name: round(x, 1) for name, x in (figures | {"ratio": theirs / ours}).items()}
