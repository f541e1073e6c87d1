"""What imperfect detectors would make of a simulated lesson."""

import random
from collections import Counter
from math import exp, log

from lessonlens.evaluators.suite.classroom import CODED, SAID, SEEN
from lessonlens.perception.speech import KEPT_FROM
from lessonlens.schema.facts import Fact
from lessonlens.schema.lessons import Lesson
from lessonlens.schema.vocabulary import QUESTIONS, VOCABULARY

MISSING = ("nothing", "video", "video and times")
_SEPARATION = 2.5
"""Standard deviations between a doubting detector's scores for an act and for none."""


def degraded(lesson: Lesson, noise: float, missing: str, sharpness: float = 1, seed: int = 0) -> Lesson:
    """`noise` is the mean share of words misheard. The worse a turn is heard, the likelier its acts are in doubt.

    With a `sharpness` of 1 the confidences are calibrated; above that, they overstate.
    """
    chance = random.Random(f"{lesson.header.lesson} {noise} {seed}")
    turns = [fact for fact in lesson.facts if fact.predicate == "turn"]
    roles = {person.name: person.role for person in lesson.header.people}
    true = {(fact.predicate, fact.turn) for fact in lesson.facts}
    facts, unseen = [fact for fact in lesson.facts if fact.predicate == "activity"], Counter[str]()

    def detected(like: Fact, predicate: str, holds: bool, prior: float, doubt: float) -> None:
        confidence = float(holds)
        if chance.random() < doubt and 0 < prior < 1:
            log_odds = log(prior / (1 - prior)) + _SEPARATION * chance.gauss(_SEPARATION * (holds - 0.5), 1)
            confidence = 1 / (1 + exp(-sharpness * log_odds))
        if confidence >= KEPT_FROM:
            found = {"predicate": predicate, "family": VOCABULARY[predicate].family, "confidence": round(confidence, 3)}
            facts.append(like.model_copy(update=found | {"value": None, "kind_confidence": None}))
        else:
            unseen[predicate] += confidence  # type: ignore[assignment]

    sides = {act: VOCABULARY[act].actor or ("teacher" if act in QUESTIONS else None) for act in SAID}
    theirs = {act: [turn for turn in turns if roles[turn.args[0]] == sides[act]] for act in SAID}
    priors = {act: sum((act, turn.turn) in true for turn in own) / len(own) for act, own in theirs.items()}
    for turn in turns:
        misheard = chance.betavariate(4 * noise, 4 * (1 - noise)) if noise else 0
        text = " ".join("uh" if chance.random() < misheard else word for word in str(turn.value).split())
        facts.append(turn.model_copy(update={"value": text, "kind_confidence": round(1 - misheard, 3)}))
        for act in (act for act in SAID if sides[act] == roles[turn.args[0]]):
            detected(turn, act, (act, turn.turn) in true, priors[act], misheard)
    students = [name for name, role in roles.items() if role == "student"]
    for hand in (fact for fact in lesson.facts if fact.predicate in SEEN and missing == "nothing"):
        detected(hand, hand.predicate, True, 0.5, noise)
        # For each raised hand, somebody somewhere stretches.
        at = chance.choice(turns).start or 0
        stretch = hand.model_copy(update={"args": [chance.choice(students)], "start": at, "end": at + 3})
        detected(stretch, hand.predicate, False, 0.5, noise)
    header = lesson.header.model_copy(deep=True)
    header.observed = [
        name for name in header.observed if name not in CODED and (missing == "nothing" or name not in SEEN)
    ]
    header.misses = {act: round(unseen[act] / len(theirs[act]), 4) for act in SAID}
    header.misses |= {name: round(unseen[name] / len(theirs["claim"]), 4) for name in SEEN if unseen[name]}
    facts = [fact.model_copy(update={"id": f"f{number}"}) for number, fact in enumerate(facts, 1)]
    if missing == MISSING[2]:
        header.duration = None
        for fact in facts:
            if fact.predicate == "activity":
                inside = [turn.turn for turn in turns if (fact.start or 0) <= (turn.start or 0) < (fact.end or 0)]
                fact.turn, fact.last_turn = inside[0], inside[-1]
            fact.start = fact.end = None
    return Lesson(header, facts)
