"""Checks that a program accounts for the whole question."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from lessonlens.linking.question import SLOT
from lessonlens.linking.spelling import Lexicon

_STRING = re.compile(r'"([^"]*)"')
_NUMBER = re.compile(r"(?<![a-z\d.])(?<!all )\d+(?:\.\d+)?(?!\d|st\b)")
_NEGATION = re.compile(
    r"n't\b|\b(not|never|no|without|none|neither|nobody|except|nunca|sin|nadie)\b(?![/-]| questions?)"
)
_NEGATING = {"not", "who_not", "but_not", "none", "least", "exactly", "less_than", "at_most", "closed_question"}
_COMPARISON = re.compile(
    r"\b((?<!other )than|most(?! of)|least(?! (once|one|1)\b)|fewest|fewer|longest|shortest|mas|menos)\b"
)
_COMPARING = {
    "most", "least", "top", "bottom", "having", "is", "where", "minus", "longest", "shortest", "maximum", "minimum",
    "largest", "last", "divided_by",
}  # fmt: skip
_CLAUSE = re.compile(r"[?.!:]\s")


def atoms(program: str) -> set[str]:
    return set(re.findall(r"[a-z_]+", _STRING.sub("", program)))


def question_terms(question: str, program: str) -> set[str]:
    """The words, and pairs of words, that the program does not quote."""
    for quoted in _STRING.findall(program):
        question = question.replace(quoted, "_")
    found = re.findall(r"[a-z_]+(?:'t)?", SLOT.sub("_", question))
    return {*found, *map(" ".join, pairwise(found))}


@dataclass(frozen=True)
class Accountant:
    lexicon: Lexicon
    cues: Mapping[str, Sequence[str]]

    def gaps(self, question: str, program: str) -> dict[str, float]:
        """What the question has and the program lacks, each from 0 to 1."""
        if program.startswith("defer"):
            return {}
        found, terms = atoms(program), question_terms(question, program)
        # A preamble may hold a "not" or a number that has nothing to do with the question.
        clauses = _CLAUSE.split(question)
        weight = 1.0 if len(clauses) == 1 else 0.5
        asked, used = ({float(number) for number in _NUMBER.findall(text)} for text in (question, program))
        unknown = [term for term in terms if term.isalpha() and len(term) > 2 and term not in self.lexicon]
        unmet = {atom for term in terms for atom in self.cues.get(term, ())} - found
        return {
            "name": float(bool(set(SLOT.findall(question)) - set(SLOT.findall(program)) - {"name1", "name2"})),
            "capitalised_word": weight * bool(set(SLOT.findall(question)) - set(SLOT.findall(program))),
            "number": weight * bool(asked - used),
            "negation": weight * bool(_NEGATION.search(question) and not found & _NEGATING),
            "comparison": weight * bool(_COMPARISON.search(question) and not found & _COMPARING),
            "unknown_word": weight * min(len(unknown), 2) / 2,
            "cue": min(len(unmet), 2) / 2,
        }
