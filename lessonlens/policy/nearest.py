"""For a program that needs times which a lesson lacks, the nearest ones that need none."""

from collections.abc import Iterator
from dataclasses import replace

from lessonlens.dsl.syntax import Argument, Pipeline, Program, Quantity, Stage, Word, parse

_GAPS = {"wait": "question | by teacher | count", "pause": "turn | count"}
_BY_THE_CLOCK = ("after", "before", "final")


def untimed(program: Program) -> Iterator[Program]:
    """Words in place of talk time; then also the whole lesson in place of a stretch; then a count in place of gaps."""
    if not isinstance(program.result, Pipeline):
        return
    for whole_lesson in (False, True):
        bindings = tuple((name, _in_words(value, whole_lesson)) for name, value in program.bindings)
        yield replace(program, result=_in_words(program.result, whole_lesson), bindings=bindings)
    source = program.result.source
    if isinstance(source, Word) and source.name in _GAPS:
        yield replace(parse(_GAPS[source.name]), scope=program.scope)


def _in_words(pipeline: Pipeline, whole_lesson: bool) -> Pipeline:
    def changed(argument: Argument) -> Argument:
        if isinstance(argument, Pipeline):
            return _in_words(argument, whole_lesson)
        return Word("words") if argument == Word("time") else argument

    stages = [
        replace(stage, arguments=tuple(map(changed, stage.arguments)))
        for stage in pipeline.stages
        if not (whole_lesson and stage.name in _BY_THE_CLOCK and any(isinstance(a, Quantity) for a in stage.arguments))
    ]
    # When something happened can't be told, but the moment itself can be shown.
    return Pipeline(pipeline.source, tuple(stage for stage in stages if not whole_lesson or stage != Stage("when")))
