"""Facts for how students' turns sound, from their words alone."""

from concurrent.futures import ThreadPoolExecutor

from lessonlens.affect.states import STATES
from lessonlens.affect.text import NAME, text_encoder
from lessonlens.perception.source import Source
from lessonlens.perception.speech import Fields, provenance, spoken
from lessonlens.perception.transcript import recognition
from lessonlens.perception.turns import Turn
from lessonlens.runtime.processors import cores
from lessonlens.runtime.progress import progress
from lessonlens.schema.facts import COUNTS_FROM
from lessonlens.schema.vocabulary import SOUNDS

_KEPT_FROM = 0.3
_CLEAR_FROM = 0.65
"""Short of this, a fact is kept only as a doubt."""
_MOSTLY_READ = 0.5
# Boredom was learned from model-written messages alone, and in real talk the encoder takes plain statements for it.
_LOOKED_FOR = {name: state for name, state in SOUNDS.items() if state != "bored"}


def sounds(
    source: Source, turns: list[Turn], languages: dict[int, str | None]
) -> tuple[list[Fields], dict[str, float]]:
    """The facts; and for each predicate looked for, the chance that a turn which can't be read holds one."""
    theirs = [turn for turn in turns if turn.speaker.role == "student" and any(map(str.isalpha, turn.text))]
    read = [turn for turn in theirs if languages[turn.number] in ("en", "und", None)]
    if not read or len(read) < _MOSTLY_READ * len(theirs):
        return [], {}
    texts = list(dict.fromkeys(turn.text for turn in read))
    with ThreadPoolExecutor(cores()) as threads:
        heard = dict(
            zip(texts, progress(threads.map(text_encoder().hear, texts), "Reading the tone", len(texts)), strict=True)
        )
    facts: list[Fields] = [
        spoken(turn, turn.pieces[0], turn.pieces[-1])
        | {"family": "OBS", "predicate": predicate, "language": languages[turn.number]}
        | {"confidence": round(chance if chance >= _CLEAR_FROM else min(chance, COUNTS_FROM - 0.01), 3)}
        | {"provenance": provenance(source, turn.pieces[0], NAME)}
        for turn in read
        for predicate, state in _LOOKED_FOR.items()
        if (chance := float(heard[turn.text][STATES.index(state)]) * recognition(turn.pieces)) >= _KEPT_FROM
    ]
    unread = 1 - len(read) / len(theirs)
    rates = {
        name: (sum(fact["confidence"] for fact in facts if fact["predicate"] == name) + 0.5) / (len(read) + 1)
        for name in _LOOKED_FOR
    }
    return facts, {name: round(unread * rate, 4) for name, rate in rates.items()}
