"""From a checked tree to a Python syntax tree, never to source text, compiled with only the operators in scope."""

import ast
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from RestrictedPython import compile_restricted_exec

from lessonlens.dsl.cases import build_world
from lessonlens.dsl.checker import Call, Literal
from lessonlens.dsl.collection import collect, collect_matches
from lessonlens.dsl.declarations import Operator
from lessonlens.dsl.job import Job, Outcome
from lessonlens.dsl.operators import OPERATORS
from lessonlens.dsl.operators.filters import complement
from lessonlens.dsl.values import Facts, World, settled


def lower(node: Call | Literal) -> ast.expr:
    if isinstance(node, Literal):
        return ast.Constant(node.value)
    function = ast.Name(node.operator.id, ast.Load())
    arguments = [lower(argument) for argument in node.arguments]
    if node.negated:
        return ast.Call(ast.Name("negated", ast.Load()), [function, *arguments], [])
    return ast.Call(function, arguments, [])


def _step(operator: Operator, world: World, *arguments: Any) -> Any:
    result = operator.run(world, *arguments)
    return replace(result, frame=settled(result.frame))


def _negated(condition: Callable[..., Facts], facts: Facts, *arguments: Any) -> Facts:
    return complement(facts, condition(facts, *arguments))


def execute(job: Job) -> Outcome:
    module = ast.Module([ast.Assign([ast.Name("result", ast.Store())], lower(job.call))], [])
    compiled = compile_restricted_exec(ast.fix_missing_locations(module))
    if compiled.code is None:
        raise ValueError(compiled.errors)
    world = build_world(job)
    scope: dict[str, Any] = {name: partial(_step, operator, world) for name, operator in OPERATORS.items()}
    scope |= {"negated": _negated, "__builtins__": {}}
    exec(compiled.code, scope)
    return collect_matches(scope["result"], job.resamplings) if job.derives else collect(scope["result"], world, job)
