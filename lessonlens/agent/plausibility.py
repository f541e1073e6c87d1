"""Programs that pass the checker but that no question means. A person may run them; a model may not."""

from lessonlens.dsl.checker import Call, Literal
from lessonlens.dsl.declarations import Kind
from lessonlens.dsl.syntax import ProgramError
from lessonlens.schema.vocabulary import VOCABULARY


def require_plausible(call: Call) -> None:
    for step in call.walk():
        source, *arguments = step.arguments
        if not isinstance(source, Call):
            continue
        sides = _sides(source) | _asks_about(step)
        if len(sides) > 1:
            raise ProgramError("it mixes up the teacher's acts with students'; `recipient` gives whom an act was for")
        other = next((argument for argument in arguments if isinstance(argument, Call)), None)
        if other == source and source.type.kind is not Kind.FACTS:
            raise ProgramError("it compares something with itself")
        is_bare = other and other.operator_id == "constant" and not other.type.unit and next(other.literals()).value
        if is_bare and source.type.unit in ("seconds", "share") and step.operator_id != "divided_by":
            raise ProgramError("a time or a share needs its unit")


def _asks_about(step: Call) -> set[str]:
    last = step.arguments[-1]
    word = last.written if isinstance(last, Literal) else next(last.literals()).written if last.size == 1 else None
    if step.operator_id == "by" and not step.negated and word in ("teacher", "students"):
        return {word.removesuffix("s")}
    about_students = step.operator_id == "who_not" or (
        step.operator_id in ("per", "which") and word in ("student", "group")
    )
    return {"student"} if about_students else set()


def _sides(facts: Call) -> set[str]:
    """Whose these facts must be: the teacher's, students', or (if empty) either."""
    source = facts.arguments[0]
    if facts.type.kind not in (Kind.FACTS, Kind.SPLIT) or facts.operator_id in ("recipient", "either_facts"):
        return set()
    if isinstance(source, Literal):
        entry = VOCABULARY.get(source.written)
        return {entry.actor} if entry and entry.actor else set()
    return _sides(source) | _asks_about(facts)
