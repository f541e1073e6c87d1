"""What a value leaves out."""

from lessonlens.dsl.bindings import Bindings
from lessonlens.dsl.checker import Call
from lessonlens.dsl.declarations import Kind
from lessonlens.dsl.needs import recorded_predicates
from lessonlens.policy.circumstances import Circumstances
from lessonlens.policy.wording import listed
from lessonlens.schema.answers import Deferral
from lessonlens.schema.vocabulary import POSTURES, Vocabulary

_MOST_NAMED = 5


def caveats(call: Call, needs_words: bool, given: Circumstances, vocabulary: Vocabulary) -> list[str]:
    """What the value does not cover. Where that could make it unfair to a student, the answer is deferred."""
    if given.against_absence:
        raise Deferral(
            "not_observed",
            f"I can't say who didn't: {given.against_absence} of these have no named speaker, and could be anyone's.",
        )
    caveats = []
    if given.unmarked:
        everywhere = given.unmarked == given.sources.lessons
        if everywhere or any(step.operator_id in ("who_not", "per", "for_each") for step in call.walk()):
            where = "here" if everywhere else f"in {given.unmarked} of these lessons; ask about one lesson"
            raise Deferral("unknown_name", f"The moment that “before” or “after” refers to never happens {where}.")
    if given.unattributed:
        names = call.predicates()
        what = vocabulary[names.pop()].plural if len(names) == 1 else "moments"
        verb = "has" if given.unattributed == 1 else "have"
        caveats.append(f"This is among named speakers: {given.unattributed} of the {what} {verb} an unnamed speaker.")
    if not given.sources.has_roster and rests_on_the_class_list(call):
        if recorded_predicates(call, vocabulary) == {"turn"} and _asks_who_never_spoke(call):
            raise Deferral(
                "not_observed",
                "A transcript lists only those who spoke, so I can't say who was silent. Import it with --roster FILE.",
            )
        caveats.append("There is no roster, so this covers only the students who spoke.")
    if needs_words and (unclear := given.sources.unclear_turns):
        caveats.append(f"{unclear} {'turn was' if unclear == 1 else 'turns were'} too hard to hear, and may hold more.")
    if _compares_totals(call):
        caveats.append("These are totals, so more lessons give more; add “per lesson” to allow for that.")
    if given.left_out:
        (lesson, why), quoted = given.left_out[0], [f"“{name}”" for name, _ in given.left_out]
        which = listed(quoted) if len(quoted) <= _MOST_NAMED else f"{len(quoted):,} lessons"
        caveats.append(f"It leaves out {which} (for “{lesson}”, {why}).")
    return caveats


def _compares_totals(call: Call) -> bool:
    steps = {step.operator_id for step in call.walk()}
    return "for_each" in steps and "per_lesson" not in steps and not steps.isdisjoint(("count", "total"))


def reads_words(predicates: set[str], bindings: Bindings) -> bool:
    return bool(predicates - {"turn", "board_text", *POSTURES}) or bindings.reads_texts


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
