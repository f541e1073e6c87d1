"""Runs one program over some lessons, and says what it found and what that leaves out."""

from contextlib import suppress
from typing import Any

import polars as pl

from lessonlens.dsl.binding import Bindings, SeveralMeanings, bind
from lessonlens.dsl.checker import Call, check
from lessonlens.dsl.declarations import Kind
from lessonlens.dsl.job import Outcome
from lessonlens.dsl.lesson_set import LessonSet
from lessonlens.dsl.needs import recorded_predicates
from lessonlens.dsl.packing import make_job
from lessonlens.dsl.reading import reading
from lessonlens.dsl.syntax import Defer, Program, ProgramError
from lessonlens.policy import seen
from lessonlens.policy.gate import Hypothesis
from lessonlens.policy.nearest import untimed
from lessonlens.policy.support import firmness
from lessonlens.policy.wording import listed, sentence
from lessonlens.sandbox.supervisor import Sandbox
from lessonlens.schema.answers import Answer, Deferral, Evidence, Reading
from lessonlens.schema.vocabulary import POSTURES

_REFUSALS = {
    "policy": Deferral(
        "policy",
        "LessonLens does not diagnose, guess at traits or ability, grade, or judge staff. "
        "It can tell you what was said and done, such as how often a student spoke or asked for help.",
    ),
    "unsupported": Deferral(
        "unsupported",
        "A lesson's facts can't answer that. "
        "Ask who spoke, asked, explained or needed help, when, how often or how long.",
    ),
    "follow_up": Deferral("unsupported", "That seems to follow on from another question. Please ask it in full."),
}
_IS_UNCLEAR = (pl.col("predicate") == "turn") & (pl.col("kind_confidence") < 0.6) & (pl.col("seconds") >= 1)
_MOST_MEANINGS = 8
_LEAST_SHARE = 0.005


def hypotheses(program: Program, probability: float, lessons: LessonSet, sandbox: Sandbox) -> list[Hypothesis]:
    """One hypothesis, or several where a name or an activity fits more than one thing."""
    call = check(program, lessons.vocabulary)
    if isinstance(call, Defer):
        return [Hypothesis(_REFUSALS[call.reason.name].answer(), probability)]
    read = None
    try:
        bindings = bind(call, lessons)
        read = reading(call, lessons.vocabulary, bindings.labels)
        if program.scope:
            read += f", in {listed([header.lesson for header in lessons.headers])}"
        return [Hypothesis(_answer(program, call, read, bindings, lessons, sandbox), probability)]
    except Deferral as deferral:
        answer = deferral.answer(read or reading(call, lessons.vocabulary, {}), str(program))
        if deferral.reason == "not_observed" and (nearest := _nearest_answerable(program, lessons)):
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
    return [found for variant in variants for found in hypotheses(variant, share, lessons, sandbox)]


def _nearest_answerable(program: Program, lessons: LessonSet) -> Reading | None:
    for nearer in (other for other in untimed(program) if other != program):
        with suppress(ProgramError, Deferral, SeveralMeanings):
            call = check(nearer, lessons.vocabulary)
            if isinstance(call, Call) and len((bindings := bind(call, lessons)).left_out) < len(lessons.headers):
                return Reading(reading=reading(call, lessons.vocabulary, bindings.labels), program=str(nearer))
    return None


def _answer(
    program: Program, call: Call, read: str, bindings: Bindings, lessons: LessonSet, sandbox: Sandbox
) -> Answer:
    bindings.leave_out(seen.out_of_view(call, bindings, lessons, _rests_on_the_class_list(call)), "not_observed")
    if len(bindings.left_out) == len(lessons.headers):
        lesson, (reason, why) = min(bindings.left_out.items(), key=lambda item: item[1][0] != "unknown_name")
        where = (
            "This lesson can't answer that"
            if len(lessons.headers) == 1
            else f"No lesson can answer that. In “{lesson}”"
        )
        raise Deferral(reason, f"{where}: {why}.")
    outcome = sandbox.run(make_job(call, lessons, bindings))
    value = _value(outcome.values[0], call, lessons)
    firm = firmness(outcome.values, call.type)
    is_filmed = any(header.lesson not in bindings.left_out for header in seen.filmed(call, lessons))
    is_recorded = any(header.recorded_with for header in lessons.headers)
    if is_recorded and call.type.kind is Kind.NAMES and not value and outcome.unattributed:
        raise Deferral("not_observed", "It happened, but at a seat or in a voice that has no name.")
    notes = _caveats(call, outcome, bindings, lessons) + [seen.CAVEAT] * is_filmed
    return Answer(
        status="answered",
        value=value,
        text=" ".join([sentence(read, value, call.type, firm), *notes]),
        notes=notes,
        unit=call.type.unit,
        per=call.type.key if call.type.kind is Kind.TABLE else None,
        near_misses=_evidence(outcome.near_misses, lessons),
        reading=read,
        program=str(program),
        support=min(firm.chance * bindings.certainty, seen.MOST_SUPPORT if is_filmed else 1),
        evidence=_evidence(outcome.evidence, lessons),
        evidence_total=outcome.evidence_total,
        possibly=firm.possibly,
        range=firm.range,
        left_out={lesson: why for lesson, (_, why) in bindings.left_out.items()},
    )


