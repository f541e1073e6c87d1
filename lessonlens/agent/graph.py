"""The loop: link, write, check, run, and repair a bounded number of times."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from lessonlens.agent.backends.interface import Backend, Candidate, Failure
from lessonlens.agent.plausibility import across
from lessonlens.agent.task import Task, make_task
from lessonlens.dsl.syntax import Program, ProgramError
from lessonlens.linking.question import KnownNames
from lessonlens.linking.spelling import Lexicon
from lessonlens.linking.splits import Split
from lessonlens.policy.gate import Hypothesis

MAX_REPAIRS = 2
_FOLLOWS_UP_FROM = 0.3
_NEGLIGIBLE = 0.01
_ONLY_A_LINK = re.compile(r"\W*(and|now|(and )?(what|how) about|same|y)?\W*")


@dataclass
class Attempt:
    """The graph's state."""

    question: str
    scope: tuple[str, ...]
    known: KnownNames
    lexicon: Lexicon
    backend: Backend
    run: Callable[[Program, float], list[Hypothesis]]
    previous: Program | None = None
    split: Split | None = None
    task: Task | None = None
    follows_up: bool = False
    rounds: int = 0
    candidates: list[Candidate] = field(default_factory=list)
    programs: list[tuple[Candidate, Program]] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    hypotheses: list[Hypothesis] = field(default_factory=list)


Update = dict[str, Any]


def _link(state: Attempt) -> Update:
    # A question is first read alone, so that a full one is never bent by the one before it.
    follows_up = state.task is not None
    task = make_task(state.question, state.known, state.lexicon, state.previous if follows_up else None)
    return {"task": task, "follows_up": follows_up, "rounds": 0, "failures": []}


def _write(state: Attempt) -> Update:
    assert state.task
    if state.previous and state.scope and _ONLY_A_LINK.fullmatch(state.task.question.text):
        # "And last lesson?" changes the lessons and nothing else, so there is nothing to write.
        candidates = [Candidate(state.task.previous or "defer follow_up", 1.0)]
    else:
        candidates = state.backend.write(state.task, state.failures)
    return {"candidates": candidates, "rounds": state.rounds + 1}


def _after_writing(state: Attempt) -> str:
    elliptical = sum(c.probability for c in state.candidates if c.written == "defer follow_up")
    return "link" if state.previous and not state.follows_up and elliptical >= _FOLLOWS_UP_FROM else "check"


def _check(state: Attempt) -> Update:
    assert state.task
    programs, failures = [], list(state.failures)
    scope = state.scope or (state.previous.scope if state.previous and state.follows_up else ())
    for candidate in state.candidates:
        try:
            programs.append(
                (candidate, replace(across(state.task.accept(candidate.written), state.split), scope=scope))
            )
        except ProgramError as error:
            failures.append(Failure(candidate.written, str(error)))
    return {"programs": programs, "failures": failures}


def _run(state: Attempt) -> Update:
    hypotheses: list[Hypothesis] = []
    failures = list(state.failures)
    for candidate, program in state.programs:
        if hypotheses and candidate.probability < _NEGLIGIBLE:
            break
        try:
            hypotheses += [
                replace(found, written=candidate.written) for found in state.run(program, candidate.probability)
            ]
        except ProgramError as error:
            failures.append(Failure(candidate.written, error.cause))
    return {"hypotheses": hypotheses, "failures": failures}


def _after_running(state: Attempt) -> str:
    return "write" if not state.hypotheses and state.failures and state.rounds <= MAX_REPAIRS else "__end__"


@cache
def compiled_graph() -> Any:
    from langgraph.graph import StateGraph

    graph = StateGraph(Attempt)
    graph.add_sequence([("link", _link), ("write", _write)])
    graph.add_sequence([("check", _check), ("run", _run)])
    graph.set_entry_point("link")
    graph.add_conditional_edges("write", _after_writing, ["link", "check"])
    graph.add_conditional_edges("run", _after_running, ["write", "__end__"])
    return graph.compile()


def solve(attempt: Attempt) -> Attempt:
    from langsmith import tracing_context

    # With LANGSMITH_TRACING set, LangGraph would upload the whole state, names included.
    with tracing_context(enabled=False):
        return Attempt(**compiled_graph().invoke(attempt))
