"""From what a program found in one part of some lessons, to an answer with its words and its quotes."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

import polars as pl

from lessonlens.dsl.bindings import SeveralMeanings
from lessonlens.dsl.checker import Call, check
from lessonlens.dsl.declarations import Kind
from lessonlens.dsl.reading import reading
from lessonlens.dsl.resolving import bind
from lessonlens.dsl.syntax import Defer, Pipeline, Program, ProgramError, Stage, Text, Word
from lessonlens.dsl.values import CASES_OF_A_PART
from lessonlens.policy.evidence import derivations, evidence, rows_of, stored_rows
from lessonlens.policy.findings import Deferred, Finding, Findings, find
from lessonlens.policy.gate import Hypothesis, Thresholds, decide
from lessonlens.policy.ideas import ideas
from lessonlens.policy.judgements import NOT_AN_ALERT, judges, nameless, tells_people_apart, through_alerts
from lessonlens.policy.nearest import untimed
from lessonlens.policy.reasoning import Reasoner
from lessonlens.policy.refusals import REFUSALS, is_forbidden
from lessonlens.policy.reports import report
from lessonlens.policy.wording import in_words, listed
from lessonlens.rules.statements import Question
from lessonlens.schema.answers import MAX_EVIDENCE, Answer, Deferral, Reading

_MOST_MEANINGS = 8
_MOST_NAMED = 5
_LEAST_SHARE = 0.005


class Answering:
    """A program runs once, however many of the parts are then answered."""

    def __init__(self, reasoner: Reasoner) -> None:
        self.reasoner = reasoner
        self._find: Callable[[Call], Findings] = cache(partial(find, reasoner=reasoner))

    def answer(self, program: Program, understood: float = 1.0, part: int = 0) -> Answer:
        """Its author chose the reading; only a name that fits two people leaves that in doubt."""
        thresholds = Thresholds(reading=Thresholds.reading * understood).under(self.reasoner.policy)
        return decide(self.hypotheses(program, 1.0, part), lambda pool: pool.probability * understood, thresholds)

    def findings(self, program: Program) -> Findings | Question | Deferral:
        """Or the report that it names, or why it is refused."""
        library, program = self.reasoner.library, self._spelled_out(program)
        match program.result:
            case Pipeline(Word(name), ()) if name in library.questions:
                return library.questions[name]
        call = check(program, self.reasoner.lessons.vocabulary)
        if isinstance(call, Defer):
            return REFUSALS[call.reason.name]
        if any(is_forbidden(name, self.reasoner.policy) for name in library.behind(call.predicates())):
            return REFUSALS["policy"]
        if judges(call, library) and tells_people_apart(call, library):
            return NOT_AN_ALERT if (guarded := through_alerts(program)) == program else self.findings(guarded)
        return self._find(call)

    def _spelled_out(self, program: Program) -> Program:
        match program.result:
            case Pipeline(Word(name), ()) if (saved := self.reasoner.library.questions.get(name)) and saved.pipeline:
                return Program(saved.pipeline, scope=program.scope)
        return program

    def hypotheses(self, program: Program, probability: float, part: int = 0) -> list[Hypothesis]:
        """One hypothesis, or several where a name or an activity fits more than one thing."""
        program, found = self._spelled_out(program), self.findings(program)
        if isinstance(found, Question):
            whole = report(found, replace(program, bindings=()), lambda line: self.answer(line, part=part))
            return [Hypothesis(whole, probability)]
        if isinstance(found, Deferral):
            return [Hypothesis(found.answer(), probability)]
        match found.by_part[part]:
            case Finding() as finding:
                answer = self._answered(program, found, finding, part)
                answer = nameless(answer) if judges(found.call, self.reasoner.library) else answer
                return [Hypothesis(answer, probability, least_support=finding.least_support)]
            case Deferred() as deferred:
                return [Hypothesis(self._deferred(program, found, deferred, part), probability)]
            case SeveralMeanings(text, meanings):
                swaps = [{text: meaning} for meaning in meanings]
        share = probability / len(swaps)
        if len(swaps) > _MOST_MEANINGS or share < _LEAST_SHARE:
            text = "A name here fits too many people or activities. Give it in full, or choose a lesson."
            return [Hypothesis(Deferral("unknown_name", text).answer(), probability)]
        variants = (program.with_texts(lambda text, swap=swap: swap.get(text, text)) for swap in swaps)  # type: ignore[misc]
        return [one for variant in variants for one in self.hypotheses(variant, share, part)]

    def _reading(self, read: str, program: Program) -> str:
        ids = self.reasoner.lessons.ids
        if len(ids) <= _MOST_NAMED or not program.scope:
            return f"{read}, in {listed(ids)}" if program.scope else read
        whose = [part.partition(":")[2] for part in program.scope if part.startswith(("class:", "teacher:"))]
        span = f"of {listed(whose)}" if whose and all(whose) else f"from {ids[0]} to {ids[-1]}"
        return f"{read}, in {len(ids):,} lessons {span}"

    def _answered(self, program: Program, found: Findings, finding: Finding, part: int) -> Answer:
        reasoner, lessons, call, outcome = self.reasoner, self.reasoner.lessons, found.call, found.outcome
        rows, read = rows_of(found.evidence, part), self._reading(finding.reading, program)
        near = rows_of(stored_rows(outcome["near_misses"].filter(part=part), reasoner), part)
        grouped = []
        if call.type.kind is Kind.FACTS and call.type.predicates == {"failed_attempt"}:
            mistakes = outcome["values"].filter(pl.col("case") == part * CASES_OF_A_PART)["key"].explode().drop_nulls()
            grouped = ideas(mistakes.head(MAX_EVIDENCE).to_list(), lessons)
        result = in_words(finding.value, call.type, finding.firm)
        result += f"; about {listed([f'{idea.about} ({len(idea.quotes)})' for idea in grouped])}" * bool(grouped)
        return Answer(
            status="answered",
            value=finding.value,
            text=" ".join([f"{read}: {result}.", *finding.qualified.notes]),
            result=result,
            notes=finding.qualified.notes,
            unit=call.type.unit,
            per=call.type.key if call.type.kind is Kind.TABLE else None,
            near_misses=evidence([row for row in near if row not in rows], lessons),
            reading=read,
            program=str(program),
            support=finding.support,
            evidence=evidence(rows[:MAX_EVIDENCE], lessons),
            evidence_total=finding.evidence_total,
            possibly=finding.firm.possibly,
            range=finding.firm.range,
            left_out={} if lessons.apart else {lesson: why for lesson, (_, why) in found.bindings.left_out.items()},
            derived=derivations(rows_of(outcome["evidence"], part), reasoner),
            ideas=grouped,
            policies=finding.qualified.policies,
        )

    def _deferred(self, program: Program, found: Findings, deferred: Deferred, part: int) -> Answer:
        answer = deferred.deferral.answer(self._reading(deferred.reading, program), str(program))
        if answer.reason in ("policy", "low_support"):
            return self._with_what_was_observed(answer, program, found, part)
        if answer.reason == "not_observed" and not self.reasoner.lessons.apart and (nearest := self._nearest(program)):
            answer.readings = [nearest]
            answer.text += f" The nearest that it can answer: {nearest.reading[0].lower()}{nearest.reading[1:]}."
        return answer

    def _with_what_was_observed(self, answer: Answer, program: Program, found: Findings, part: int) -> Answer:
        """Every such moment, and not only those behind a withheld alert, which would give it away."""
        rules = self.reasoner.library.needed(found.call.predicates())
        shown = next((clause.pipeline for rule in reversed(rules) for clause in rule.of("alert")), None)
        if shown is None:
            return answer.model_copy(update={"policies": ["confirmation"]})
        if len(named := found.bindings.understanding(part).named("person")) == 1:
            shown = replace(shown, stages=(*shown.stages, Stage("by", (Text(named[0]),))))
        observed = self.hypotheses(Program(shown, scope=program.scope), 1.0, part)[0].answer
        answer.policies = ["alert withheld"]
        if observed.status == "answered" and observed.reading and observed.program:
            answer.text += f" What was observed: {observed.text[0].lower()}{observed.text[1:]}"
            answer.evidence, answer.evidence_total = observed.evidence, observed.evidence_total
            answer.readings = [Reading(reading=observed.reading, program=observed.program)]
        return answer

    def _nearest(self, program: Program) -> Reading | None:
        """The nearest program that the lessons can answer."""
        lessons = self.reasoner.lessons
        for nearer in (other for other in untimed(program) if other != program):
            with suppress(ProgramError):
                call = check(nearer, lessons.vocabulary)
                if isinstance(call, Call) and (bindings := bind(call, lessons)).open_parts():
                    read = reading(call, lessons.vocabulary, bindings.understanding(0).labels)
                    return Reading(reading=read, program=str(nearer))
        return None
