"""What a value leaves out."""

import polars as pl

from lessonlens.dsl.binding import Bindings
from lessonlens.dsl.checker import Call
from lessonlens.dsl.declarations import Kind
from lessonlens.dsl.job import Outcome
from lessonlens.dsl.lesson_set import LessonSet
from lessonlens.dsl.needs import recorded_predicates
from lessonlens.policy.wording import listed
from lessonlens.schema.answers import Deferral
from lessonlens.schema.vocabulary import POSTURES

_IS_UNCLEAR = (pl.col("predicate") == "turn") & (pl.col("kind_confidence") < 0.6) & (pl.col("seconds") >= 1)


def caveats(call: Call, reads: set[str], outcome: Outcome, bindings: Bindings, lessons: LessonSet) -> list[str]:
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
        names = call.predicates()
        what = lessons.vocabulary[names.pop()].plural if len(names) == 1 else "moments"
        verb = "has" if outcome.unattributed == 1 else "have"
        caveats.append(f"This is among named speakers: {outcome.unattributed} of the {what} {verb} an unnamed speaker.")
    no_roster = any(not h.everyone_listed for h in lessons.headers if h.lesson not in bindings.left_out)
    if no_roster and rests_on_the_class_list(call):
        if recorded_predicates(call, lessons) == {"turn"} and _asks_who_never_spoke(call):
            raise Deferral(
                "not_observed",
                "A transcript lists only those who spoke, so I can't say who was silent. Import it with --roster FILE.",
            )
        caveats.append("There is no roster, so this covers only the students who spoke.")
    if reads_words(reads, bindings) and (
        unclear := lessons.stored.filter(_IS_UNCLEAR, ~pl.col("lesson").is_in(list(bindings.left_out))).height
    ):
        caveats.append(f"{unclear} {'turn was' if unclear == 1 else 'turns were'} too hard to hear, and may hold more.")
    if bindings.left_out:
        lesson, (_, why) = next(iter(bindings.left_out.items()))
        caveats.append(f"It leaves out {listed([f'“{name}”' for name in bindings.left_out])} (for “{lesson}”, {why}).")
    return caveats


def reads_words(predicates: set[str], bindings: Bindings) -> bool:
    return bool(predicates - {"turn", "board_text", *POSTURES} or bindings.found)


def rests_on_the_class_list(call: Call) -> bool:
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
