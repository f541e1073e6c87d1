"""The teaching rules, fired by the product's own engine on every kind of situation at once.

Rules only compare inputs with constants, so there are few kinds. The checker reads the outcome, as does each message.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, pairwise, product
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from lessonlens.affect.states import STATES
from lessonlens.archive.tables import to_table
from lessonlens.dsl.checker import Call
from lessonlens.dsl.lesson_set import LessonSet
from lessonlens.policy.reasoning import Reasoner
from lessonlens.rules.loading import Library, library_from
from lessonlens.rules.statements import Rule
from lessonlens.sandbox.supervisor import Sandbox
from lessonlens.schema.errors import InputError
from lessonlens.schema.facts import COUNTS_FROM, Fact, Provenance
from lessonlens.schema.lessons import LessonHeader
from lessonlens.schema.policy import parse_policy

BUILT_IN = Path(__file__).with_name("teaching.rules")
DIFFICULTIES = ("low", "medium", "high")
_RANGES = {"repetition_count": (0, None), "recent_score": (0, 1), "messages_in_state": (1, None)}
_OPERATORS = {"facts_of", "constant", "valued", "where_value", "with_facts", "either_facts"}
_MOST_SITUATIONS = 20_000


class Situation(NamedTuple):
    """Each field is a predicate that the rules can read. None is unknown."""

    emotion: str
    item_difficulty: str | None = None
    repetition_count: float = 0
    recent_score: float | None = None
    messages_in_state: float = 1

    def __str__(self) -> str:
        return ", ".join(f"{name} {'unknown' if value is None else value}" for name, value in self._asdict().items())


@dataclass(frozen=True)
class Problems:
    conflicts: dict[tuple[str, str], Situation]
    """Two rules that suggest different things, of which neither overrides the other; with an example."""
    gaps: list[Situation]
    never_fire: list[str]
    never_win: list[str]

    def lines(self) -> Iterator[str]:
        for (one, other), example in self.conflicts.items():
            yield f"Conflict: {one} and {other} both fire for {example}; say which `overrides` the other."
        for state in dict.fromkeys(gap.emotion for gap in self.gaps):
            own = [gap for gap in self.gaps if gap.emotion == state]
            yield f"Gap: nothing is suggested in {len(own)} situations, such as {own[0]}."
        yield from (f"{name} can never fire." for name in self.never_fire)
        yield from (f"{name} is overridden wherever it fires." for name in self.never_win)


class RuleBase:
    def __init__(self, own_files: tuple[tuple[str, str], ...], sandbox: Sandbox) -> None:
        """A school's rule replaces a built-in one of the same name."""
        library = library_from(
            ((BUILT_IN.name, BUILT_IN.read_text(encoding="utf-8")),), own_files, inputs=Situation._fields
        )
        self.rules, self._bounds = library.rules, _bounds(library)
        self._overridden = {name: _overridden(rule, library.rules) for name, rule in library.rules.items()}
        numbers = [_examples(name, self._bounds[name]) for name in _RANGES]
        numbers[1].append(None)
        self.situations = [Situation(*values) for values in product(STATES, (*DIFFICULTIES, None), *numbers)]
        if len(self.situations) > _MOST_SITUATIONS:
            raise InputError(
                f"the teaching rules tell apart over {_MOST_SITUATIONS:,} situations; use fewer thresholds"
            )
        self._fired = dict(
            zip(map(self._kind, self.situations), _fired(self.situations, library, sandbox), strict=True)
        )

    def _kind(self, situation: Situation) -> tuple[object, ...]:
        """Each number becomes its place among the constants that the rules compare it with."""
        return tuple(
            value if name not in _RANGES or value is None else _place(self._bounds[name], float(value))
            for name, value in zip(situation._fields, situation, strict=True)
        )

    def suggesting(self, situation: Situation) -> list[Rule]:
        """Those that fire and suggest something, each before any that it overrides."""
        fired = [rule for rule in self._fired[self._kind(situation)] if rule.suggests]
        return sorted(fired, key=lambda rule: sum(rule.name in self._overridden[other.name] for other in fired))

    def problems(self) -> Problems:
        conflicts, gaps, winners = dict[tuple[str, str], Situation](), [], set[str]()
        for situation in self.situations:
            fired = self.suggesting(situation)
            standing = [rule for rule in fired if not any(rule.name in self._overridden[one.name] for one in fired)]
            gaps += [situation] * (not fired)
            winners |= {rule.name for rule in standing}
            for one, other in (pair for pair in combinations(standing, 2) if pair[0].suggests != pair[1].suggests):
                conflicts.setdefault((one.name, other.name), situation)
        fire = {rule.name for rules in self._fired.values() for rule in rules}
        idle = [name for name, rule in self.rules.items() if rule.suggests and name in fire - winners]
        return Problems(conflicts, gaps, [name for name in self.rules if name not in fire], idle)


