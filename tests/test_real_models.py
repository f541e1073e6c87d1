"""The whole path with real models. The first run downloads them."""

import json
import socket
import subprocess
import sys
import time
import urllib.request
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import torch
from builders import EXTRA, OBSERVED, SCRIPT, fact, lesson, write_facts

import lessonlens
from lessonlens import ModelSettings
from lessonlens.agent.backends.hub_chat import HubChatModel
from lessonlens.agent.backends.matching import advanced, matcher_for
from lessonlens.agent.backends.server import ModelServer
from lessonlens.agent.card import WEIGHTS, read_card
from lessonlens.agent.graph import solve
from lessonlens.agent.task import CORE_PREDICATES
from lessonlens.agent.training.dataset import examples
from lessonlens.agent.training.network import ProgramNetwork
from lessonlens.agent.training.templates import templates
from lessonlens.cli.serving import LESSONS
from lessonlens.runtime.adapters import with_adapter
from lessonlens.runtime.hub import model_folder
from lessonlens.schema.vocabulary import VOCABULARY

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
EXAMPLES = Path(lessonlens.__file__).parent / "examples"


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("Which kids got stuck once the sundial example was over?", ["Renée"]),
        ("anyone we havent heard from? who", ["Kwame"]),
        ("How long did Will speak for?", 4),
        ("¿Cuántas veces habló Odile?", 3),
        ("Grades are due on Friday. How many claims did Odile make?", 1),
    ],
)
def test_the_built_in_model_answers_with_a_program_that_runs_again(lens, question, value):
    answer = lens.ask(question, "small")
    assert (answer.value, lens.run(answer.program, "small").value) == (value, value)
    assert answer.evidence


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ("Is Will dyslexic?", "policy"),
        ("What's for lunch?", "unsupported"),
        ("How often did Percival speak?", "unknown_name"),
        ("How often did I revoice?", "not_observed"),
    ],
)
def test_the_built_in_model_defers(lens, question, reason):
    assert lens.ask(question, "small").reason == reason


def test_a_vague_question_offers_its_readings_when_they_differ(empty, tmp_path):
    script = [("Will", 0, 1, "A."), ("Odile", 2, 90, "B."), ("Will", 91, 92, "C.")]
    empty.import_files(write_facts(tmp_path, lesson(script)))
    answer = empty.ask("Who participated most?")
    assert answer.reason == "ambiguous"
    assert sorted(empty.run(reading.program).value for reading in answer.readings) == [["Odile"], ["Will"]]


def test_a_conversation(lens):
    answer = None
    for question, value in [
        ("How many turns did Odile take?", 3),
        ("What about Renée?", 2),
        ("And during group work?", 1),
        ("Show me those.", [8]),
        ("Who made a claim?", ["Odile"]),
    ]:
        answer = lens.ask(question, "small", answer)
        assert (answer.value if "Show" not in question else [moment["turn"] for moment in answer.value]) == value


def test_predicates_held_out_of_training_can_be_asked_about(empty, tmp_path):
    held_out = [*(set(VOCABULARY) - set(CORE_PREDICATES)), "uses_ruler"]
    assert not any(name in program for template in templates() for program in template.programs for name in held_out)
    extra = [fact("uses_ruler", "Will", 70, 71), fact("uses_ruler", "Kwame", 120, 121)]
    extra += [
        fact("keeping_together", "Ms. Tanaka", 0, 10, turn=1),
        fact("inviting_peer_response", "Ms. Tanaka", 60, 70, turn=5),
    ]
    empty.import_files(write_facts(tmp_path, lesson(SCRIPT, EXTRA + extra, observed=[*OBSERVED.split(), *held_out])))
    for question, value in [
        ("Who used rulers during group work?", ["Kwame"]),
        ("Which students never used rulers?", ["Odile", "Renée"]),
        ("How many times did I keep everyone together?", 1),
        ("When did I first invite a peer response?", 60),
    ]:
        assert empty.ask(question).value == value


