"""A rule file as rules and questions, before their programs are checked."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from lessonlens.dsl.syntax import Pipeline, Program, ProgramError, Statement, Word, parse_statements
from lessonlens.schema.errors import InputError
from lessonlens.schema.teaching import ACTIONS

# What follows each keyword: a name, strings, and a program after a colon. A "?" marks a part that can be left out.
_SHAPES = {
    "section": "text",
    "rule": "name text",
    "means": "text",
    "called": "text",
    "uses": "name",
    "for": "name",
    "alert": "program",
    "recommendation": "",
    "suggests": "name",
    "overrides": "name",
    "because": "text",
    "when": "program",
    "also": "program",
    "unless": "program",
    "citing": "program",
    "against": "text program",
    "question": "name text program?",
    "line": "text program",
    "try": "text program",
    "asked": "name text",
}
FOUND = "found_by_the_rule"
_SUBJECTS = ("each_student", "class")
_SHOWN = {"name": "NAME", "text": '"words"', "program": ": PROGRAM"}


@dataclass(frozen=True)
class Clause:
    keyword: str
    pipeline: Pipeline
    text: str = ""
    place: str = ""


@dataclass
class Rule:
    name: str
    plural: str
    place: str
    section: str
    meaning: str = ""
    phrases: list[str] = field(default_factory=list)
    uses: list[str] = field(default_factory=list)
    """Predicates of a school's own."""
    subject: str | None = None
    is_recommendation: bool = False
    clauses: list[Clause] = field(default_factory=list)
    suggests: str | None = None
    """A teaching rule's action."""
    overrides: list[str] = field(default_factory=list)
    because: str = ""

    @property
    def version(self) -> str:
        """Changes with what the rule says, so that a teacher's decision about it doesn't outlast that."""
        said = [self.meaning, *(f"{clause.keyword} {clause.pipeline}" for clause in self.clauses)]
        return f"{self.name} {zlib.crc32(repr(said).encode()):08x}"

    def of(self, *keywords: str) -> list[Clause]:
        return [clause for clause in self.clauses if clause.keyword in keywords]

    def program(self, clause: Clause) -> Program:
        """In a clause that tests what the rule has found, `it` is those facts."""
        tests = clause.keyword in ("unless", "citing", "against")
        return Program(clause.pipeline, ((Word("it"), Pipeline(Word(FOUND))),) * tests)


@dataclass
class Question:
    """One program, or a report of several lines."""

    name: str
    title: str
    place: str
    section: str
    pipeline: Pipeline | None
    clauses: list[Clause] = field(default_factory=list)


@dataclass(frozen=True)
class Wordings:
    question: str
    texts: tuple[str, ...]
    place: str


def read_rules(text: str, file: str) -> list[Rule | Question | Wordings]:
    found: list[Rule | Question | Wordings] = []
    section = "Your school's rules"
    for statement, place in _checked(text, file):
        keyword, name, words = statement.keyword.name, statement.name, " ".join(statement.texts)
        match keyword, found[-1] if found else None:
            case "section", _:
                section = words
            case "rule", _:
                found.append(Rule(name, words, place, section))
            case "question", _:
                found.append(Question(name, words, place, section, statement.pipeline))
            case "asked", _:
                found.append(Wordings(name, statement.texts, place))
            case "line" | "try", Question(pipeline=None) as report if statement.pipeline:
                report.clauses.append(Clause(keyword, statement.pipeline, words, place))
            case "line" | "try", _:
                raise InputError(f"{place}: `{keyword}` goes under a `question` that has no program of its own")
            case _, Rule() as rule:
                _add(rule, statement, place)
            case _:
                raise InputError(f"{place}: `{keyword}` goes under a `rule`")
    return found


def _add(rule: Rule, statement: Statement, place: str) -> None:
    if statement.pipeline:
        rule.clauses.append(Clause(statement.keyword.name, statement.pipeline, " ".join(statement.texts), place))
    match statement.keyword.name:
        case "means":
            rule.meaning = " ".join(statement.texts)
        case "called":
            rule.phrases += statement.texts
        case "uses":
            rule.uses.append(statement.name)
        case "recommendation":
            rule.is_recommendation = True
        case "suggests" if statement.name in ACTIONS:
            rule.suggests = statement.name
        case "suggests":
            raise InputError(f"{place}: `suggests` takes one of {', '.join(ACTIONS)}")
        case "overrides":
            rule.overrides.append(statement.name)
        case "because":
            rule.because = " ".join(statement.texts)
        case "for" if statement.name in _SUBJECTS:
            rule.subject = statement.name
        case "for":
            raise InputError(f"{place}: `for` takes {' or '.join(_SUBJECTS)}")


def _checked(text: str, file: str) -> Iterator[tuple[Statement, str]]:
    def place(position: int | None) -> str:
        return f"{file}, line {text.count(chr(10), 0, position or 0) + 1}"

    try:
        for statement in parse_statements(text):
            keyword = statement.keyword
            if keyword.name not in _SHAPES:
                raise ProgramError(f"no statement starts with {keyword}", keyword.position, keyword.name, _SHAPES)
            shape = _SHAPES[keyword.name].split()
            has = {"name": statement.name, "text": statement.texts, "program": statement.pipeline}
            if any(bool(given) != (part in shape) and f"{part}?" not in shape for part, given in has.items()):
                form = " ".join([keyword.name, *(_SHOWN[part.rstrip("?")] for part in shape)]).replace(" :", ":")
                raise ProgramError(f"write it as `{form};`", keyword.position)
            yield statement, place(keyword.position)
    except ProgramError as error:
        raise InputError(f"{place(error.position)}: {error.advice}") from error
