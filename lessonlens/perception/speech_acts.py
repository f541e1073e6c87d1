"""Facts for the acts in each sentence, with whom they are addressed to."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import fmean

from lessonlens.perception.acts import HEADS, NONE
from lessonlens.perception.addressees import Addressees
from lessonlens.perception.speech import KEPT_FROM, Fields, Speech, spoken
from lessonlens.perception.transcript import recognition
from lessonlens.schema.facts import COUNTS_FROM
from lessonlens.schema.lessons import Person
from lessonlens.schema.vocabulary import VOCABULARY

_NO_WORDS = 0.5
"""Many turns with no words are only a murmur of agreement."""
_ACT_HEADS = [head for head in HEADS if head not in ("start", "role")]


def predicates(head: str) -> tuple[str, ...]:
    return ("praise",) if head == "praise" else HEADS[head].labels[1:]


def speech_acts(speech: Speech, people: list[Person]) -> tuple[list[Fields], dict[str, float]]:
    """The facts; and for each predicate looked for, the chance that a turn holds one that left no fact."""
    has_teacher = any(person.role == "teacher" for person in people)
    heads = [head for head in _ACT_HEADS if has_teacher or HEADS[head].role is None]
    addressees = Addressees(speech, people)
    facts: list[Fields] = []
    for index, (turn, sentence) in enumerate(speech.sentences):
        said: Fields = {**spoken(turn, sentence.first, sentence.last), "value": sentence.text}
        for head in (head for head in heads if HEADS[head].role in (None, turn.speaker.role)):
            chances = dict(zip(HEADS[head].labels, speech.chances[head][index].tolist(), strict=True))
            if chances.pop(NONE) > 1 - KEPT_FROM:
                continue
            for predicate, chance, detail, addressee in _acts(head, chances, addressees, index):
                if (chance := chance * speech.heard(index)) >= KEPT_FROM:
                    facts.append(
                        said
                        | {
                            "family": VOCABULARY[predicate].family,
                            "predicate": predicate,
                            "args": said["args"] + ([addressee] if addressee and said["args"] else []),
                            "confidence": round(min(chance, 1), 3),
                            "kind_confidence": detail and round(min(detail, 1), 3),
                            "provenance": speech.provenance(index, head),
                        }
                    )
    found = Counter(fact["predicate"] for fact in facts if fact["confidence"] >= COUNTS_FROM)
    return facts, {name: _missed(speech, head, name, found[name]) for head in heads for name in predicates(head)}


def _acts(
    head: str, chances: dict[str, float], addressees: Addressees, index: int
) -> Iterator[tuple[str, float, float | None, str | None]]:
    """Each predicate with its chance, the chance that its kind or addressee is right, and that addressee."""
    total = sum(chances.values())
    if head == "question":
        # Doubt between open and closed is no doubt that a question was asked.
        kind = max(chances, key=chances.__getitem__)
        yield kind, total, chances[kind] / total, None
    elif head == "praise":
        meant: dict[tuple[str, ...], float] = defaultdict(float)
        for whom, chance in chances.items():
            meant[addressees.praised(index, whom)] += chance
        likeliest = max(meant, key=meant.__getitem__)
        yield from (("praise", total, meant[likeliest] / total, name) for name in likeliest)
    elif head == "call":
        yield "called_on", total, None, addressees.called(index)
    else:
        to = addressees.last_student(index) if head == "uptake" else None
        yield from ((predicate, chance, None, to) for predicate, chance in chances.items())


def _missed(speech: Speech, head: str, predicate: str, found: int) -> float:
    own = [index for index, (turn, _) in enumerate(speech.sentences) if HEADS[head].role in (None, turn.speaker.role)]
    turns = {speech.sentences[index][0].number for index in own}
    uncoded = len(set(own) - speech.coded[head])
    caught = float((1 - speech.misses[predicate]) ** (uncoded / max(len(turns), 1)))
    # Misheard words hide acts, at about the rate at which the rest hold them.
    theirs = [turn for turn in speech.turns if HEADS[head].role in (None, turn.speaker.role)]
    doubt = fmean([1 - recognition(turn.pieces) if turn.text else _NO_WORDS for turn in theirs] or [0])
    misheard = doubt * min((found + 0.5) / (len(turns) + 1), 1) if speech.source.transcript.recogniser else 0
    return round(1 - caught * (1 - misheard), 4)