def _evidence(rows: list[int], lessons: LessonSet) -> list[Evidence]:
    return [
        Evidence(fact=fact.pop("id"), speaker=fact.pop("person"), text=fact.pop("text") or fact["turn_text"], **fact)
        for fact in _facts(rows, lessons)
    ]


def _facts(rows: list[int], lessons: LessonSet) -> list[dict[str, Any]]:
    columns = ["id", "lesson", "predicate", "person", "turn", "start", "end", "text", "turn_text", "confidence"]
    return lessons.facts.select(columns)[pl.Series(rows, dtype=pl.UInt32)].to_dicts()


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
            for fact in _facts(value, lessons):
                moment = {key: fact[key] for key in ("lesson", "turn", "start", "predicate")}
                moment |= {"speaker": fact["person"], "text": fact["turn_text"]}
                moment |= {"value": fact["text"]} if fact["turn"] is None and fact["text"] else {}
                moments.setdefault((fact["lesson"], fact["turn"] or fact["id"]), moment)
            return list(moments.values())
    return value


def _caveats(call: Call, outcome: Outcome, bindings: Bindings, lessons: LessonSet) -> list[str]:
    """What the value does not cover. Where that could make it unfair to a student, the answer is deferred."""
    if outcome.against_absence:
        raise Deferral(
            "not_observed",
            f"I can't say who didn't: {outcome.against_absence} of these have no named speaker, and could be anyone's.",
        )
    caveats = []
    if outcome.unmarked_lessons:
        everywhere = outcome.unmarked_lessons == len(lessons.headers) - len(bindings.left_out)
        if everywhere or any(step.operator_id in ("who_not", "per") for step in call.walk()):
            where = "here" if everywhere else f"in {outcome.unmarked_lessons} of these lessons; ask about one lesson"
            raise Deferral("unknown_name", f"The moment that “before” or “after” refers to never happens {where}.")
    if outcome.unattributed:
        names = {name for step in call.walk() for name in step.type.predicates}
        what = lessons.vocabulary[names.pop()].plural if len(names) == 1 else "moments"
        verb = "has" if outcome.unattributed == 1 else "have"
        caveats.append(f"This is among named speakers: {outcome.unattributed} of the {what} {verb} an unnamed speaker.")
    no_roster = any(not h.everyone_listed for h in lessons.headers if h.lesson not in bindings.left_out)
    if no_roster and _rests_on_the_class_list(call):
        if recorded_predicates(call, lessons) == {"turn"} and _asks_who_never_spoke(call):
            raise Deferral(
                "not_observed",
                "A transcript lists only those who spoke, so I can't say who was silent. Import it with --roster FILE.",
            )
        caveats.append("There is no roster, so this covers only the students who spoke.")
    reads_words = recorded_predicates(call, lessons) - {"turn", "board_text", *POSTURES} or bindings.found
    if reads_words and (
        unclear := lessons.facts.filter(_IS_UNCLEAR, ~pl.col("lesson").is_in(list(bindings.left_out))).height
    ):
        caveats.append(f"{unclear} {'turn was' if unclear == 1 else 'turns were'} too hard to hear, and may hold more.")
    if bindings.left_out:
        lesson, (_, why) = next(iter(bindings.left_out.items()))
        caveats.append(f"It leaves out {listed([f'“{name}”' for name in bindings.left_out])} (for “{lesson}”, {why}).")
    return caveats


def _rests_on_the_class_list(call: Call) -> bool:
    def lists_students(step: Call) -> bool:
        source = step.arguments[0]
        from_class = isinstance(source, Call) and source.operator_id == "people_in_role"
        return (
            from_class or step.operator_id == "who_not" or (step.type.kind is Kind.TABLE and step.type.key == "person")
        )

    tops = {"most", "top"}
    return call.operator_id == "people_in_role" or (
        call.operator_id not in tops and any(map(lists_students, call.walk()))
    )


def _asks_who_never_spoke(call: Call) -> bool:
    steps = {step.operator_id for step in call.walk()}
    narrowed = any(step.operator.reads_not and step.operator_id != "by" for step in call.walk())
    none = any(literal.value == 0 for literal in call.literals()) or bool(steps & {"who_not", "but_not"})
    return none and not narrowed and "people_named" not in steps
