"""How an operator is declared: once, with its types, its reading and its implementation.

The checker, the decoders' grammars, the prompt and the reference page all derive from these declarations.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, TypeVar


class Kind(Enum):
    """What a pipeline gives, or a parameter takes. The value is how messages name it."""

    FACTS = "facts"
    SPLIT = "facts split by `per`"
    NAMES = "names"
    TABLE = "a table"
    NUMBER = "a number"
    TRUTH = "yes or no"
    PEOPLE = "people"
    NAME = 'a "name"'
    TOPIC = 'a "topic"'
    ACTIVITY = 'an "activity"'
    MARK = 'an "activity or topic"'
    LANGUAGE = 'a "language"'
    VALUE = 'a "value"'
    TIME = "a time, such as 5 minutes"
    PERCENT = "a percentage, such as 50 percent"
    COUNT = "a whole number"


TEXT_KINDS = (Kind.TOPIC, Kind.ACTIVITY, Kind.MARK, Kind.LANGUAGE, Kind.VALUE)


@dataclass(frozen=True)
class Choice:
    """A parameter that is one of a few words, each with its reading."""

    name: str
    readings: dict[str, str] = field(compare=False)


MEASURE = Choice("measure", {"time": "length", "words": "word count"})
AMOUNT = Choice("amount", {"count": "number", "time": "time", "words": "words"})
SETTING = Choice("setting", {word: word for word in ("activity", "group", "lesson")})
SPLIT_BY = Choice("split", {"student": "student", "role": "side (teacher or students)", **SETTING.readings})
ACROSS = Choice("across", {word: word for word in ("class", "teacher", "day", "week", "month")})
VALUE = Choice("value", {"value": "value"})
COMPARISON = Choice(
    "comparison",
    {word: word.replace("_", " ") for word in ("more_than", "at_least", "less_than", "at_most", "exactly")},
)
Parameter = Kind | Choice


@dataclass(frozen=True)
class Operator:
    id: str
    name: str
    takes: Kind | None
    parameters: tuple[Parameter, ...]
    gives: Kind
    run: Callable[..., Any]
    reads: str
    """{0} is the input, {1} onwards the arguments.

    {people} and {bare} split facts into whose they are and the rest, {whole} is what `of_which` marked,
    and {key} and {figure} are a table's rows and what it measures.
    """
    reads_not: str | None = None
    """Given for filters, which `not` can turn round."""
    needs: frozenset[str] = frozenset()
    """What a lesson's sources must carry; see `needs.py`."""
    columns: str = ""
    """Those of the facts that it reads, beyond what its needs bring."""
    unit: str | None = None
    is_superlative: bool = False
    taught: bool = True
    """Whether models are offered it. The rest are for rules, and for people who write programs."""

    @property
    def summary(self) -> str:
        return " ".join((self.run.__doc__ or "").split())

    @property
    def splits(self) -> bool:
        """Whether it also works after `per`, key by key."""
        return self.takes is Kind.FACTS and self.gives in (Kind.FACTS, Kind.NUMBER) and self.name != "or"


OPERATORS: dict[str, Operator] = {}
Function = TypeVar("Function", bound=Callable[..., Any])


def operator(
    name: str,
    takes: Kind | None,
    *parameters: Parameter,
    gives: Kind,
    reads: str,
    needs: Collection[str] = (),
    **options: Any,
) -> Callable[[Function], Function]:
    def declare(run: Function) -> Function:
        assert run.__name__ not in OPERATORS
        OPERATORS[run.__name__] = Operator(
            run.__name__, name, takes, parameters, gives, run, reads, needs=frozenset(needs), **options
        )
        return run

    return declare


def condition(
    name: str, *parameters: Parameter, reads: str, reads_not: str | None = None, **options: Any
) -> Callable[[Function], Function]:
    """Declares a filter on facts."""
    negated = f"{{0}} {reads_not or 'not ' + reads}"
    return operator(
        name, Kind.FACTS, *parameters, gives=Kind.FACTS, reads=f"{{0}} {reads}", reads_not=negated, **options
    )
