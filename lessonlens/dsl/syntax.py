"""Programs as text and as trees."""

import json
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken, v_args
from rapidfuzz import fuzz, process

from lessonlens.schema.errors import InputError

MAX_CHARACTERS = 10_000
MAX_NESTING = 20
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"')


class ProgramError(InputError):
    """What is wrong and where, for a person or for the repair step."""

    def __init__(self, cause: str, position: int | None = None, wrong: str = "", valid: Collection[str] = ()) -> None:
        nearest = process.extractOne(wrong, list(valid), scorer=fuzz.ratio, score_cutoff=60)
        self.cause, self.position, self.suggestion = cause, position, nearest[0] if nearest else None
        hint = f"; did you mean {self.suggestion}?" if self.suggestion else ""
        where = "" if position is None else f", character {position + 1}"
        self.advice = cause + hint
        super().__init__(f"program{where}: {self.advice}")


@dataclass(frozen=True)
class Word:
    name: str
    position: int = field(default=0, compare=False)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Text:
    value: str
    position: int = field(default=0, compare=False)

    def __str__(self) -> str:
        return json.dumps(self.value, ensure_ascii=False)


@dataclass(frozen=True)
class Quantity:
    number: float
    unit: str | None
    position: int = field(default=0, compare=False)

    def __str__(self) -> str:
        return f"{self.number:.9f}".rstrip("0").rstrip(".") + (f" {self.unit}" if self.unit else "")


@dataclass(frozen=True)
class Stage:
    name: str
    arguments: tuple["Argument", ...] = ()
    negated: bool = False
    position: int = field(default=0, compare=False)

    def __str__(self) -> str:
        return " ".join(["not"] * self.negated + [self.name, *map(_bracketed, self.arguments)])


@dataclass(frozen=True)
class Pipeline:
    source: "Word | Text | Pipeline"
    stages: tuple[Stage, ...] = ()

    @property
    def position(self) -> int:
        return self.source.position

    def __str__(self) -> str:
        return " | ".join([_bracketed(self.source), *map(str, self.stages)])


@dataclass(frozen=True)
class Defer:
    reason: Word

    def __str__(self) -> str:
        return f"defer {self.reason}"


@dataclass(frozen=True)
class Program:
    result: Pipeline | Defer
    bindings: tuple[tuple[Word, Pipeline], ...] = ()
    scope: tuple[str, ...] = ()
    """Lesson ids, dates, ranges of dates or "all"; these replace the lesson that it is run on."""

    def __str__(self) -> str:
        scope = [" ".join(["lessons", *(str(Text(part)) for part in self.scope)])] if self.scope else []
        return "; ".join([*scope, *(f"{name} = {value}" for name, value in self.bindings), str(self.result)])

    def with_texts(self, change: Callable[[str], str]) -> "Program":
        """The same program with other strings, which stay strings whatever they hold."""

        return self.rewritten(lambda node: replace(node, value=change(node.value)) if isinstance(node, Text) else node)

    def rewritten(self, change: Callable[[Any], Any]) -> "Program":
        """With `change` applied to every pipeline, source and argument, the innermost first."""

        def changed(node: Any) -> Any:
            if isinstance(node, Pipeline):
                stages = (replace(stage, arguments=tuple(map(changed, stage.arguments))) for stage in node.stages)
                node = Pipeline(changed(node.source), tuple(stages))
            return change(node)

        return Program(changed(self.result), tuple((name, changed(value)) for name, value in self.bindings), self.scope)


@dataclass(frozen=True)
class Statement:
    """Of a rule file."""

    keyword: Word
    name: str
    texts: tuple[str, ...]
    pipeline: Pipeline | None


Argument = Word | Text | Quantity | Pipeline


def _bracketed(node: Argument) -> str:
    if isinstance(node, Pipeline):
        return f"({node})" if node.stages else _bracketed(node.source)
    return str(node)


@v_args(inline=True)
class _ToTree(Transformer[Token, Any]):
    def program(self, scope: tuple[str, ...] | None, *parts: Any) -> Program:
        return Program(parts[-1], parts[:-1], scope or ())

    def statements(self, *statements: Statement) -> list[Statement]:
        return list(statements)

    def statement(self, keyword: Word, name: Word | None, *parts: Any) -> Statement:
        return Statement(keyword, name.name if name else "", self.scope(*parts[:-1]), parts[-1])

    def scope(self, *texts: Token) -> tuple[str, ...]:
        return tuple(self.text(text).value for text in texts)

    def binding(self, name: Token, value: Pipeline) -> tuple[Word, Pipeline]:
        return self.word(name), value

    def deferral(self, reason: Token) -> Defer:
        return Defer(self.word(reason))

    def pipeline(self, source: Word | Text | Pipeline, *stages: Stage) -> Pipeline:
        if isinstance(source, Pipeline):
            return Pipeline(source.source, source.stages + stages)
        return Pipeline(source, stages)

    def stage(self, negation: Token | None, name: Token, *arguments: Argument) -> Stage:
        plain = (a.source if isinstance(a, Pipeline) and not a.stages else a for a in arguments)
        return Stage(str(name), tuple(plain), negation is not None, name.start_pos or 0)

    def word(self, token: Token) -> Word:
        return Word(str(token), token.start_pos or 0)

    def text(self, token: Token) -> Text:
        try:
            value: str = json.loads(token, strict=False)
            value.encode()
        except ValueError as error:
            raise ProgramError("this string has a broken \\ escape", token.start_pos or 0) from error
        return Text(value, token.start_pos or 0)

    def quantity(self, number: Token, unit: Token | None) -> Quantity:
        plural = None if unit is None else "percent" if unit == "percent" else unit.removesuffix("s") + "s"
        return Quantity(float(number), plural, number.start_pos or 0)


@cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("language.lark").read_text(encoding="utf-8")
    return Lark(grammar, start=["program", "statements"], parser="lalr", transformer=_ToTree())


def parse(text: str) -> Program:
    if len(text) > MAX_CHARACTERS:
        raise ProgramError(f"it is longer than the limit of {MAX_CHARACTERS} characters", MAX_CHARACTERS)
    program: Program = _parsed(text, "program")
    return program


def parse_statements(text: str) -> list[Statement]:
    return list(_parsed(text, "statements"))


def _parsed(text: str, start: str) -> Any:
    depths = accumulate((character == "(") - (character == ")") for character in _STRING.sub("", text))
    if max(depths, default=0) > MAX_NESTING:
        raise ProgramError(f"brackets nest deeper than the limit of {MAX_NESTING}")
    try:
        return _parser().parse(text, start)
    except UnexpectedInput as error:
        if isinstance(error, UnexpectedToken) and error.token.type == "$END":
            raise ProgramError("it ends too soon", len(text)) from error
        position = error.pos_in_stream or 0
        if text[position] in "“”":
            raise ProgramError('write straight quotes ("), not curly ones', position) from error
        raise ProgramError(f"{text[position:].split()[0][:20]!r} is not expected here", position) from error
