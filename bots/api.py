"""The HTTP API."""

import asyncio
import json
from base64 import b64encode
from collections.abc import Awaitable, Callable
from secrets import compare_digest
from typing import Annotated, Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field, StringConstraints
from starlette.datastructures import Headers
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from core.app.assistant import Assistant
from core.base.errors import CorvidError
from core.chat.intake.limits import TooLong, TooMany
from core.store.database import DatabaseUnavailable
from core.telemetry import metrics
from core.types.events import Answer
from core.types.messages import Message
from core.web.binding import is_loopback

MAX_REQUEST_BYTES = 256 * 1024
SLACK_PATH = "/slack/events"

_TOO_LARGE = f"The request is over the limit of {MAX_REQUEST_BYTES // 1024} KiB."
_STATUSES = {TooLong: 413, TooMany: 429, DatabaseUnavailable: 503}


class ProfileItem(BaseModel):
    key: str
    value: Any


class SessionItem(BaseModel):
    intent: str
    value: Any


class ChatRequest(BaseModel):
    query: Annotated[str, Field(pattern=r"\S")]
    user: Annotated[str, StringConstraints(max_length=200, pattern=r"^[^\x00]*$")] | None = None
    profile_context: Annotated[list[ProfileItem], Field(max_length=100)] | None = None
    session_context: Annotated[list[SessionItem], Field(max_length=100)] | None = None

    def as_message(self) -> Message:
        pairs = [(item.key, item.value) for item in self.profile_context or []]
        pairs += [(item.intent, item.value) for item in self.session_context or []]
        context = tuple(f"{name}: {_as_text(value)}" for name, value in pairs)
        return Message.direct(self.query, self.user or "default", "api", context)


def create_app(
    assistant: Assistant, slack_events: Callable[[Request], Awaitable[Response]] | None = None
) -> ASGIApp:
    services = assistant.services
    # The documentation pages would load scripts from other sites; /openapi.json stays.
    app = FastAPI(title="Corvid", docs_url=None, redoc_url=None)

    @app.post("/chat")
    async def chat(request: ChatRequest) -> Answer:
        answer = await assistant.ask(request.as_message())
        for file, listed in await services.delivery.take_files(answer):
            listed.data = b64encode(file.data).decode()
        return answer

    @app.get("/health")
    async def health() -> JSONResponse:
        ready = services.health.is_ready
        parts = {name: "up" if part.ok else "down" for name, part in services.health.parts.items()}
        body = {"status": "ok" if ready else "unavailable", "parts": parts}
        return JSONResponse(body, 200 if ready else 503)

    @app.get("/metrics", response_class=Response)
    async def prometheus() -> Response:
        text = await asyncio.to_thread(services.db.run, metrics.exposition, services.clock.now())
        return Response(text, media_type=metrics.MEDIA_TYPE)

    @app.exception_handler(CorvidError)
    async def refuse(_: Request, error: CorvidError) -> JSONResponse:
        wait = {"Retry-After": str(error.retry_after_seconds)} if isinstance(error, TooMany) else {}
        return JSONResponse({"detail": str(error)}, _STATUSES.get(type(error), 400), wait)

    @app.exception_handler(413)
    async def name_the_limit(*_: object) -> JSONResponse:
        return JSONResponse({"detail": _TOO_LARGE}, 413)

    @app.exception_handler(RequestValidationError)
    async def reject(_: Request, error: RequestValidationError) -> JSONResponse:
        return JSONResponse({"detail": "; ".join(map(_describe, error.errors()))}, 422)

    if slack_events:
        app.add_route(SLACK_PATH, slack_events, ["POST"], include_in_schema=False)
    token = services.settings.api_token
    limited = RequestBodyLimitMiddleware(app, MAX_REQUEST_BYTES)
    return _Guard(limited, token.get_secret_value() if token else None)


class _Guard:
    """Checks the declared size, and the token or the Host header, before any route runs."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (refusal := self._refusal(scope)):
            await refusal(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        if int(headers.get("content-length") or 0) > MAX_REQUEST_BYTES:
            return JSONResponse({"detail": _TOO_LARGE}, 413)
        if scope["path"] == SLACK_PATH:  # Slack signs its requests
            return None
        if self._token is None:
            # A web page can point a name of its own at 127.0.0.1, or post a form to it.
            names = (
                headers.get("host", ""),
                headers.get("origin", "//localhost").partition("//")[2],
            )
            if all(is_loopback(_without_port(name)) for name in names):
                return None
            detail = "Foreign Host or Origin header. Set CORVID_API_TOKEN to serve other names."
            return JSONResponse({"detail": detail}, 403)
        scheme, _, given = headers.get("authorization", "").partition(" ")
        is_known = scheme.lower() == "bearer" and compare_digest(
            given.encode(), self._token.encode()
        )
        if is_known or scope["path"] == "/health":
            return None
        detail = "Send the header `Authorization: Bearer <CORVID_API_TOKEN>`."
        return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})


def _without_port(host: str) -> str:
    name, _, port = host.rpartition(":")
    return name if port.isdigit() and name else host


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _describe(problem: dict[str, Any]) -> str:
    field = ".".join(map(str, problem["loc"][1:]))
    if problem["type"] == "json_invalid" or not field:
        return "The body must be a JSON object, sent as application/json"
    is_blank = field == "query" and problem["type"] == "string_pattern_mismatch"
    return f"{field}: {'must not be empty' if is_blank else problem['msg']}"
