"""The type checker: from a syntax tree to calls of whitelisted operators."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from lessonlens.dsl.declarations import ACROSS, TEXT_KINDS, Choice, Kind, Operator, Parameter
from lessonlens.dsl.operators import OPERATORS
from lessonlens.dsl.operators.sources import ROLES
from lessonlens.dsl.syntax import Argument, Defer, Pipeline, Program, ProgramError, Quantity, Stage, Text, Word
from lessonlens.schema.vocabulary import Vocabulary

MAX_OPERATORS = 100
DEFERRALS = ("policy", "unsupported", "follow_up")
_SCALES = {"seconds": 1, "minutes": 60, "percent": 0.01, None: 1}
_UNITS = {"seconds": "seconds", "minutes": "seconds", "percent": "share", "time": "seconds", "words": "words"}


@dataclass(frozen=True)
class Type:
    kind: Kind
    predicates: frozenset[str] = frozenset()
    key: str | None = None
    """What names or a table's rows are: person, group, activity or lesson."""
    unit: str | None = None
    has_whole: bool = False


@dataclass(frozen=True)
class Literal:
    value: str | float
    parameter: Parameter
    written: str


@dataclass(frozen=True)
class Call:
    operator_id: str
    arguments: tuple["Call | Literal", ...]
    type: Type
    negated: bool = False
    size: int = 1

    @property
    def operator(self) -> Operator:
        return OPERATORS[self.operator_id]

    def walk(self) -> Iterator["Call"]:
        yield self
        for argument in self.arguments:
            if isinstance(argument, Call):
                yield from argument.walk()

    def predicates(self) -> set[str]:
        return {name for call in self.walk() for name in call.type.predicates}

    def literals(self) -> Iterator[Literal]:
        return (argument for call in self.walk() for argument in call.arguments if isinstance(argument, Literal))


def check(program: Program, vocabulary: Vocabulary) -> Call | Defer:
    checker = _Checker(vocabulary)
    for name, pipeline in program.bindings:
        if name.name in checker.words:
            raise ProgramError(f"the name {name} is taken", name.position)
        checker.variables[name.name] = checker.expression(pipeline)
    if isinstance(program.result, Defer):
        reason = program.result.reason
        if reason.name not in DEFERRALS:
            raise ProgramError(f"defer takes {' or '.join(DEFERRALS)}", reason.position, reason.name, DEFERRALS)
        return program.result
    result = checker.expression(program.result)
    end = (program.result.stages or [program.result])[-1].position
    if result.type.kind is Kind.SPLIT:
        raise ProgramError("`per` needs a number after it, such as `count`", end)
    if result.type.has_whole:
        raise ProgramError("`of_which` needs `share` after it", end)
    return result


class _Checker:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.variables: dict[str, Call] = {}

    @property
    def words(self) -> list[str]:
        return [*self.vocabulary, *ROLES, *self.variables]

    def expression(self, node: Argument) -> Call:
        match node:
            case Pipeline():
                call = self.expression(node.source)
                for stage in node.stages:
                    call = self._stage(call, stage)
                return call
            case Text():
                return Call(
                    "people_named", (Literal(node.value, Kind.NAME, node.value),), Type(Kind.NAMES, key="person")
                )
            case Quantity():
                number = Literal(node.number * _SCALES[node.unit], Kind.NUMBER, str(node))
                return Call("constant", (number,), Type(Kind.NUMBER, unit=_UNITS.get(node.unit or "")))
            case Word(name) if name in self.variables:
                return self.variables[name]
            case Word(name) if name in ROLES:
                return Call("people_in_role", (Literal(name, Kind.PEOPLE, name),), Type(Kind.NAMES, key="person"))
            case Word(name) if name in self.vocabulary:
                return Call("facts_of", (Literal(name, Kind.FACTS, name),), Type(Kind.FACTS, frozenset([name])))
        raise ProgramError(f"there is no predicate or result called {node}", node.position, str(node), self.words)

    def _stage(self, source: Call, stage: Stage) -> Call:
        named = [operator for operator in OPERATORS.values() if operator.name == stage.name]
        usable = [operator for operator in OPERATORS.values() if _accepts(operator, source.type.kind)]
        if not named:
            valid = {operator.name for operator in usable}
            raise ProgramError(f"there is no operator {stage.name}", stage.position, stage.name, sorted(valid))
        fitting = [operator for operator in named if operator in usable]
        if not fitting:
            wanted = " or ".join(dict.fromkeys(operator.takes.value for operator in named if operator.takes))
            raise ProgramError(f"{stage.name} works on {wanted}, not on {source.type.kind.value}", stage.position)
        for operator in fitting:
            if len(operator.parameters) == len(stage.arguments):
                arguments = list(map(self._argument, operator.parameters, stage.arguments))
                if all(arguments):
                    return _call(operator, source, [argument for argument in arguments if argument], stage)
        forms = (", then ".join(map(_described, operator.parameters)) or "nothing" for operator in fitting)
        choices = [word for p in fitting[0].parameters if isinstance(p, Choice) for word in p.readings]
        wrong = next((a.name for a in stage.arguments if isinstance(a, Word) and a.name not in choices), "")
        raise ProgramError(f"{stage.name} takes {'; or '.join(forms)}", stage.position, wrong, choices)

    def _argument(self, parameter: Parameter, node: Argument) -> Call | Literal | None:
        match parameter, node:
            case Choice(), Word(name) if name in parameter.readings:
                return Literal(name, parameter, name)
            case _, Text(value) if parameter in TEXT_KINDS:
                return Literal(value, parameter, value)
            case Kind.TIME | Kind.PERCENT, Quantity(number, unit) if unit and (unit == "percent") == (
                parameter is Kind.PERCENT
            ):
                return Literal(number * _SCALES[unit], parameter, str(node))
            case Kind.COUNT, Quantity(number, None) if number >= 1 and number.is_integer():
                return Literal(int(number), parameter, str(node))
            case Kind.FACTS | Kind.NAMES | Kind.PEOPLE | Kind.NUMBER | Kind.TRUTH, _:
                call = self.expression(node)
                if parameter in (Kind.NAMES, Kind.PEOPLE) and call.type.kind is Kind.FACTS:
                    call = _call(OPERATORS["who"], call, [], Stage("who", position=node.position))
                if parameter is Kind.PEOPLE:
                    return call if call.type.kind is Kind.NAMES and call.type.key in ("person", "group") else None
                return call if call.type.kind is parameter else None
        return None


