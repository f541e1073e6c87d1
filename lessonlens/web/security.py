"""Lets in only this machine's own browser or script, with the token, within the limits."""

import hashlib
import secrets
from pathlib import Path
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lessonlens.perception.readers.files import MAX_FILE_BYTES
from lessonlens.perception.recordings.kinds import MAX_RECORDING_BYTES, is_a_recording

MAX_JSON_BYTES = 2**18
_WITH_VOICE_AND_FACE = 2**23
_UPLOADS = ("/api/imports", "/api/lesson/roster")
_LOOPBACK = ("127.0.0.1", "localhost")
_HEADERS = {
    b"content-security-policy": b"default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"same-origin",
    b"cross-origin-resource-policy": b"same-origin",
    b"cache-control": b"no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token
        # Browsers send a cookie to every port of a host, so this one is no use as the bearer token.
        self._pass = hashlib.sha256(f"cookie {token}".encode()).hexdigest()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        request, received = Request(scope), 0
        limit = _limit(request)

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, _too_large(limit))
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS.items()]
            await send(message)

        await (self._turned_away(request, limit) or self._app)(scope, receive_within_limit, send_with_headers)

    def _turned_away(self, request: Request, limit: int) -> Response | None:
        headers = request.headers
        host, _, port = headers.get("host", "").partition(":")
        if host not in _LOOPBACK or not (port.isdecimal() or not port):
            return _refusal(request, 403, "LessonLens answers only at 127.0.0.1 or localhost.")
        is_a_link = request.method == "GET" and headers.get("sec-fetch-mode") == "navigate"
        from_elsewhere = headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and not is_a_link
        if from_elsewhere or headers.get("origin") not in (None, f"http://{headers['host']}"):
            return _refusal(request, 403, "Requests from other sites are refused.")
        cookie, in_link = f"lessonlens-{port}", request.query_params.get("token", "")
        if request.method == "GET" and _same(in_link, self._token):
            rest = urlencode([(name, value) for name, value in request.query_params.items() if name != "token"])
            path = "/" + request.url.path.lstrip("/\\")
            response = RedirectResponse(f"{path}?{rest}" if rest else path, 303)
            response.set_cookie(cookie, self._pass, httponly=True, samesite="lax")
            return response
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        has_token = scheme.lower() == "bearer" and _same(bearer, self._token)
        if not has_token and not _same(request.cookies.get(cookie, ""), self._pass):
            return _refusal(request, 401, "Open the link that LessonLens printed when it started; it holds the token.")
        length = headers.get("content-length", "")
        return _refusal(request, 413, _too_large(limit)) if length.isdecimal() and int(length) > limit else None


def _limit(request: Request) -> int:
    if request.scope["path"] == _UPLOADS[0] and is_a_recording(Path(request.query_params.get("name", ""))):
        return MAX_RECORDING_BYTES
    if request.scope["path"] == "/api/teaching/steps":
        return _WITH_VOICE_AND_FACE
    return MAX_FILE_BYTES if request.scope["path"] in _UPLOADS else MAX_JSON_BYTES


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _too_large(limit: int) -> str:
    shift, unit = next((shift, unit) for shift, unit in ((30, "GB"), (20, "MB"), (10, "KB")) if limit >> shift)
    return f"That is over the limit of {limit >> shift} {unit}."


def _refusal(request: Request, status: int, text: str) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    if request.scope["path"].startswith("/api/"):
        return JSONResponse({"detail": text}, status, headers)
    return PlainTextResponse(text, status, headers)