def test_the_quantized_model_agrees_with_the_trained_one(built_in):
    card = read_card()
    network = ProgramNetwork(card.base, card.pieces)
    network.settle_pieces()
    base = {name: weight.numpy() for name, weight in network.state_dict().items()}
    tuned = with_adapter(base, WEIGHTS / "adapter.safetensors")
    network.load_state_dict({name: torch.from_numpy(weight) for name, weight in tuned.items()}, assign=True)
    model, codec = built_in.model, network.codec
    for example in islice(examples(templates(), seed=9), 3):
        question, program = codec.question(example.question), codec.program(example.program)
        copyable = codec.copyable(example.question)
        with torch.inference_mode():
            expected = network([(question, program, copyable)])[0][0].softmax(-1).numpy()
        rows = model.output_rows([*copyable, *range(codec.first_piece, codec.first_piece + len(codec.pieces))])
        memory = model.read(question)
        past = memory[:, :, :, :0]
        for token, chances in zip([codec.end, *program], expected, strict=False):
            state, past = model.step([token], past, memory)
            assert np.abs(torch.from_numpy(state @ rows.T).softmax(-1).numpy() - chances).max() < 0.1


def test_the_examples_go_from_transcript_to_answer(empty):
    assert [result.messages for result in empty.import_files(*LESSONS)] == [[]] * 4
    facts = empty.facts("pizza-fractions").facts
    assert {"open_question", "closed_question", "help_request", "claim", "press_for_reasoning"} <= {
        f.predicate for f in facts
    }
    assert all(fact.provenance.row for fact in facts)
    answer = empty.ask("Who asked for help after the fraction example?", "pizza-fractions")
    assert [name for name in answer.value if name not in answer.possibly] == ["Lily", "Owen", "Sofia"]
    assert empty.ask("Who raised their hand?", "plant-growth").reason == "not_observed"


def test_where_the_teacher_cannot_be_told_the_import_says_how_to_name_them(empty, tmp_path):
    path = tmp_path / "talk.csv"
    path.write_text("Speaker,Text\nPat,Why does ice float?\nSam,I'm stuck and I need help.\n")
    assert "--teacher NAME" in empty.import_files(path)[0].messages[0]
    assert empty.run("question | by teacher | count").reason == "not_observed"
    empty.import_files(path, teacher="pat", replace=True)
    assert empty.run("open_question | by teacher | count").value == 1
    assert empty.run("help_request | who").value == ["Sam"]


def test_a_hub_chat_model_writes_under_the_grammar_in_process(lens):
    attempt = solve(lens.asker.prepare("Which students made a claim?", "small", None, HubChatModel(CHAT_MODEL))[0])
    (candidate,) = attempt.candidates
    assert advanced(matcher_for(attempt.task.grammar), candidate.written).is_accepting()
    assert 0 < candidate.probability <= 1
    assert attempt.hypotheses


@pytest.fixture
def real_server(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    folder = str(model_folder(CHAT_MODEL))
    command = [
        Path(sys.executable).with_name("transformers"),
        "serve",
        folder,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    with pytest.MonkeyPatch.context() as patch, (tmp_path / "server.log").open("w") as log:
        patch.setenv("HF_HUB_OFFLINE", "1")
        server = subprocess.Popen(command, stdout=log, stderr=log)
    try:
        for _ in range(600):
            assert server.poll() is None, (tmp_path / "server.log").read_text()
            try:
                urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5).close()
                break
            except OSError:
                time.sleep(0.5)
        yield ModelSettings(folder, f"http://127.0.0.1:{port}/v1", timeout=300)
    finally:
        server.kill()
        server.wait()


def test_a_real_server_writes_the_program(lens, real_server):
    lens.backends = [ModelServer(real_server)]
    assert lens.ask("Who asked for help?", "small").value == ["Renée", "Will"]


def test_asking_needs_no_network_and_no_torch_once_the_model_is_here(lens, built_in):
    assert built_in.model
    script = """
import socket, sys
def refuse(*arguments): raise SystemExit("it tried to connect")
socket.socket.connect = socket.getaddrinfo = refuse
from lessonlens import LessonLens
print(LessonLens().ask("How many claims were there?").model_dump_json())
assert "torch" not in sys.modules
"""
    assert (
        json.loads(subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout)["value"] == 1
    )