def _accepts(operator: Operator, kind: Kind) -> bool:
    return operator.takes is kind or (kind is Kind.SPLIT and operator.splits)


def _described(parameter: Parameter) -> str:
    return f"one of {', '.join(parameter.readings)}" if isinstance(parameter, Choice) else parameter.value


def _call(operator: Operator, source: Call, arguments: list[Call | Literal], stage: Stage) -> Call:
    if stage.negated and operator.reads_not is None:
        raise ProgramError(f"`not` goes before a filter, and {stage.name} is not one", stage.position)
    calls = [argument for argument in arguments if isinstance(argument, Call)]
    # A named result is run wherever it is used, so a few lines could otherwise double the work again and again.
    size = 1 + source.size + sum(call.size for call in calls)
    if size > MAX_OPERATORS:
        raise ProgramError(f"it has more than the limit of {MAX_OPERATORS} steps", stage.position)
    choice = next((a.written for a in arguments if isinstance(a, Literal) and isinstance(a.parameter, Choice)), "")
    if problem := _mismatch(operator, source.type, [call.type for call in calls], choice):
        raise ProgramError(problem, stage.position)
    return Call(operator.id, (source, *arguments), _result(operator, source.type, calls, choice), stage.negated, size)


def _mismatch(operator: Operator, source: Type, others: list[Type], choice: str) -> str | None:
    if operator.id == "share" and not source.has_whole:
        return "`share` needs `of_which` before it, to mark the whole"
    if source.has_whole and operator.id != "share" and operator.gives not in (Kind.FACTS, Kind.SPLIT):
        return "`of_which` needs `share` after it"
    if operator.id in ("their_group", "share_of_class") and source.key != "person":
        return f"{operator.name} works on people"
    if operator.id == "per_lesson" and source.key not in ACROSS.readings:
        return "per_lesson works on a table from `for_each`"
    if operator.id == "trend" and source.key not in ("lesson", "day", "week", "month"):
        return "trend works on a table by lesson, day, week or month"
    for other in others:
        if operator.takes is Kind.NAMES and other.key != source.key:
            return f"{operator.name} can't combine a {source.key}'s name with a {other.key}'s"
        units = {"seconds" if unit == "clock" else unit for unit in (_UNITS.get(choice, source.unit), other.unit)}
        if other.kind is Kind.NUMBER and operator.id != "divided_by" and len(units - {None, "ratio", "change"}) > 1:
            return f"{operator.name} can't compare {' with '.join(sorted(map(str, units)))}"
    return None


def _result(operator: Operator, source: Type, others: list[Call], choice: str) -> Type:
    match operator.gives:
        case Kind.FACTS:
            added = others[0].type.predicates if operator.name == "or" else frozenset()
            return replace(
                source, predicates=source.predicates | added, has_whole=source.has_whole or operator.id == "of_which"
            )
        case Kind.SPLIT:
            return replace(source, kind=Kind.SPLIT, key="person" if choice == "student" else choice or "pair")
        case Kind.NUMBER:
            unit = operator.unit or _UNITS.get(choice) or source.unit
            if source.kind is Kind.SPLIT:
                return Type(Kind.TABLE, key=source.key, unit=unit)
            return Type(Kind.NUMBER, unit=unit)
        case Kind.TABLE:
            return source
        case Kind.NAMES:
            key = choice if operator.id == "which" else "group" if operator.id == "their_group" else source.key
            return Type(Kind.NAMES, key=key or "person")
    return Type(operator.gives)
