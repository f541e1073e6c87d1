"""Learns which words of a question nearly always call for something in its program."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from lessonlens.agent.accounting import atoms, question_terms
from lessonlens.agent.training.dataset import Example

_LEAST_WORDINGS = 20
_RELIABILITY = 0.96
_COMMON_ANYWAY = 0.3


def learn_cues(examples: Sequence[Example]) -> dict[str, list[str]]:
    uses: Counter[str] = Counter()
    together: dict[str, Counter[str]] = defaultdict(Counter)
    overall: Counter[str] = Counter()
    wordings: dict[str, set[str]] = defaultdict(set)
    answerable = [e for e in examples if not e.program.startswith("defer") and " ; " not in e.question]
    for example in answerable:
        found = atoms(example.program)
        overall.update(found)
        for term in question_terms(example.question, example.program):
            uses[term] += 1
            wordings[term].add(example.template.question)
            together[term].update(found)
    cues = {
        term: sorted(
            atom
            for atom, count in together[term].items()
            if count >= _RELIABILITY * uses[term] and overall[atom] < _COMMON_ANYWAY * len(answerable)
        )
        for term in sorted(uses)
        if len(wordings[term]) >= _LEAST_WORDINGS
    }
    return {term: called_for for term, called_for in cues.items() if called_for}
