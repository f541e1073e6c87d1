"""The typed grammar that a decoder follows, derived from the operators, in Lark's notation and in GBNF."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lessonlens.dsl.checker import DEFERRALS
from lessonlens.dsl.declarations import TEXT_KINDS, Choice, Kind, Operator, Parameter
from lessonlens.dsl.operators import OPERATORS
from lessonlens.dsl.operators.sources import ROLES

_TAUGHT = [operator for operator in OPERATORS.values() if operator.taught]
_PIPELINES = (Kind.FACTS, Kind.SPLIT, Kind.TABLE, Kind.NAMES, Kind.NUMBER, Kind.TRUTH)
_ARGUMENTS: dict[Parameter, str] = {
    Kind.FACTS: "factsarg",
    Kind.NAMES: "(factsarg | namesarg)",
    Kind.PEOPLE: "namesarg",
    Kind.NUMBER: "numberarg",
    Kind.TRUTH: '"(" truth ")"',
    Kind.TIME: 'digits (" seconds" | " minutes")',
    Kind.PERCENT: 'digits " percent"',
    Kind.COUNT: "digits",
    **dict.fromkeys(TEXT_KINDS, "text"),
}
_DIGITS = '[0-9]+ ("." [0-9]+)?'


@dataclass(frozen=True)
class Grammar:
    predicates: tuple[str, ...]
    texts: tuple[str, ...]
    """The only strings allowed: a model can copy a question's words, but not invent any."""

    def lark(self) -> str:
        rules = {"start": _START, **self._rules(), "digits": "DIGITS", "DIGITS": r"/[0-9]{1,4}(\.[0-9]{1,2})?/"}
        # One terminal in place of many keeps the decoder's parser small.
        rules |= {"text": "TEXT", "TEXT": rules["text"]}
        return "".join(f"{name}: {body}\n" for name, body in rules.items())

    def gbnf(self) -> str:
        rules = {"root": _START, **self._rules(), "digits": _DIGITS}
        return "".join(f"{name} ::= {body}\n" for name, body in rules.items())

    def _rules(self) -> dict[str, str]:
        starts: dict[Kind, list[str]] = {kind: [] for kind in _PIPELINES}
        starts[Kind.FACTS].append("predicate")
        starts[Kind.NAMES].append("people")
        repeats: dict[Kind, list[str]] = {kind: [] for kind in _PIPELINES}
        for takes in _PIPELINES:
            for gives in _PIPELINES:
                stages = [_stage(operator) for operator in _TAUGHT if _gives(operator, takes) is gives]
                if stages and takes is gives:
                    repeats[gives] = stages
                elif stages:
                    starts[gives].append(f'{takes.name.lower()} " | " ({" | ".join(stages)})')
        rules = {
            kind.name.lower(): f"({' | '.join(starts[kind])})"
            + (f' (" | " ({" | ".join(repeats[kind])}))*' if repeats[kind] else "")
            for kind in _PIPELINES
        }
        choices = {p.name: p for operator in _TAUGHT for p in operator.parameters if isinstance(p, Choice)}
        return {
            **rules,
            **{f"{name}word": _one_of(choice.readings) for name, choice in choices.items()},
            "factsarg": 'predicate | "(" facts ")"',
            "namesarg": 'people | "(" names ")"',
            "numberarg": 'digits (" seconds" | " minutes" | " percent")? | "(" number ")"',
            "people": f"{_one_of(ROLES)} | text",
            "predicate": _one_of(self.predicates),
            "text": _one_of(json.dumps(text, ensure_ascii=False) for text in self.texts or ("",)),
        }


def _one_of(words: Iterable[str]) -> str:
    return " | ".join(json.dumps(word, ensure_ascii=False) for word in words)


_START = f'facts | table | names | number | truth | "defer " ({_one_of(DEFERRALS)})'


def _gives(operator: Operator, takes: Kind) -> Kind | None:
    if takes is Kind.SPLIT and operator.splits:
        return Kind.SPLIT if operator.gives is Kind.FACTS else Kind.TABLE
    return operator.gives if operator.takes is takes else None


def _stage(operator: Operator) -> str:
    parts: Sequence[str] = [f"{p.name}word" if isinstance(p, Choice) else _ARGUMENTS[p] for p in operator.parameters]
    negation = '"not "? ' if operator.reads_not else ""
    return negation + ' " " '.join([json.dumps(operator.name), *parts])
