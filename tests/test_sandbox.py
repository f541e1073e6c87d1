import psutil
import pytest

from lessonlens.dsl.syntax import ProgramError
from lessonlens.evaluators.simulation import Cast, simulated_lesson
from lessonlens.sandbox.supervisor import Limits, Sandbox

CAST = Cast("Teacher", {"A": ["Ida", "Jo", "Kai"]}, list("abcde"), ["moon"])
HEAVY = "turn" + " | followed_by (turn | preceded_by turn)" * 19


@pytest.fixture
def limited(empty):
    empty.archive.store(simulated_lesson(CAST, 1), "")
    empty.sandbox = Sandbox()
    yield empty
    empty.close()


@pytest.mark.parametrize(
    ("limits", "program", "message"),
    [
        (Limits(seconds=0.01), HEAVY, "0.01 seconds"),
        (Limits(memory_bytes=20 * 2**20), "turn", "20 MB of memory"),
        (Limits(result_bytes=500), "turn", "over the limit of 500 bytes"),
    ],
    ids=["time", "memory", "result"],
)
def test_a_program_past_a_limit_is_stopped_and_the_next_one_works(limited, limits, program, message):
    worker = limited.sandbox.start().process
    limited.sandbox.limits = limits
    with pytest.raises(ProgramError, match=message):
        limited.run(program)
    assert worker.poll() is not None
    limited.sandbox.limits = Limits()
    assert limited.run("activity | count").value == 5


def test_a_killed_worker_is_replaced_and_holds_no_secrets(limited, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    assert limited.run("activity | count").value == 5
    worker = limited.sandbox.start().process
    assert "OPENAI_API_KEY" not in psutil.Process(worker.pid).environ()
    worker.kill()
    worker.wait()
    assert limited.run("activity | count").value == 5


def test_the_longest_chain_of_joins_finishes(limited):
    assert limited.run(f"{HEAVY} | any").value is True
