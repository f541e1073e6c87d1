"""Programs that pass the checker but that no question means. A person may run them; a model may not."""

from collections.abc import Mapping
from typing import Any

from lessonlens.dsl.checker import Call, Literal
from lessonlens.dsl.declarations import Kind
from lessonlens.dsl.syntax import Pipeline, Program, ProgramError, Quantity, Stage, Word
from lessonlens.linking.splits import Split
from lessonlens.schema.vocabulary import VOCABULARY

_ABOUT_PEOPLE = ("recipient", "by", "who", "who_not", "per")


def require_plausible(call: Call, acts: Mapping[str, str]) -> None:
    """`acts` gives the predicate behind each slot."""
    for step in call.walk():
        source, *arguments = step.arguments
        if not isinstance(source, Call):
            continue
        sides = _sides(source, acts) | _asks_about(step)
        if len(sides) > 1:
            raise ProgramError("it mixes up the teacher's acts with students'; `recipient` gives whom an act was for")
        other = next((argument for argument in arguments if isinstance(argument, Call)), None)
        if other == source and source.type.kind is not Kind.FACTS:
            raise ProgramError("it compares something with itself")
        is_bare = other and other.operator_id == "constant" and not other.type.unit and next(other.literals()).value
        if is_bare and source.type.unit in ("seconds", "share") and step.operator_id != "divided_by":
            raise ProgramError("a time or a share needs its unit")


def with_recipients(program: Program, acts: Mapping[str, str]) -> Program:
    """A model can't know whose act a slot stands for. Asked of students, a teacher's act means those it was for."""

    def changed(node: Any) -> Any:
        if not isinstance(node, Pipeline):
            return node
        stages = list(node.stages)
        entry = VOCABULARY.get(acts.get(node.source.name, "")) if isinstance(node.source, Word) else None
        about_people = next((index for index, stage in enumerate(stages) if stage.name in _ABOUT_PEOPLE), None)
        if entry and entry.actor == "teacher" and about_people is not None and _names_students(stages[about_people]):
            stages.insert(about_people, Stage("recipient"))
        return Pipeline(node.source, tuple(stages))

    return program.rewritten(changed)


def across(program: Program, split: Split | None) -> Program:
    """From a model's program by lesson, to the one by class or by date that the question asked for."""
    if split is None:
        return program
    for_each, by_lesson = Stage("for_each", (Word(split.unit),)), (Word("lesson"),)

    def changed(node: Any) -> Any:
        if not isinstance(node, Pipeline):
            return node
        stages: list[Stage] = []
        for stage in node.stages:
            if stage.name == "mean" and for_each in stages:
                stages += [Stage("per_lesson")] * (Stage("per_lesson") not in stages)
                continue
            if stage == Stage("which", by_lesson) and any(one.name in ("longest", "shortest") for one in stages):
                raise ProgramError("compare the lessons' averages, and not their single longest or shortest")
            stages.append(for_each if stage == Stage("per", by_lesson) else stage)
            if stage == Stage("which", by_lesson):
                stages[-1:] = for_each, Stage("count"), Stage("having", (Word("more_than"), Quantity(0, None)))
            elif split.is_per_lesson and stage.name in ("count", "total") and for_each in stages:
                stages.append(Stage("per_lesson"))
        return Pipeline(node.source, tuple(stages))

    result = program.rewritten(changed)
    if isinstance(program.result, Pipeline) and (
        result == program or split.is_per_lesson > ("per_lesson" in str(result))
    ):
        raise ProgramError("the question asks for a figure in each lesson")
    return result


def _names_students(stage: Stage) -> bool:
    if stage.name == "by":
        return stage.arguments != (Word("teacher"),)
    return stage.name != "recipient" and stage.arguments in ((), (Word("student"),), (Word("group"),))


def _asks_about(step: Call) -> set[str]:
    last = step.arguments[-1]
    word = last.written if isinstance(last, Literal) else next(last.literals()).written if last.size == 1 else None
    if step.operator_id == "by" and not step.negated and word in ("teacher", "students"):
        return {word.removesuffix("s")}
    about_students = step.operator_id == "who_not" or (
        step.operator_id in ("per", "which") and word in ("student", "group")
    )
    return {"student"} if about_students else set()


def _sides(facts: Call, acts: Mapping[str, str]) -> set[str]:
    """Whose these facts must be: the teacher's, students', or (if empty) either."""
    source = facts.arguments[0]
    if facts.type.kind not in (Kind.FACTS, Kind.SPLIT) or facts.operator_id in ("recipient", "either_facts"):
        return set()
    if isinstance(source, Literal):
        entry = VOCABULARY.get(acts.get(source.written, source.written))
        return {entry.actor} if entry and entry.actor else set()
    return _sides(source, acts) | _asks_about(facts)
