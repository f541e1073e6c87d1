"""One spelling for programs that mean the same, so that the model has one thing to learn."""

from dataclasses import replace
from itertools import groupby

from lessonlens.dsl.syntax import Defer, Pipeline, Program, Stage, Word

_ORDER = [
    ("by",),
    ("with",),
    ("about",),
    ("in_language",),
    ("during", "after", "before", "final"),
    ("where",),
    ("followed_by", "preceded_by", "soon_after", "soon_after_own", "soon_before", "soon_before_own"),
]
_RANKS = {name: rank for rank, names in enumerate(_ORDER) for name in names}
_BY_STUDENTS = Stage("by", (Word("students"),))
_PER_STUDENTS = (Stage("per", (Word("student"),)), Stage("per", (Word("group"),)))


def canonical(program: Program) -> Program:
    return program if isinstance(program.result, Defer) else replace(program, result=_pipeline(program.result))


def _pipeline(pipeline: Pipeline) -> Pipeline:
    stages = [
        replace(stage, arguments=tuple(_pipeline(a) if isinstance(a, Pipeline) else a for a in stage.arguments))
        for stage in pipeline.stages
    ]
    names = [stage.name for stage in stages]
    if "recipient" in names:
        cut = names.index("recipient")
        movable = [stage for stage in stages[:cut] if _RANKS.get(stage.name, 0) > 0]
        stages = [*(s for s in stages[: cut + 1] if s not in movable), *movable, *stages[cut + 1 :]]
    if _BY_STUDENTS in stages and "of_which" not in names and any(stage in _PER_STUDENTS for stage in stages):
        stages.remove(_BY_STUDENTS)
    ordered: list[Stage] = []
    for _, run in groupby(stages, key=lambda stage: stage.name in _RANKS):
        ordered += sorted(run, key=lambda s: (_RANKS.get(s.name, 0), s.name == "by" and s.negated))
    return Pipeline(pipeline.source, tuple(ordered))
