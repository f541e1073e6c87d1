"""Labelled examples: public ones, the model-written learner messages, and a school's own."""

import csv
import zlib
from dataclasses import dataclass
from pathlib import Path

from lessonlens.affect.states import STATES
from lessonlens.schema.errors import InputError

FROM_GOEMOTIONS = {
    "confusion": "confused",
    **dict.fromkeys(("annoyance", "anger", "disappointment"), "frustrated"),
    **dict.fromkeys(("curiosity", "excitement"), "engaged"),
    **dict.fromkeys(("joy", "amusement", "pride", "relief"), "happy"),
    "neutral": "neutral",
}
_ACTED = {"anger": "frustrated", "angry": "frustrated", "happiness": "happy", "smiling": "happy"}
_ACTED |= {"happy": "happy", "neutral": "neutral"}
_ONE_IN = 8


@dataclass(frozen=True)
class Example:
    state: str
    person: str
    """No person is on both sides of a split."""
    text: str | None = None
    voice: Path | None = None
    face: Path | None = None
    is_a_learner: bool = True
    has_one_label: bool = True

    @property
    def is_held_out(self) -> bool:
        return zlib.crc32(self.person.encode()) % _ONE_IN == 0


def _rows(path: Path, delimiter: str = ",") -> list[list[str]]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            quoting = csv.QUOTE_NONE if delimiter == "\t" else csv.QUOTE_MINIMAL
            return [row for row in csv.reader(file, delimiter=delimiter, quoting=quoting) if row]  # type: ignore[arg-type]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def goemotions(folder: Path, split: str, only_single: bool) -> list[Example]:
    """Figures use the rows with one label. Training also takes those whose labels point to one state."""
    names, found = [row[0] for row in _rows(folder / "labels.txt")], []
    for text, numbers, comment, *_ in _rows(folder / f"{split}.tsv", "\t"):
        labels = [names[int(number)] for number in numbers.split(",")]
        states = {FROM_GOEMOTIONS[label] for label in labels if label in FROM_GOEMOTIONS}
        if len(states) == 1 and (len(labels) == 1 or not (only_single or "neutral" in labels)):
            found.append(Example(states.pop(), comment, text, is_a_learner=False, has_one_label=len(labels) == 1))
    return found


def messages(*paths: Path) -> list[Example]:
    """By default, those for training."""
    paths = paths or tuple(sorted(Path(__file__).with_name("messages").glob("*.tsv")))
    return [Example(state, text, text) for path in paths for state, text in _rows(path, "\t") if state in STATES]


def acted(folder: Path) -> list[Example]:
    """From a folder like EmoDB's, RAVDESS's or the London faces'. What is none of the states is left out."""
    header, *rows = _rows(folder / "labels.csv")
    found = []
    for row in (dict(zip(header, row, strict=False)) for row in rows):
        if state := _ACTED.get(row.get("emotion") or row["expression"]):
            file, person = folder / row["file"], f"{folder.name} {row.get('speaker') or row['person']}"
            found.append(Example(state, person, voice=file) if "emotion" in row else Example(state, person, face=file))
    return found
