import os
import subprocess
import sys
from pathlib import Path

from builders import Scripted

from lessonlens.agent.graph import MAX_REPAIRS


def ask(lens, question, *replies, previous=None):
    lens.backends = [Scripted(*replies)]
    return lens.ask(question, "small", previous), lens.backends[0].requests


def test_an_error_goes_back_to_the_model_and_its_repair_is_run(lens):
    answer, requests = ask(lens, "How often did Odile speak?", "turn | cuont", 'turn | by "person1" | count')
    assert (answer.value, answer.program) == (3, 'turn | by "Odile" | count')
    assert [text for text, _ in requests] == ["how often did person1 speak?"] * 2
    assert "did you mean count?" in requests[1][1][0].error


def test_repairs_are_bounded(lens):
    answer, requests = ask(lens, "Who spoke?", *["import os"] * 10)
    assert (answer.reason, len(requests)) == ("model_error", MAX_REPAIRS + 1)


def test_a_model_may_not_invent_a_name(lens):
    answer, requests = ask(lens, "Who spoke?", 'turn | by "Odile" | who', "turn | by students | who")
    assert "not in the question" in requests[1][1][0].error
    assert answer.value == ["Odile", "Renée", "Will"]


def test_a_missing_name_is_deferred_and_never_repaired_away(lens):
    answer, requests = ask(lens, "How often did Barnaby speak?", 'turn | by "name1" | count')
    assert (answer.reason, len(requests)) == ("unknown_name", 1)


def test_a_program_that_ignores_part_of_the_question_is_not_trusted(lens):
    for question in (
        "How often did Odile speak?",
        "How many turns were not mine?",
        "Count turns in the first 2 minutes",
    ):
        assert ask(lens, question, "turn | count")[0].reason == "low_support"


def test_candidates_with_one_result_are_pooled_and_those_that_differ_are_offered(lens):
    agreeing = {"turn | per student | count | most": 0.5, "turn | per student | total time | most": 0.48}
    assert ask(lens, "Who talked most?", agreeing)[0].value == ["Odile"]
    differing = {"turn | per student | count | most": 0.5, "turn | per role | count | most": 0.48}
    answer, _ = ask(lens, "Who talked most?", differing)
    assert (answer.reason, [reading.program for reading in answer.readings]) == ("ambiguous", list(differing))


def test_a_likely_refusal_comes_before_any_answer(lens):
    assert ask(lens, "Who is slow?", {"turn | who": 0.6, "defer policy": 0.4})[0].reason == "policy"


def test_a_follow_up_is_given_the_program_before_it_with_its_names_hidden(lens):
    first = lens.run('turn | by "Odile" | about "noon" | count', "small")
    answer, requests = ask(
        lens, "And Will?", "defer follow_up", 'turn | by "person2" | about "name1" | count', previous=first
    )
    assert requests[1][0] == 'turn | by "person1" | about "name1" | count ; and person2?'
    assert answer.program == 'turn | by "Will" | about "noon" | count'


def test_a_second_model_takes_only_what_the_first_is_unsure_of(lens):
    first, second = Scripted("claim | count", {"turn | count": 0.3}), Scripted("turn | count")
    lens.backends = [first, second]
    assert [lens.ask(question, "small").value for question in ("How many claims?", "How many turns?")] == [1, 10]
    assert len(second.requests) == 1


def test_nothing_is_traced_even_when_the_environment_asks_for_it(lens, mock_server):
    script = """
import sys
from builders import Scripted
from langchain_core.runnables import RunnableLambda
from langchain_core.tracers.langchain import wait_for_all_tracers
from lessonlens import LessonLens
if sys.argv[1] == "control":
    RunnableLambda(len).invoke("traced")
else:
    lens = LessonLens()
    lens.backends = [Scripted("turn | cuont", "turn | count")]
    assert lens.ask("How many turns?", "small").value == 10
wait_for_all_tracers()
"""
    tracing = {"LANGSMITH_TRACING": "true", "LANGCHAIN_TRACING_V2": "true", "LANGSMITH_API_KEY": "key"}
    environment = os.environ | tracing | {"LANGSMITH_ENDPOINT": mock_server.url, "LANGCHAIN_ENDPOINT": mock_server.url}
    mock_server.replies = ["ok"] * 20
    for mode, sends in (("product", False), ("control", True)):
        subprocess.run([sys.executable, "-c", script, mode], env=environment, cwd=Path(__file__).parent, check=True)
        assert bool(mock_server.paths) is sends


def test_a_follow_up_that_only_changes_the_lesson_reruns_the_program_and_is_bounded_too(lens):
    assert ask(lens, "And the latest lesson?", previous=lens.run("claim | count", "small"))[0].value == 1
    unfit_for_a_model = lens.run("praise | per student | count", "small")
    assert ask(lens, "And the latest lesson?", previous=unfit_for_a_model)[0].reason == "model_error"
