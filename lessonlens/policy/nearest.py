"""For a program that needs times which a lesson lacks, the nearest ones that need none."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from lessonlens.dsl.syntax import Pipeline, Program, Quantity, Stage, Word, parse

_GAPS = {"wait": "question | by teacher | count", "pause": "turn | count"}
_BY_THE_CLOCK = ("after", "before", "final")


def untimed(program: Program) -> Iterator[Program]:
    """Words in place of talk time; then also the whole lesson in place of a stretch; then a count in place of gaps."""
    if not isinstance(program.result, Pipeline):
        return
    in_words = program.rewritten(_in_words)
    yield in_words
    yield in_words.rewritten(_over_the_whole_lesson)
    source = program.result.source
    if isinstance(source, Word) and source.name in _GAPS:
        yield replace(parse(_GAPS[source.name]), scope=program.scope)


def _in_words(node: Any) -> Any:
    return Word("words") if node == Word("time") else node


def _over_the_whole_lesson(node: Any) -> Any:
    if not isinstance(node, Pipeline):
        return node
    return replace(node, stages=tuple(stage for stage in node.stages if not _needs_the_clock(stage)))


def _needs_the_clock(stage: Stage) -> bool:
    # When something happened can't be told, but the moment itself can be shown.
    is_a_stretch = stage.name in _BY_THE_CLOCK and any(isinstance(argument, Quantity) for argument in stage.arguments)
    return is_a_stretch or stage == Stage("when")
