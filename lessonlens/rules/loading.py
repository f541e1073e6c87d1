"""The built-in rules with a school's own, checked and put in the order in which they fire."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from lessonlens.archive.store import Archive
from lessonlens.dsl.checker import Call, check
from lessonlens.dsl.declarations import Kind
from lessonlens.dsl.operators.sources import ROLES
from lessonlens.dsl.syntax import Pipeline, Program, ProgramError, Word, parse
from lessonlens.rules.statements import FOUND, Clause, Question, Rule, Wordings, read_rules
from lessonlens.schema.errors import InputError
from lessonlens.schema.vocabulary import VOCABULARY, Predicate, Vocabulary, extended

BUILT_IN = Path(__file__).with_name("library")
_ORDER = ("difficulty", "participation", "coaching", "collaboration", "affect", "summary")
_Files = tuple[tuple[str, str], ...]
"""Each one's name and text."""
_GIVES = {"try": Kind.TRUTH, "line": None}


@dataclass(frozen=True)
class Library:
    rules: Mapping[str, Rule]
    """Each comes after those that it uses."""
    questions: Mapping[str, Question]
    wordings: Mapping[str, list[str]]
    vocabulary: Vocabulary
    """With the rules' predicates, and those of a school's own that they use."""
    calls: Mapping[tuple[str, Clause], Call]

    def behind(self, names: Iterable[str], keywords: tuple[str, ...] = ()) -> set[str]:
        """These predicates, and all that they are derived from, through any clause or only through some."""
        found, left = set[str](), list(names)
        while left:
            if (name := left.pop()) not in found:
                found.add(name)
                clauses = self.rules[name].clauses if name in self.rules else []
                for clause in (clause for clause in clauses if not keywords or clause.keyword in keywords):
                    left += self.calls[name, clause].predicates()
        return found

    def needed(self, names: Iterable[str]) -> list[Rule]:
        behind = self.behind(names)
        return [rule for rule in self.rules.values() if rule.name in behind]


def built_in_files() -> list[Path]:
    return [BUILT_IN / f"{name}.rules" for name in _ORDER]


def library_of(archive: Archive) -> Library:
    return load_library(archive.rule_files(), tuple(archive.policy.alerts.never))


def built_in_names() -> set[str]:
    return set(load_library((), ()).rules)


@lru_cache(maxsize=8)
def load_library(own_files: _Files = (), never: tuple[str, ...] = ()) -> Library:
    built_in = tuple((path.name, path.read_text(encoding="utf-8")) for path in built_in_files())
    library = library_from(built_in, own_files, never)
    for rule in (rule for rule in library.rules.values() if rule.suggests):
        raise InputError(f"{rule.place}: a rule that `suggests` goes in the folder rules/teaching")
    return library


def library_from(
    built_in: _Files, own_files: _Files, never: tuple[str, ...] = (), inputs: Iterable[str] = ()
) -> Library:
    """A school's rule or question replaces a built-in one of the same name. `never` is the policy's."""
    rules: dict[str, Rule] = {}
    questions: dict[str, Question] = {}
    asked: list[Wordings] = []
    for files in (built_in, own_files):
        places: dict[str, str] = {}
        for item in (item for file, text in files for item in read_rules(text, file)):
            if isinstance(item, Wordings):
                asked.append(item)
                continue
            other_kind = questions if isinstance(item, Rule) else rules
            if item.name in (*VOCABULARY, *ROLES, "it", FOUND, *places, *other_kind):
                raise InputError(f"{item.place}: the name {item.name} is taken{places.get(item.name, '')}")
            places[item.name] = f", at {item.place}"
            if isinstance(item, Rule):
                rules[item.name] = item
            else:
                questions[item.name] = item
    for rule in rules.values():
        rule.clauses += [_policy_clause(condition) for condition in never if rule.of("alert")]
    vocabulary = {**extended([*inputs, *(name for rule in rules.values() for name in rule.uses)])}
    vocabulary |= {name: _predicate(rule) for name, rule in rules.items()}
    calls = {
        (rule.name, clause): _checked(rule.program(clause), clause, {**extended([FOUND]), **vocabulary})
        for rule in rules.values()
        for clause in rule.clauses
    }
    wordings = {name: [question.title] for name, question in questions.items()}
    for more in asked:
        if more.question not in wordings:
            raise InputError(f"{more.place}: there is no question called {more.question}")
        wordings[more.question] += more.texts
    library = Library(_in_order(rules, calls), questions, wordings, vocabulary, calls)
    _check_the_rest(library)
    return library


def _policy_clause(condition: str) -> Clause:
    try:
        if isinstance(pipeline := parse(condition).result, Pipeline):
            return Clause("unless", pipeline, place="the policy's alerts.never")
        raise ProgramError("it must give facts")
    except ProgramError as error:
        raise InputError(f"the policy's alerts.never: {error.advice}") from error


def _predicate(rule: Rule) -> Predicate:
    phrases = (*rule.phrases, rule.plural)
    return Predicate(rule.name, "EVENT", None, rule.plural, rule.meaning or rule.plural, phrases=phrases)


def _checked(program: Program, clause: Clause, vocabulary: Vocabulary) -> Call:
    try:
        call = check(program, vocabulary)
    except ProgramError as error:
        raise InputError(f"{clause.place}: {error.advice}") from error
    assert isinstance(call, Call)
    if (wanted := _GIVES.get(clause.keyword, Kind.FACTS)) not in (None, call.type.kind):
        raise InputError(f"{clause.place}: `{clause.keyword}` must give {wanted and wanted.value}")
    if program.bindings and clause.pipeline.source != Word("it"):
        raise InputError(f"{clause.place}: `{clause.keyword}` starts from `it`, the facts that the rule has found")
    return call


def _in_order(rules: Mapping[str, Rule], calls: Mapping[tuple[str, Clause], Call]) -> dict[str, Rule]:
    sorter = TopologicalSorter({name: set[str]() for name in rules})
    for (name, _), call in calls.items():
        sorter.add(name, *sorted(call.predicates() & rules.keys()))
    try:
        return {name: rules[name] for name in sorter.static_order()}
    except CycleError as error:
        circle = error.args[1]
        raise InputError(f"{rules[circle[0]].place}: a rule can't rest on itself ({' → '.join(circle)})") from error


def _check_the_rest(library: Library) -> None:
    for rule in library.rules.values():
        if not rule.of("when", "also"):
            raise InputError(f"{rule.place}: the rule needs a `when` or an `also`")
        if rule.suggests and not rule.because:
            raise InputError(f"{rule.place}: a rule that `suggests` needs a `because`")
        for clause in rule.of("alert"):
            shown = library.needed(library.calls[rule.name, clause].predicates())
            if any(other.of("alert") or other.is_recommendation for other in shown):
                raise InputError(f"{clause.place}: what is shown in place of an alert must be plain observation")
    for question in library.questions.values():
        own = [Clause("line", question.pipeline, place=question.place)] if question.pipeline else question.clauses
        if not own:
            raise InputError(f"{question.place}: the question needs a program, or a `line`")
        for clause in own:
            _checked(Program(clause.pipeline), clause, library.vocabulary)
