"""A program's reading in English, derived from its checked tree."""

from collections.abc import Mapping
from dataclasses import dataclass

from lessonlens.dsl.checker import Call, Literal
from lessonlens.dsl.declarations import Choice, Kind
from lessonlens.schema.vocabulary import Vocabulary

Labels = Mapping[tuple[str, str], str]
"""How each string in a program was understood, by its kind's name and its text."""


@dataclass(frozen=True)
class _Phrase:
    text: str
    people: str = "people"
    bare: str | None = None


def reading(call: Call, vocabulary: Vocabulary, labels: Labels) -> str:
    text = _read(call, vocabulary, labels).text
    return text[:1].upper() + text[1:]


def _read(node: Call | Literal, vocabulary: Vocabulary, labels: Labels) -> _Phrase:
    if isinstance(node, Literal):
        return _Phrase(_literal(node, vocabulary, labels))
    source, *rest = (_read(argument, vocabulary, labels) for argument in node.arguments)
    arguments = [
        f"({phrase.text})" if isinstance(argument, Call) and argument.size > 3 else phrase.text
        for phrase, argument in zip(rest, node.arguments[1:], strict=True)
    ]
    template = (node.operator.reads_not if node.negated else node.operator.reads) or ""
    bare = source.bare or source.text
    text = template.format(source.text, *arguments, people=source.people, bare=bare)
    if node.operator_id == "by":
        if node.negated:
            return _Phrase(text, f"{source.people} other than {arguments[0]}", bare)
        if source.people == "people":
            return _Phrase(text, "students" if arguments[0] == "students" else f"those among {arguments[0]}", bare)
    if node.type.kind in (Kind.FACTS, Kind.SPLIT) and template.startswith("{0} ") and node.operator_id != "recipient":
        return _Phrase(text, source.people, template.format(bare, *arguments))
    return _Phrase(text)


def _literal(literal: Literal, vocabulary: Vocabulary, labels: Labels) -> str:
    written = literal.written
    match literal.parameter:
        case Choice(readings=readings):
            return readings[written]
        case Kind.FACTS:
            return vocabulary[written].plural
        case Kind.PEOPLE:
            return "the teacher" if written == "teacher" else written
        case Kind.TIME | Kind.NUMBER | Kind.PERCENT | Kind.COUNT:
            return written.removesuffix("s") if written.startswith("1 ") else written.replace(" percent", "%")
    return labels.get((literal.parameter.name, written), f"“{written}”")
