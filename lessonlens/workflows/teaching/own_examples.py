"""A school's own labelled examples, for training the affect encoders."""

from pathlib import Path

from lessonlens.affect.states import STATES
from lessonlens.affect.training.corpus import Example
from lessonlens.perception.readers.columns import tables
from lessonlens.perception.readers.files import read_grids
from lessonlens.schema.errors import InputError

_HEADINGS = {
    "state": "state|label|emotion",
    "person": "person|learner|student|speaker",
    "text": "text|message",
    "voice": "voice|audio",
    "face": "face|image|picture",
}


def own_examples(path: Path) -> list[Example]:
    table = max(tables(read_grids(path), _HEADINGS, "state"), key=lambda table: len(table.columns), default=None)
    if table is None or "person" not in table.columns or len(table.columns) < 3 or not table.rows:
        raise InputError(f"{path}: it needs rows under the columns Person and State, and any of Text, Voice and Face")
    examples = []
    for number, row in table.rows:
        state, person, text, *files = (table.text(row, column) for column in _HEADINGS)
        if state.lower() not in STATES or not person:
            raise InputError(f"{path}, row {number}: it needs a person, and one of the states {', '.join(STATES)}")
        voice, face = (path.parent / file if file else None for file in files)
        examples.append(Example(state.lower(), person, text or None, voice, face))
    return examples
