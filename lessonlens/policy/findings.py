"""Runs one program under the policy, for every part of a lesson set at once.

Chat, `run`, batch, the API and exports all get their answers from here.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple

import polars as pl

from lessonlens.dsl.bindings import Bindings, SeveralMeanings, Understanding
from lessonlens.dsl.checker import Call
from lessonlens.dsl.declarations import Kind
from lessonlens.dsl.job import Outcome
from lessonlens.dsl.lesson_set import LessonSet
from lessonlens.dsl.needs import recorded_predicates
from lessonlens.dsl.packing import make_jobs
from lessonlens.dsl.reading import reading
from lessonlens.dsl.resolving import bind
from lessonlens.dsl.values import CASES_OF_A_PART
from lessonlens.policy import seen
from lessonlens.policy.caveats import reads_words, rests_on_the_class_list
from lessonlens.policy.circumstances import Circumstances, Grounds, grounds, sources
from lessonlens.policy.evidence import NO_ROWS, stored_rows
from lessonlens.policy.judgements import judges
from lessonlens.policy.qualifying import Qualifications, qualified
from lessonlens.policy.reasoning import Reasoner
from lessonlens.policy.support import Firmness, firmness, widened
from lessonlens.policy.withholding import Withheld, withheld
from lessonlens.schema.answers import Deferral

_PLAIN_GROUNDS, _NONE_WITHHELD = Grounds(), Withheld()
_MOMENT = ("lesson", "turn", "start", "predicate", "speaker")


class Finding(NamedTuple):
    """A value that the policy lets through to the gate."""

    reading: str
    value: Any
    firm: Firmness
    qualified: Qualifications
    support: float
    least_support: float
    evidence_total: int


class Deferred(NamedTuple):
    reading: str
    deferral: Deferral


@dataclass(frozen=True)
class Findings:
    call: Call
    bindings: Bindings
    by_part: list[Finding | Deferred | SeveralMeanings]
    outcome: Outcome
    evidence: pl.DataFrame
    """For each part that has any, the `rows` of the stored facts that it cites."""


def find(call: Call, reasoner: Reasoner) -> Findings:
    lessons, rules = reasoner.derive(call.predicates()), reasoner.library.needed(call.predicates())
    bindings, recorded = bind(call, lessons, reasoner.is_spelled_right), recorded_predicates(call, lessons.vocabulary)
    reads, limits = reasoner.library.behind(recorded, ("when",)), reasoner.policy.recognition
    bindings.leave_out(seen.out_of_view(call, reads, bindings, rests_on_the_class_list(call)), "not_observed")
    if any(rule.of("alert") for rule in rules):
        bindings.left_out |= {lesson: ("policy", why) for lesson, why in reasoner.without_agreement.items()}
    outcome = reasoner.sandbox.outcome(make_jobs(call, lessons, bindings))
    cited = outcome.get("evidence", NO_ROWS)
    evidence = stored_rows(cited, reasoner)

    @cache
    def understood(meanings: Understanding) -> tuple[str, float]:
        return reading(call, lessons.vocabulary, meanings.labels), meanings.certainty

    qualify = cache(partial(qualified, call, rules, reads, reads_words(reads, bindings), reasoner))
    least_if_noisy = limits.noisy_support * reads_words(recorded, bindings)
    made_from, cites, held = (
        sources(bindings, reasoner),
        grounds(cited, evidence, reasoner),
        withheld(rules, bindings, reasoner),
    )
    counts, values_of = _counts(outcome, evidence), _values(outcome, call)
    shown = _shown(call, lessons, outcome, judges(call, reasoner.library))
    left_out = () if lessons.apart else tuple((lesson, why) for lesson, (_, why) in bindings.left_out.items())

    def of_part(part: int) -> Finding | Deferred | SeveralMeanings:
        if failure := bindings.failed.get(part):
            return Deferred(understood(Understanding())[0], failure) if isinstance(failure, Deferral) else failure
        (read, certainty), source = understood(bindings.understanding(part)), made_from[part]
        if part not in counts or source is None:
            return Deferred(read, _no_lesson(bindings, part))
        resamplings, total, *unsettled = counts[part]
        values = values_of(part, resamplings)
        grounded, kept_back = cites.get(part, _PLAIN_GROUNDS), held.get(part, _NONE_WITHHELD)
        allowed = qualify(Circumstances(source, grounded, kept_back, left_out, not values[0], *unsettled))
        if isinstance(allowed, Deferral):
            return Deferred(read, allowed)
        value, firm = shown(part, values[0]), firmness(values, call.type)
        if firm.range and "weak recognition" in allowed.policies:
            firm = widened(firm, value, call.type)
        least = least_if_noisy * (lessons.recognition[part] < limits.noisy_below)
        return Finding(read, value, firm, allowed, allowed.support(firm.chance * certainty), least, total)

    return Findings(call, bindings, [of_part(part) for part in range(len(lessons.parts))], outcome, evidence)


def _no_lesson(bindings: Bindings, part: int) -> Deferral:
    headers = bindings.lessons.parts[part]
    lesson = min((header.lesson for header in headers), key=lambda one: bindings.left_out[one][0] != "unknown_name")
    reason, why = bindings.left_out[lesson]
    one, several = "This lesson can't answer that", f"No lesson can answer that. In “{lesson}”"
    return Deferral(reason, f"{one if len(headers) == 1 else several}: {why}.")


def _counts(outcome: Outcome, evidence: pl.DataFrame) -> dict[int, Sequence[int]]:
    if not outcome:
        return {}
    counts = outcome["counts"]
    if evidence is not outcome["evidence"]:
        for rows, sign in ((evidence, 1), (outcome["evidence"], -1)):
            sizes = counts.join(rows, on="part", how="left", maintain_order="left")["rows"].list.len().fill_null(0)
            counts = counts.with_columns(pl.col("evidence_total") + sizes.cast(pl.Int64) * sign)
    return dict(zip(counts["part"].to_list(), counts.drop("part").rows(), strict=True))


def _values(outcome: Outcome, call: Call) -> Callable[[int, int], list[Any]]:
    """For a part: its value, followed by what that became in each resampling."""
    cases, *columns = [column.to_list() for column in outcome["values"]] if outcome else [[], [], []]
    cells: Iterable[Any]
    empty: Any
    match call.type.kind:
        case Kind.TABLE:
            cells, empty = map(dict, map(zip, *columns)), {}
        case Kind.NAMES | Kind.FACTS:
            cells, empty = iter(columns[0]), []
        case _:
            cells, empty = (figures[0] for figures in columns[0]), None
    of_case = dict(zip(cases, cells, strict=True))
    return lambda part, more: [of_case.get(part * CASES_OF_A_PART + sample, empty) for sample in range(more + 1)]


def _shown(call: Call, lessons: LessonSet, outcome: Outcome, is_nameless: bool) -> Callable[[int, Any], Any]:
    """From a part and its value as it was computed, to the value of its answer."""
    match call.type.kind:
        case Kind.NUMBER:
            return lambda _, number: number if number is None else _plain(number)
        case Kind.TABLE if call.type.key == "lesson" and not lessons.apart:
            return lambda _, table: {lesson: _plain(table[lesson]) for lesson in lessons.ids if lesson in table}
        case Kind.TABLE:
            return lambda _, table: {key: _plain(number) for key, number in table.items()}
        case Kind.NAMES if call.operator.is_superlative:
            return lambda _, names: names or None
        case Kind.FACTS if outcome:
            moments = _moments(outcome["values"].filter(pl.col("case") % CASES_OF_A_PART == 0), lessons, is_nameless)
            return lambda part, _: moments.get(part, [])
    return lambda _, value: value


def _plain(number: float) -> float:
    return int(number) if number.is_integer() else round(number, 6)


def _moments(standing: pl.DataFrame, lessons: LessonSet, is_nameless: bool) -> dict[int, list[dict[str, Any]]]:
    facts = lessons.facts.select(*_MOMENT, "id", text="turn_text", value="text")[standing["key"].explode().drop_nulls()]
    rows, found = (facts.with_columns(speaker=None) if is_nameless else facts).iter_rows(named=True), {}
    for case, size in standing.select("case", pl.col("key").list.len()).iter_rows():
        moments: dict[object, dict[str, Any]] = {}
        for moment in islice(rows, size):
            fact = moment.pop("id")
            if moment["turn"] is not None or not moment["value"]:
                del moment["value"]
            moments.setdefault((moment["lesson"], moment["turn"] or fact), moment)
        found[case // CASES_OF_A_PART] = list(moments.values())
    return found
