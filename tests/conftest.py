import json
import shutil
import sys
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from builders import OBSERVED, SMALL_LESSON, TOKEN, lesson, write_facts
from media import SPOKEN

from lessonlens import LessonLens
from lessonlens.agent.backends.built_in import BuiltIn
from lessonlens.cli.main import main
from lessonlens.cli.serving import EXAMPLES
from lessonlens.evaluators.recordings import whole_sound
from lessonlens.evaluators.spoken_lesson import speak
from lessonlens.perception.audio.whisper import SMALLEST
from lessonlens.sandbox.supervisor import Sandbox
from lessonlens.web.app import serving


@pytest.fixture(autouse=True)
def own_settings(monkeypatch, tmp_path):
    monkeypatch.setenv("LESSONLENS_ARCHIVE", str(tmp_path / "archive"))
    monkeypatch.setenv("LESSONLENS_SPEECH_MODEL", SMALLEST)
    for name in ("LESSONLENS_MODEL", "LESSONLENS_BASE_URL", "LESSONLENS_SERVER", "LESSONLENS_API_KEY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def sandbox():
    sandbox = Sandbox()
    yield sandbox
    sandbox.close()


@pytest.fixture(scope="session")
def built_in():
    return BuiltIn()


@pytest.fixture
def empty(sandbox, built_in):
    lens = LessonLens()
    lens.sandbox, lens.backends = sandbox, [built_in]
    return lens


@pytest.fixture
def lens(empty, tmp_path):
    empty.import_files(write_facts(tmp_path, SMALL_LESSON))
    return empty


@pytest.fixture(scope="session")
def spoken(tmp_path_factory):
    """A short lesson in three voices, and an archive that holds it."""
    path = tmp_path_factory.mktemp("spoken") / "spoken.wav"
    lines = speak(path, SPOKEN)
    LessonLens(path.with_name("archive")).import_files(path, speech_model=SMALLEST)
    return SimpleNamespace(path=path, lines=lines, sound=whole_sound(path))


@pytest.fixture
def heard(empty, spoken):
    shutil.copytree(spoken.path.with_name("archive"), empty.archive.folder, dirs_exist_ok=True)
    return empty


@pytest.fixture
def given(empty, tmp_path):
    observed = [*OBSERVED.split(), "called_on", "uptake", "gaze_target", "mutual_orientation", "peer_reference"]

    def given(script, extra=(), **header):
        lines = lesson(script, extra, **{"duration": 2000, "observed": observed, **header})
        empty.import_files(write_facts(tmp_path, lines), replace=True)
        return lambda program: empty.run(program, "small")

    return given


@pytest.fixture
def cases(empty):
    empty.import_files(EXAMPLES / "use-cases")
    return empty


@pytest.fixture
def command(monkeypatch, capsys):
    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["lessonlens", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return command


@pytest.fixture
def serve():
    """Starts the real server for a LessonLens, on a free loopback port, and gives its address."""
    with ExitStack() as running:
        yield lambda lens: running.enter_context(serving(lens, TOKEN))


@pytest.fixture
def mock_server():
    """A loopback server that records each request, and plays back `replies` as chat completions."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.paths.append(self.path)
            self.send(200, {"data": [{"id": "m", "owned_by": server.owner}]})

        def do_POST(self):
            server.paths.append(self.path)
            server.keys.append(self.headers.get("Authorization"))
            server.bodies.append(self.rfile.read(int(self.headers.get("Content-Length", 0))))
            server.on_request()
            reply = server.replies.pop(0) if server.replies else 500
            if isinstance(reply, int):
                return self.send(reply, {"error": {"message": "no"}})
            message = {"role": "assistant", **(reply if isinstance(reply, dict) else {"content": reply})}
            self.send(200, {"choices": [{"index": 0, "finish_reason": "stop", "message": message}]})

        do_PATCH = do_POST

        def send(self, status, body):
            data = json.dumps(body).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *arguments):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.paths, server.bodies, server.keys, server.replies, server.owner = [], [], [], [], "someone"
    server.on_request = lambda: None
    server.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()
