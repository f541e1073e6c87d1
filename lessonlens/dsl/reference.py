"""The language in words, from its declarations: for the reference page and for a model's prompt."""

from lessonlens.dsl.declarations import Choice, Kind, Operator, Parameter
from lessonlens.dsl.operators import OPERATORS
from lessonlens.schema.vocabulary import VOCABULARY


def _placeholder(parameter: Parameter) -> str:
    if isinstance(parameter, Choice):
        return "COMPARISON" if parameter.name == "comparison" else "/".join(parameter.readings)
    quoted = {
        Kind.TOPIC: '"topic"',
        Kind.ACTIVITY: '"activity"',
        Kind.MARK: '"activity or topic"',
        Kind.LANGUAGE: '"language"',
        Kind.VALUE: '"value"',
    }
    return quoted.get(parameter) or {Kind.TIME: "N minutes", Kind.PERCENT: "N percent", Kind.COUNT: "N"}.get(
        parameter, parameter.name
    )


def signature(operator: Operator) -> str:
    return " ".join([operator.name, *map(_placeholder, operator.parameters)])


def stages() -> list[Operator]:
    order = list(Kind)
    return sorted(
        (o for o in OPERATORS.values() if o.takes),
        key=lambda o: (order.index(o.takes or Kind.FACTS), order.index(o.gives)),
    )


def markdown_tables() -> str:
    lines = ["| Predicate | Family | Who | Meaning |", "|---|---|---|---|"]
    lines += [f"| `{p.name}` | {p.family} | {p.actor or 'anyone'} | {p.definition} |" for p in VOCABULARY.values()]
    lines += ["", "| Operator | From | To | Meaning |", "|---|---|---|---|"]
    for operator in stages():
        negation = "[not] " if operator.reads_not else ""
        takes, gives = ((kind or Kind.FACTS).name.lower() for kind in (operator.takes, operator.gives))
        lines.append(f"| `{negation}{signature(operator)}` | {takes} | {gives} | {operator.summary} |")
    return "\n".join(lines)
