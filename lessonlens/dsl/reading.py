"""A program's reading in English, derived from its checked tree."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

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
    whole: str = ""
    key: str = ""


def reading(call: Call, vocabulary: Vocabulary, labels: Labels) -> str:
    phrase = _read(call, vocabulary, labels)
    text = f"{phrase.text}, for each {phrase.key}" if call.type.kind is Kind.TABLE else phrase.text
    return text[:1].upper() + text[1:]


def _read(node: Call | Literal, vocabulary: Vocabulary, labels: Labels) -> _Phrase:
    if isinstance(node, Literal):
        return _Phrase(_literal(node, vocabulary, labels))
    source, *rest = (_read(argument, vocabulary, labels) for argument in node.arguments)
    arguments = [
        f"({phrase.text})" if isinstance(argument, Call) and argument.size > 4 else phrase.text
        for phrase, argument in zip(rest, node.arguments[1:], strict=True)
    ]
    template = (node.operator.reads_not if node.negated else node.operator.reads) or ""
    bare = source.bare or source.text
    parts = {"people": source.people, "bare": bare, "whole": source.whole, "key": source.key}
    text = template.format(source.text, *arguments, **parts, figure=source.text.removeprefix("the "))
    match node.operator_id:
        case "per" | "for_each":
            return replace(source, key=arguments[0])
        case "per_pair":
            return replace(source, key="pair")
        case "of_which":
            return _Phrase(text, whole=source.text, key=source.key)
        case "by" if node.negated:
            return replace(source, text=text, bare=bare, people=f"{source.people} other than {arguments[0]}")
        case "by" if source.people == "people":
            people = "students" if arguments[0] == "students" else f"those among {arguments[0]}"
            return replace(source, text=text, bare=bare, people=people)
        case "recipient":
            return replace(source, text=text, bare=None, people="people")
    if node.type.kind in (Kind.FACTS, Kind.SPLIT):
        return replace(source, text=text, bare=template.format(bare, *arguments, **parts))
    return _Phrase(text, key=source.key)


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