def _place(bounds: list[float], value: float) -> int:
    return bisect_left(bounds, round(value, 6)) + bisect_right(bounds, round(value, 6))


def _bounds(library: Library) -> dict[str, list[float]]:
    found: dict[str, set[float]] = {name: set() for name in _RANGES}
    for (_, clause), call in library.calls.items():
        for step in call.walk():
            if step.operator_id not in _OPERATORS or clause.keyword not in ("when", "also", "unless"):
                raise InputError(f"{clause.place}: a teaching rule uses only `valued`, `where value`, `with` and `or`")
            if step.operator_id == "where_value" and isinstance(bound := step.arguments[-1], Call):
                read = library.behind(step.type.predicates) & found.keys()
                for name in read or found:
                    found[name].add(round(float(next(bound.literals()).value), 6))
    return {name: sorted(bounds) for name, bounds in found.items()}


def _examples(name: str, bounds: list[float]) -> list[Any]:
    """One value at each bound, and one in each stretch beside them."""
    least, most = _RANGES[name]
    near: set[float]
    if most is None:
        near = {least, *(int(bound) + step for bound in bounds for step in (0, 1))}
    else:
        near = {least, most, *bounds, *(round((a + b) / 2, 6) for a, b in pairwise(sorted({least, most, *bounds})))}
    possible = sorted((value for value in near if least <= value <= (most or value)), reverse=True)
    return sorted({_place(bounds, value): value for value in possible}.values())


def _overridden(rule: Rule, rules: Mapping[str, Rule]) -> set[str]:
    found, left = set[str](), list(rule.overrides)
    while left:
        if (name := left.pop()) not in rules or name == rule.name:
            raise InputError(f"{rule.place}: it overrides {name}, which is {'itself' if name in rules else 'no rule'}")
        left += rules[name].overrides if name not in found else []
        found.add(name)
    return found


def _fired(situations: list[Situation], library: Library, sandbox: Sandbox) -> list[list[Rule]]:
    """Each situation is a lesson of one turn, which holds its inputs as facts."""
    ids, source = [f"{number:05}" for number in range(len(situations))], Provenance(detector="", modality="metadata")
    given = [
        (one, *pair) for one, situation in zip(ids, situations, strict=True) for pair in situation._asdict().items()
    ]
    given = [row for row in given if row[2] is not None]
    facts = [
        Fact(id=name, family="CONTEXT", predicate=name, value=value, turn=1, confidence=1, provenance=source)
        for _, name, value in given
    ]
    table = to_table("", facts).with_columns(lesson=pl.Series([one for one, *_ in given]))
    headers = [LessonHeader(lesson=one, observed=[*Situation._fields]) for one in ids]
    lessons = LessonSet(
        headers,
        lambda some, columns: table.filter(pl.col("lesson").is_in(some)).select(columns),
        library.vocabulary,
        apart=True,
    )
    derived = Reasoner(lessons, library, parse_policy(""), {}, sandbox, lambda name: False).derive(library.rules).facts
    found = set(derived.filter(pl.col("confidence") >= COUNTS_FROM).select("lesson", "predicate").iter_rows())
    return [[rule for name, rule in library.rules.items() if (one, name) in found] for one in ids]
