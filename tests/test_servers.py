import json
import socket

import pytest
from builders import PEOPLE, SCRIPT, lesson, write_facts
from llguidance import LLMatcher, grammar_from

from lessonlens import ModelSettings
from lessonlens.agent.backends.server import ModelServer

COUNT = "turn | count"


@pytest.fixture
def ask(lens, mock_server):
    def ask(question, *replies, previous=None, **settings):
        mock_server.replies = list(replies)
        lens.backends = [ModelServer(ModelSettings("m", f"{mock_server.url}/v1", **{"retries": 0, **settings}))]
        return lens.ask(question, "small", previous), [json.loads(body) for body in mock_server.bodies]

    return ask


def test_vllm_gets_ebnf_in_structured_outputs(ask, mock_server):
    mock_server.owner = "vllm"
    answer, (request,) = ask("How many turns?", COUNT)
    assert answer.value == 10
    assert request["structured_outputs"]["grammar"].startswith("root ::= ")
    # The fields of vLLM 0.36's ChatCompletionRequest that we use; it ignores any other in silence.
    assert set(request) == {"model", "messages", "temperature", "max_tokens", "logprobs", "structured_outputs"}
    assert set(request["structured_outputs"]) == {"grammar"}
    # Its guidance back end reads the grammar with this call.
    assert LLMatcher.validate_grammar(grammar_from("grammar", request["structured_outputs"]["grammar"])) == ""


def test_llama_cpp_gets_gbnf_from_the_root_rule(ask, mock_server):
    mock_server.owner = "llamacpp"
    assert ask("How many turns?", COUNT)[1][0]["grammar"].startswith("root ::= ")


def test_ollama_gets_a_json_schema_and_a_prompt_that_fits_its_default_context(ask, mock_server):
    mock_server.owner = "library"
    answer, (request,) = ask("How many turns?", json.dumps({"program": COUNT}))
    assert answer.value == 10
    assert request["response_format"]["json_schema"]["schema"]["required"] == ["program"]
    assert sum(len(message["content"]) for message in request["messages"]) < 2048 * 3


def test_openai_gets_a_custom_tool_and_is_told_not_to_store(ask):
    call = {"tool_calls": [{"id": "1", "type": "custom", "custom": {"name": "run_program", "input": COUNT}}]}
    answer, (request,) = ask("How many turns?", call, server="openai")
    assert (answer.value, request["store"]) == (10, False)
    assert request["tools"][0]["custom"]["format"]["grammar"]["syntax"] == "lark"


def test_a_model_that_refuses_the_grammar_is_asked_without_it(ask):
    answer, requests = ask("How many turns?", 400, f"```\n{COUNT}\n```", server="openai")
    assert (answer.value, "tools" in requests[1], requests[1]["store"]) == (10, False, False)


def test_a_passing_fault_is_retried(ask):
    assert ask("How many turns?", 503, COUNT, retries=1)[0].value == 10


def test_no_name_and_no_lesson_text_is_in_any_request(ask, lens, mock_server, tmp_path):
    stranger = {"name": "Thaddeus Quill", "role": "student"}
    lens.import_files(write_facts(tmp_path, lesson(SCRIPT, lesson="other", people=[*PEOPLE, stranger])))
    question = "Did odile, Renee, Will's friend Kwamee or thaddeus quill answer Ms. Tanaka, or bartholomew?"
    ask(question, 'turn | by "person1" | cuont', 'turn | by "nobody"', 'turn | by "person1" | most')
    first = lens.run('turn | by "Odile" | during "sundial example"', "small")
    _, requests = ask("And Renée?", "defer follow_up", "nonsense |", 'turn | by "person2"', previous=first)
    assert len(requests) == 6
    sent = json.dumps(requests, ensure_ascii=False).lower()
    for secret in (
        "odile",
        "renee",
        "renée",
        "will's",
        "kwame",
        "thaddeus",
        "quill",
        "tanaka",
        "bartholomew",
        "sundial",
    ):
        assert secret not in sent
    assert not any(line[3].lower() in sent for line in SCRIPT[:-1])


def test_a_key_for_openai_goes_nowhere_else(ask, mock_server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    ask("How many turns?", COUNT)
    assert mock_server.keys == ["Bearer none"]


@pytest.mark.parametrize("listening", [False, True], ids=["down", "silent"])
def test_a_server_that_does_not_answer_is_a_deferral(lens, listening):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listening:
            port.listen()
        address = f"http://127.0.0.1:{port.getsockname()[1]}/v1"
        lens.backends = [ModelServer(ModelSettings("m", address, "other", timeout=0.2, retries=0))]
        answer = lens.ask("How many turns?", "small")
    assert answer.reason == "model_error"
    assert "127.0.0.1" in answer.text
