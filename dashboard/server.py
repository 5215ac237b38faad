"""Streamlit's server, with each of its unsafe defaults turned off."""

import logging
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from secrets import token_urlsafe
from typing import Any

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from core.base.errors import CorvidError
from core.files import MAX_FILE_BYTES
from core.settings import Settings
from core.settings.logs import configure_logging
from core.web.binding import asks_sign_in
from dashboard import oidc, visit
from dashboard.text import literal

log = logging.getLogger(__name__)

_FOLDER = Path(__file__).parent
# Pages show no remote image in the first place; this has the browser refuse one too.
_POLICY = "img-src 'self' data: blob:; media-src 'self'; frame-ancestors 'none'"
_BROWSER_SECONDS = 400 * 24 * 3600  # the most that browsers keep a cookie


def serve(settings: Settings) -> None:
    configure_logging(settings)
    app = st.App(
        _FOLDER / "app.py",
        secrets=oidc.streamlit_secrets(settings),
        middleware=[Middleware(_Guard)],
        on_script_error=_report,
    )
    with suppress(KeyboardInterrupt):
        app.run(config=options(settings))


def options(settings: Settings) -> dict[str, Any]:
    host = settings.dashboard_host
    fixed = tomllib.loads((_FOLDER / "assets" / "streamlit.toml").read_text("utf-8"))
    # With no sign-in, a foreign name that resolves to loopback would let any site read it all.
    hosts = ["*"] if asks_sign_in(settings) else ["localhost", "127.0.0.1", "[::1]", host]
    return dict(_flattened(fixed)) | {
        "server.address": host,
        "server.port": settings.dashboard_port,
        "server.allowedHosts": hosts,
        "server.maxUploadSize": MAX_FILE_BYTES // 10**6,
    }


def _flattened(tree: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in tree.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _report(error: Exception) -> bool:
    """Streamlit's own report would quote the error, and with it someone's message."""
    if isinstance(error, CorvidError):
        st.error(literal(str(error)))
    else:
        log.error("A page failed.", exc_info=error)
        st.error("This page failed. Corvid's log says where.")
    return True


class _Guard:
    """Refuses other sites' requests, and sets the cookies that name a browser and its visit."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request = HTTPConnection(scope)
        if reason := _refusal(request):
            refusal = PlainTextResponse(reason, 403)
            is_socket = scope["type"] == "websocket"
            return await (WebSocketClose() if is_socket else refusal)(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                _add_headers(request, MutableHeaders(scope=message))
            await send(message)

        return await self._app(scope, receive, send_with_headers)


def _refusal(request: HTTPConnection) -> str | None:
    origin = request.headers.get("origin")
    # Streamlit would ask an outside service whether such an origin is this machine.
    if origin and origin.partition("://")[2] != request.headers.get("host"):
        return "Requests from other sites are refused."
    # It would also keep files in memory for anyone who has the sign-in page open.
    is_upload = "/_stcore/upload_file/" in request.scope["path"]
    cookie = request.cookies.get(visit.VISIT_COOKIE, "")
    if is_upload and asks_sign_in(visit.settings()) and not visit.of_cookie(cookie):
        return "Sign in first."
    return None


def _add_headers(request: HTTPConnection, headers: MutableHeaders) -> None:
    headers["Content-Security-Policy"] = _POLICY
    headers["Referrer-Policy"] = "same-origin"  # an address can hold what was searched for
    if "text/html" not in request.headers.get("accept", ""):
        return
    flags = "Path=/; HttpOnly; SameSite=Lax" + "; Secure" * (request.url.scheme == "https")
    if visit.VISIT_COOKIE not in request.cookies:
        headers.append("Set-Cookie", f"{visit.VISIT_COOKIE}={token_urlsafe()}; {flags}")
    known = request.cookies.get(visit.BROWSER_COOKIE, "")
    browser = known if re.fullmatch(r"[\w-]+", known, re.ASCII) else token_urlsafe()
    lasting = f"{flags}; Max-Age={_BROWSER_SECONDS}"  # counted from each load
    headers.append("Set-Cookie", f"{visit.BROWSER_COOKIE}={browser}; {lasting}")
