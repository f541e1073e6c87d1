"""Runs one program under the policy. Chat, `run`, batch, the API and exports all get their answers here."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from lessonlens.dsl.binding import Bindings, SeveralMeanings, bind
from lessonlens.dsl.checker import Call, check
from lessonlens.dsl.declarations import Kind
from lessonlens.dsl.lesson_set import LessonSet
from lessonlens.dsl.needs import recorded_predicates
from lessonlens.dsl.packing import make_job
from lessonlens.dsl.reading import reading
from lessonlens.dsl.syntax import Defer, Pipeline, Program, ProgramError, Stage, Text, Word
from lessonlens.policy import seen
from lessonlens.policy.caveats import caveats, reads_words, rests_on_the_class_list
from lessonlens.policy.evidence import derivations, evidence, facts_at, stored_rows
from lessonlens.policy.gate import Hypothesis, Thresholds, decide
from lessonlens.policy.ideas import ideas
from lessonlens.policy.nearest import untimed
from lessonlens.policy.qualifying import Qualifications
from lessonlens.policy.reasoning import Reasoner
from lessonlens.policy.refusals import REFUSALS, is_forbidden
from lessonlens.policy.reports import report
from lessonlens.policy.support import firmness, widened
from lessonlens.policy.withholding import speaks_of_absence, withheld
from lessonlens.policy.wording import in_words, listed
from lessonlens.rules.statements import Rule
from lessonlens.schema.answers import MAX_EVIDENCE, Answer, Deferral, Reading

_MOST_MEANINGS = 8
_LEAST_SHARE = 0.005


def answer_to(program: Program, reasoner: Reasoner, understood: float = 1.0) -> Answer:
    """Its author chose the reading; only a name that fits two people leaves that in doubt."""
    thresholds = Thresholds(reading=Thresholds.reading * understood).under(reasoner.policy)
    return decide(hypotheses(program, 1.0, reasoner), lambda pool: pool.probability * understood, thresholds)


def hypotheses(program: Program, probability: float, reasoner: Reasoner) -> list[Hypothesis]:
    """One hypothesis, or several where a name or an activity fits more than one thing."""
    match program.result:
        case Pipeline(Word(name), ()) if saved := reasoner.library.questions.get(name):
            if not saved.pipeline:
                whole = replace(program, bindings=())
                return [Hypothesis(report(saved, whole, lambda line: answer_to(line, reasoner)), probability)]
            program = Program(saved.pipeline, scope=program.scope)
    call = check(program, reasoner.lessons.vocabulary)
    if isinstance(call, Defer):
        return [Hypothesis(REFUSALS[call.reason.name].answer(), probability)]
    if any(is_forbidden(name, reasoner.policy) for name in reasoner.library.behind(call.predicates())):
        return [Hypothesis(REFUSALS["policy"].answer(), probability)]
    lessons, read, bindings = reasoner.derive(call.predicates()), None, Bindings()
    rules = reasoner.library.needed(call.predicates())
    try:
        bindings = bind(call, lessons)
        read = reading(call, lessons.vocabulary, bindings.labels)
        if program.scope:
            read += f", in {listed([header.lesson for header in lessons.headers])}"
        answer, limits = _answer(program, call, read, bindings, lessons, rules, reasoner), reasoner.policy.recognition
        is_noisy = lessons.recognition < limits.noisy_below and reads_words(
            recorded_predicates(call, lessons), bindings
        )
        return [Hypothesis(answer, probability, least_support=limits.noisy_support * is_noisy)]
    except Deferral as deferral:
        answer = deferral.answer(read or reading(call, lessons.vocabulary, {}), str(program))
        if deferral.reason in ("policy", "low_support"):
            answer = _with_what_was_observed(answer, program, rules, bindings, reasoner)
        elif deferral.reason == "not_observed" and (nearest := _nearest_answerable(program, lessons)):
            answer.readings = [nearest]
            answer.text += f" The nearest that it can answer: {nearest.reading[0].lower()}{nearest.reading[1:]}."
        return [Hypothesis(answer, probability)]
    except SeveralMeanings as several:
        swaps = [{several.text: meaning} for meaning in several.meanings]
    share = probability / len(swaps)
    if len(swaps) > _MOST_MEANINGS or share < _LEAST_SHARE:
        text = "A name here fits too many people or activities. Give it in full, or choose a lesson."
        return [Hypothesis(Deferral("unknown_name", text).answer(), probability)]
    variants = (program.with_texts(lambda text, swap=swap: swap.get(text, text)) for swap in swaps)  # type: ignore[misc]
    return [found for variant in variants for found in hypotheses(variant, share, reasoner)]


def _with_what_was_observed(
    answer: Answer, program: Program, rules: list[Rule], bindings: Bindings, reasoner: Reasoner
) -> Answer:
    """Every such moment, and not only those behind a withheld alert, which would give it away."""
    shown = next((clause.pipeline for rule in reversed(rules) for clause in rule.of("alert")), None)
    if shown is None:
        return answer.model_copy(update={"policies": ["confirmation"]})
    if len(named := [label for column, label in bindings.names.values() if column == "person"]) == 1:
        shown = replace(shown, stages=(*shown.stages, Stage("by", (Text(named[0]),))))
    observed = hypotheses(Program(shown, scope=program.scope), 1.0, reasoner)[0].answer
    answer.policies = ["alert withheld"]
    if observed.status == "answered" and observed.reading and observed.program:
        answer.text += f" What was observed: {observed.text[0].lower()}{observed.text[1:]}"
        answer.evidence, answer.evidence_total = observed.evidence, observed.evidence_total
        answer.readings = [Reading(reading=observed.reading, program=observed.program)]
    return answer


def _nearest_answerable(program: Program, lessons: LessonSet) -> Reading | None:
    for nearer in (other for other in untimed(program) if other != program):
        with suppress(ProgramError, Deferral, SeveralMeanings):
            call = check(nearer, lessons.vocabulary)
            if isinstance(call, Call) and len((bindings := bind(call, lessons)).left_out) < len(lessons.headers):
                return Reading(reading=reading(call, lessons.vocabulary, bindings.labels), program=str(nearer))
    return None


def _answer(
    program: Program,
    call: Call,
    read: str,
    bindings: Bindings,
    lessons: LessonSet,
    rules: list[Rule],
    reasoner: Reasoner,
) -> Answer:
    reads = reasoner.library.behind(recorded_predicates(call, lessons), ("when",))
    bindings.leave_out(seen.out_of_view(call, reads, bindings, lessons, rests_on_the_class_list(call)), "not_observed")
    if any(rule.of("alert") for rule in rules):
        bindings.left_out |= {lesson: ("policy", why) for lesson, why in reasoner.without_agreement.items()}
    _require_a_lesson(bindings, lessons)
    outcome = reasoner.sandbox.run(make_job(call, lessons, bindings))
    derived, held = derivations(outcome.evidence, reasoner), withheld(rules, bindings, reasoner)
    guarded = {rule.name for rule in rules if rule.of("alert") or rule.is_recommendation}
    # With some out of reach, a list of those who have one is only short. A zero or a "who didn't" would be wrong.
    if held.notes and (speaks_of_absence(call) or not any(guarded.intersection(fact.rules) for fact in derived)):
        raise held.deferral()
    value, firm = _value(outcome.values[0], call, lessons), firmness(outcome.values, call.type)
    is_recorded = any(header.recorded_with for header in lessons.headers)
    if is_recorded and call.type.kind is Kind.NAMES and not value and outcome.unattributed:
        raise Deferral("not_observed", "It happened, but at a seat or in a voice that has no name.")
    rows = stored_rows(outcome.evidence, reasoner)
    cited = lessons.facts[pl.Series(rows, dtype=pl.UInt32)]
    headers = [header for header in lessons.headers if header.lesson not in bindings.left_out]
    qualified = Qualifications(headers, caveats(call, reads, outcome, bindings, lessons))
    qualified.add_withheld(held, rules, reasoner)
    qualified.add_recordings(reads, cited)
    qualified.add_doubts(cited, derived, reasoner)
    qualified.add_unobserved(rules, lessons, reasoner)
    if "weak recognition" in qualified.policies and firm.range:
        firm = widened(firm, value, call.type)
    are_mistakes = call.type.kind is Kind.FACTS and call.type.predicates == {"failed_attempt"}
    grouped = ideas(outcome.values[0][:MAX_EVIDENCE], lessons) if are_mistakes else []
    result = in_words(value, call.type, firm)
    result += f"; about {listed([f'{idea.about} ({len(idea.quotes)})' for idea in grouped])}" * bool(grouped)
    return Answer(
        status="answered",
        value=value,
        text=" ".join([f"{read}: {result}.", *qualified.notes]),
        result=result,
        notes=qualified.notes,
        unit=call.type.unit,
        per=call.type.key if call.type.kind is Kind.TABLE else None,
        near_misses=evidence([row for row in stored_rows(outcome.near_misses, reasoner) if row not in rows], lessons),
        reading=read,
        program=str(program),
        support=qualified.support(firm.chance * bindings.certainty),
        evidence=evidence(rows[:MAX_EVIDENCE], lessons),
        evidence_total=outcome.evidence_total + len(rows) - len(outcome.evidence),
        possibly=firm.possibly,
        range=firm.range,
        left_out={lesson: why for lesson, (_, why) in bindings.left_out.items()},
        derived=derived,
        ideas=grouped,
        policies=qualified.policies,
    )


def _require_a_lesson(bindings: Bindings, lessons: LessonSet) -> None:
    if len(bindings.left_out) == len(lessons.headers):
        lesson, (reason, why) = min(bindings.left_out.items(), key=lambda item: item[1][0] != "unknown_name")
        one, several = "This lesson can't answer that", f"No lesson can answer that. In “{lesson}”"
        raise Deferral(reason, f"{one if len(lessons.headers) == 1 else several}: {why}.")


def _value(value: Any, call: Call, lessons: LessonSet) -> Any:
    def plain(number: float | None) -> float | None:
        return int(number) if number is not None and number == int(number) else number and round(number, 6)

    match call.type.kind:
        case Kind.NUMBER:
            return plain(value)
        case Kind.TABLE:
            in_order = [h.lesson for h in lessons.headers if h.lesson in value] if call.type.key == "lesson" else value
            return {key: plain(value[key]) for key in in_order}
        case Kind.NAMES if not value and call.operator.is_superlative:
            return None
        case Kind.FACTS:
            moments: dict[object, dict[str, Any]] = {}
            for fact in facts_at(value, lessons):
                moment = {key: fact[key] for key in ("lesson", "turn", "start", "predicate")}
                moment |= {"speaker": fact["speaker"], "text": fact["turn_text"]}
                moment |= {"value": fact["text"]} if fact["turn"] is None and fact["text"] else {}
                moments.setdefault((fact["lesson"], fact["turn"] or fact["id"]), moment)
            return list(moments.values())
    return value
