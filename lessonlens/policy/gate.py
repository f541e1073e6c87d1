"""The answer-or-defer rule: answer only if support and the margin over the runner-up both pass their thresholds."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from lessonlens.schema.answers import Answer, Deferral, Reading
from lessonlens.schema.policy import Policy


@dataclass(frozen=True)
class Thresholds:
    support: float = 0.55
    support_with_range: float = 0.3
    """For a figure that states its own doubt."""
    margin: float = 0.4
    reading: float = 0.8
    """The least confidence that the program says what the question meant."""
    refusal: float = 0.3
    """A question this likely to be forbidden is refused, whatever else it may mean."""

    def least_support(self, has_range: bool, wanted_by_policy: float) -> float:
        return max(self.support_with_range if has_range else self.support, wanted_by_policy)

    def under(self, policy: Policy) -> "Thresholds":
        return replace(self, support=policy.answers.support, support_with_range=policy.answers.support_with_range)


@dataclass(frozen=True)
class Hypothesis:
    answer: Answer
    """Its `support` covers the doubt in the facts alone."""
    probability: float
    written: str = ""
    """The program as the model wrote it."""
    least_support: float = 0
    """Where the policy wants more than usual."""


@dataclass(frozen=True)
class Pool:
    """The hypotheses that come to one result; `best` is the likeliest of them."""

    best: Hypothesis
    probability: float


Confidence = Callable[[Pool], float]
AMBIGUOUS = Deferral("ambiguous", "That can be read in more than one way, and the answers differ. Which do you mean?")
TOO_UNCERTAIN = "The evidence is too uncertain to rely on, so check the quotes."
_WORTH_OFFERING = 0.12
_MOSTLY_UNDERSTOOD = 0.5


def pooled(hypotheses: Sequence[Hypothesis]) -> list[Pool]:
    groups: dict[str, list[Hypothesis]] = defaultdict(list)
    for hypothesis in sorted(hypotheses, key=lambda hypothesis: -hypothesis.probability):
        groups[json.dumps([hypothesis.answer.reason, hypothesis.answer.value], sort_keys=True)].append(hypothesis)
    pools = [Pool(group[0], min(1.0, sum(member.probability for member in group))) for group in groups.values()]
    return sorted(pools, key=lambda pool: -pool.probability)


def decide(hypotheses: Sequence[Hypothesis], confidence: Confidence, thresholds: Thresholds) -> Answer:
    pools = pooled(hypotheses)
    for pool in pools:
        is_refusal = pool.best.answer.reason == "policy" and pool.best.answer.program is None
        if is_refusal and pool.probability >= thresholds.refusal:
            return pool.best.answer
    top, answer = pools[0], pools[0].best.answer
    if answer.status == "deferred":
        return answer
    total = sum(pool.probability for pool in pools)
    offered = [
        pool.best.answer for pool in pools if pool is top or pool.probability >= min(_WORTH_OFFERING, total / 20)
    ]
    readings = [
        Reading(reading=a.reading, program=a.program)
        for a in offered
        if a.status == "answered" and a.reading and a.program
    ]
    margin = top.probability - (pools[1].probability if len(pools) > 1 else 0)
    if margin < thresholds.margin and len(readings) > 1 and total >= _MOSTLY_UNDERSTOOD:
        return AMBIGUOUS.answer().model_copy(update={"readings": readings})
    in_reading = confidence(top)
    if margin < thresholds.margin or in_reading < thresholds.reading:
        deferral = Deferral(
            "low_support", "I'm not sure that I understood. Try other words, or choose a reading below."
        )
        return deferral.answer().model_copy(update={"readings": readings})
    support = round(in_reading * (answer.support or 0), 3)
    # Each line of a report has been through this gate.
    if support < thresholds.least_support(bool(answer.range), top.best.least_support) and not answer.lines:
        text = f"{TOO_UNCERTAIN} As detected: {answer.text}"
        return answer.model_copy(
            update={"status": "deferred", "reason": "low_support", "value": None, "text": text, "support": support}
        )
    return answer.model_copy(update={"support": support})
