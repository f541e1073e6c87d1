import json
from pathlib import Path

import pytest
from lark import Lark

from lessonlens.agent.backends.matching import advanced, matcher_for
from lessonlens.agent.task import CORE_PREDICATES
from lessonlens.agent.training.dataset import examples
from lessonlens.agent.training.templates import templates
from lessonlens.dsl.grammar import Grammar
from lessonlens.dsl.reference import markdown_tables
from lessonlens.dsl.syntax import ProgramError, parse


def cases(name):
    lines = (Path(__file__).parent / "language" / name).read_text(encoding="utf-8").splitlines()
    return [line.split(" => ") for line in lines]


@pytest.mark.parametrize(("program", "expected"), cases("values.txt"))
def test_value(lens, program, expected):
    answer = lens.run(program, "small")
    assert (answer.status, answer.value) == ("answered", json.loads(expected))
    assert parse(answer.program) == parse(program)


@pytest.mark.parametrize(("program", "message"), cases("errors.txt"))
def test_error(lens, program, message):
    with pytest.raises(ProgramError) as error:
        lens.run(program, "small")
    assert message in str(error.value)


@pytest.mark.parametrize(("program", "expected"), cases("readings.txt"))
def test_reading(lens, program, expected):
    assert lens.run(program, "small").reading == expected


def test_moments_quote_their_turns_and_silent_events_have_no_words(lens):
    spoken, silent = (lens.run(f'{source} | by "Odile" | last', "small").value[0] for source in ("claim", "hand_raise"))
    assert (spoken["turn"], spoken["speaker"], spoken["text"]) == (2, "Odile", "They are longer.")
    assert (silent["turn"], silent["speaker"], silent["text"]) == (None, "Odile", None)


def test_evidence_holds_the_facts_counted_and_then_those_that_let_them_in(lens):
    answer = lens.run('help_request | after "sundial example" | who', "small")
    assert [fact.predicate for fact in answer.evidence] == ["help_request", "activity"]
    assert answer.evidence[0].text == "Can you help me read sundials?"


@pytest.mark.parametrize(
    "program",
    [
        "(" * 50 + "turn" + ")" * 50,
        "turn" + " | first" * 200,
        "turn" + " " * 20_000,
        "a0 = turn; " + "".join(f"a{n + 1} = a{n} | or a{n}; " for n in range(40)) + "a40",
    ],
    ids=["deep", "long", "huge", "doubling"],
)
def test_oversized_programs_are_refused(lens, program):
    with pytest.raises(ProgramError, match="limit"):
        lens.run(program, "small")


def test_lark_and_llguidance_accept_the_same_programs():
    stream = examples(templates(), seed=5)
    for program in [next(stream).program for _ in range(150)]:
        grammar = Grammar((*CORE_PREDICATES, "act1"), tuple(program.split('"')[1::2]))
        assert advanced(matcher_for(grammar), program).is_accepting(), program
        if len(program) % 5 == 0:
            assert Lark(grammar.lark()).parse(program)


@pytest.mark.parametrize("program", ["turn | most", 'turn | by "nobody"', "turn | per student", "turn | who | when"])
def test_the_decoders_grammar_is_typed_and_allows_only_the_questions_words(program):
    matcher = advanced(matcher_for(Grammar(CORE_PREDICATES, ("person1",))), program)
    assert matcher is None or not matcher.is_accepting()


def test_the_reference_page_matches_the_declarations():
    assert markdown_tables() in (Path(__file__).parents[1] / "docs/language.md").read_text(encoding="utf-8")
