"""The fusion controller: rules fire only on a state that is clear enough."""

from typing import Literal

from lessonlens.affect.states import Array, entropy
from lessonlens.schema.policy import Policy

Gate = Literal["rules", "fallback", "deferred"]


def gate(chances: Array, policy: Policy) -> tuple[Gate, str | None]:
    """And why no rule may fire."""
    limits, top, spread = policy.affect, float(chances.max()), float(entropy(chances))
    if top >= limits.least_probability and spread <= limits.most_entropy:
        return "rules", None
    if top >= limits.least_probability:
        doubt = f"The states' entropy is {spread:.2f}, and the rules need {limits.most_entropy:g} at most"
    else:
        doubt = f"The likeliest state has a probability of {top:.2f}, and the rules need {limits.least_probability:g}"
    if top >= limits.fallback_from:
        return "fallback", f"{doubt}, so the learner is only asked how it is going."
    return "deferred", f"{doubt}, so nothing is suggested."
