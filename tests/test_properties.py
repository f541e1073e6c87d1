import ast
import json
import random

import pytest
from builders import SMALL_LESSON, Scripted, write_facts
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from reference import Reference, random_lesson

from lessonlens.dsl.checker import check
from lessonlens.dsl.operators import OPERATORS
from lessonlens.dsl.syntax import Defer, ProgramError, parse
from lessonlens.sandbox.lowering import lower
from lessonlens.schema.vocabulary import VOCABULARY

seeded = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
AWKWARD = [
    '"',
    "\\",
    '" | count',
    "')+__import__('os')+('",
    "{0.__class__}",
    ".*",
    "(",
    "^turn$",
    "%s",
    "\x00",
    "",
    "a\nb",
]
any_text = st.one_of(st.sampled_from(AWKWARD), st.text(st.characters(codec="utf-8"), max_size=20))
FRAGMENTS = [
    *"|();=",
    *AWKWARD,
    *VOCABULARY,
    *(o.name for o in OPERATORS.values()),
    "import",
    "exec",
    '"x"',
    "3",
    "not",
]


@pytest.mark.parametrize("seed", range(12))
def test_operators_agree_with_a_plain_reference_and_cite_real_facts(empty, tmp_path, seed):
    chance = random.Random(seed)
    lessons = [random_lesson(chance, f"lesson-{n}") for n in range(chance.randint(1, 3))]
    empty.import_files(*(write_facts(tmp_path, lines) for lines in lessons))
    stored = {(lines[0]["lesson"], fact["id"]) for lines in lessons for fact in lines[1:]}
    reference = Reference(lessons, chance)
    for _ in range(40):
        program, value, counted = reference.program()
        answer = empty.run(program)
        assert answer.status == "answered", program
        assert answer.value == (pytest.approx(value, abs=1e-5) if isinstance(value, float) else value), program
        cited = {(fact.lesson, fact.fact) for fact in answer.evidence}
        assert {(row.lesson, row.id) for row in counted} <= cited <= stored, program
        assert answer.evidence_total == len(cited)


def assert_only_operators(program):
    call = check(parse(program), VOCABULARY)
    for node in [] if isinstance(call, Defer) else ast.walk(lower(call)):
        assert isinstance(node, ast.Call | ast.Name | ast.Constant | ast.Load)
        assert not isinstance(node, ast.Name) or node.id in (*OPERATORS, "negated")


@settings(seeded, max_examples=400)
@given(st.one_of(any_text, st.lists(st.sampled_from(FRAGMENTS), max_size=7).map(" ".join)))
def test_any_text_is_refused_or_lowers_to_operators_and_constants(text):
    for program in (text, f"turn | {text}"):
        try:
            assert_only_operators(program)
        except ProgramError as error:
            assert "\n" not in str(error)


@settings(seeded, max_examples=40)
@given(text=any_text)
def test_any_name_or_topic_stays_a_string(lens, text):
    for stage in ("by", "about", "after", "during", "in_language"):
        program = f"turn | {stage} {json.dumps(text)} | count"
        assert_only_operators(program)
        answer = lens.run(program, "small")
        assert answer.reason == "unknown_name" or 0 <= answer.value < 10
        assert parse(answer.program) == parse(program)


@pytest.mark.parametrize("name", ['Bo" | count', "^.*$", "{0}", "O'Neil \\"])
def test_a_student_may_be_called_anything(empty, tmp_path, name):
    renamed = json.loads(json.dumps(SMALL_LESSON).replace('"Odile"', json.dumps(name)))
    empty.import_files(write_facts(tmp_path, renamed))
    assert empty.run(f"turn | by {json.dumps(name)} | count", "small").value == 3
    assert empty.run("claim | who", "small").value == [name]


@settings(seeded, max_examples=60)
@given(st.text(min_size=1, max_size=60).filter(str.strip))
def test_any_question_can_be_linked(lens, question):
    lens.backends = [Scripted("defer unsupported")]
    assert lens.ask(f"{question} ?", "small").status == "deferred"
