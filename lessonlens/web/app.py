"""The application, and the loopback server that runs it."""

import socket
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi.telemetry import TelemetryConfig

from lessonlens.schema.errors import InputError, ModelError
from lessonlens.web import api_governance, api_lessons, api_questions, api_recordings, api_teaching, pages
from lessonlens.web.imports import Imports
from lessonlens.web.presenting import for_the_page
from lessonlens.web.security import Guard
from lessonlens.workflows.api import LessonLens

# FastAPI would otherwise export requests to any collector that the environment names.
_NO_TELEMETRY: TelemetryConfig = {"tracing": False, "metrics": False, "logs": False, "auto_configure": False}
_STATUS: dict[type[Exception], int] = {
    InputError: 400,
    UnicodeError: 400,
    RequestValidationError: 422,
    ModelError: 503,
    OSError: 500,
    sqlite3.Error: 500,
}


def create_app(lens: LessonLens, token: str) -> FastAPI:
    # The guard checks the token; this only declares it in the OpenAPI spec.
    bearer = Depends(HTTPBearer(auto_error=False))
    app = FastAPI(
        title="LessonLens",
        version=version("lessonlens"),
        docs_url=None,
        redoc_url=None,
        telemetry=_NO_TELEMETRY,
        dependencies=[bearer],
    )
    app.state.lens, app.state.imports = lens, Imports(lens)
    for module in (api_questions, api_lessons, api_recordings, api_governance, api_teaching, pages):
        app.include_router(module.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.add_middleware(Guard, token=token)
    for kind in _STATUS:
        app.add_exception_handler(kind, _explained)
    return app


def _explained(request: Request, error: Exception) -> Response:
    status = next(status for kind, status in _STATUS.items() if isinstance(error, kind))
    text = for_the_page(str(error))
    if isinstance(error, RequestValidationError):
        text = "; ".join(f"{problem['loc'][-1]}: {problem['msg']}" for problem in error.errors()[:3])
    text = text.encode(errors="replace").decode()
    if request.url.path.startswith("/api/"):
        return JSONResponse({"detail": text}, status)
    return pages.page("error", request.app.state.lens, status, text=text)


class Server:
    """Listening as soon as it is made, so its link can be shown before it runs."""

    def __init__(self, lens: LessonLens, port: int, token: str) -> None:
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise InputError(f"port {port} can't be used ({error.strerror}); choose another with --port") from error
        # Or each reply on an open connection waits 40 ms for the client's acknowledgement.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._lens, self._app = lens, create_app(lens, token)
        self.address = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        # An access log would hold the token, and lessons' names.
        self._server = uvicorn.Server(uvicorn.Config(self._app, log_level="warning", access_log=False, lifespan="off"))

    def run(self) -> None:
        stopped = threading.Event()
        threading.Thread(target=self._warm_up, daemon=True).start()
        threading.Thread(target=self._keep_expiring, args=[stopped], daemon=True).start()
        try:
            with self._socket, suppress(KeyboardInterrupt):
                self._server.run([self._socket])
        finally:
            stopped.set()
            self._app.state.imports.close()

    def stop(self) -> None:
        self._server.should_exit = True

    def _keep_expiring(self, stopped: threading.Event) -> None:
        while not stopped.wait(60):
            # A mistake in the policy is reported by every page.
            with suppress(InputError, OSError, sqlite3.Error):
                self._lens.expire()

    def _warm_up(self) -> None:
        # The first question meets the same error, and reports it.
        with suppress(ModelError):
            self._lens.warm_up()


@contextmanager
def serving(lens: LessonLens, token: str) -> Iterator[str]:
    """In a thread, on a free port. It gives the address."""
    server = Server(lens, 0, token)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        yield server.address
    finally:
        server.stop()
        thread.join()
