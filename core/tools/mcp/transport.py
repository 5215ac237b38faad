"""One attempt to reach an MCP server, and why it failed."""

import asyncio
import logging
import os
import tempfile
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any, TextIO, cast

import httpx2
from mcp import MCPError, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError
from pydantic import SecretStr

from core.base.errors import CorvidError
from core.settings.mcp import McpServer

_STDERR_TAIL_BYTES = 8192
_CONNECT_SECONDS = 10


def silence_libraries() -> None:
    """The SDK logs whole messages, and its HTTP client logs URLs, which may hold keys."""
    for name in ("mcp", "client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    for name in ("httpx2", "httpcore2"):
        logging.getLogger(name).setLevel(logging.WARNING)


class Transport:
    """Keeps the clues that the SDK drops: a program's last words, and the HTTP status."""

    def __init__(self, settings: McpServer) -> None:
        self._settings = settings
        self._stderr: TextIO | None = None
        self._last_words = ""
        self._status = 0
        self._worked = False

    def open(self) -> AbstractAsyncContextManager[Any]:
        url = self._settings.url
        return self._over_http(url.get_secret_value()) if url else self._over_stdio()

    def note_working(self) -> None:
        """From now on, what the program prints may quote people's messages, so it is dropped."""
        self._worked = True
        if self._stderr:
            self._stderr.seek(0)
            self._stderr.truncate()

    def explain(self, error: BaseException) -> str:
        """The cause in words. It may quote the server, so hide secrets before showing it."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if self._status in (401, 403):
            return f"it refused the credentials (HTTP {self._status}); check `headers`"
        if self._status >= 300:
            return f"it answered HTTP {self._status}"
        if isinstance(error, RequestTimeoutError | httpx2.TimeoutException):
            return "it does not answer"
        if isinstance(error, httpx2.ConnectError):
            return f"its address can't be reached: {error}"
        if isinstance(error, ConnectionClosedError | httpx2.NetworkError):
            return f"it stopped: {self._last_words}" if self._last_words else "it stopped"
        if isinstance(error, OSError) and self._settings.command:
            return f"{self._settings.command} can't be started: {error.strerror}"
        if isinstance(error, MCPError | CorvidError):
            return str(error)
        return f"the connection failed ({type(error).__name__})"

    @asynccontextmanager
    async def _over_stdio(self) -> AsyncIterator[Any]:
        program = StdioServerParameters(
            command=os.path.expanduser(self._settings.command or ""),  # noqa: PTH111 (keeps "./")
            args=self._settings.args,
            env=_revealed(self._settings.env),
        )
        with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as file:
            self._stderr = cast(TextIO, file)
            try:
                async with stdio_client(program, errlog=self._stderr) as streams:
                    yield streams
            finally:
                if not self._worked:
                    self._last_words = _last_words(self._stderr)

    @asynccontextmanager
    async def _over_http(self, url: str) -> AsyncIterator[Any]:
        # Loading certificates is slow enough to stall other conversations.
        http = await asyncio.to_thread(
            httpx2.AsyncClient,
            headers=_revealed(self._settings.headers),
            # Requests have time-outs of their own, and an event stream may be quiet for hours.
            timeout=httpx2.Timeout(_CONNECT_SECONDS, read=None),
            event_hooks={"response": [self._note_status]},
        )
        async with http, streamable_http_client(url, http_client=http) as streams:
            yield streams

    async def _note_status(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self._status = response.status_code


def _revealed(values: dict[str, SecretStr]) -> dict[str, str]:
    return {name: value.get_secret_value().strip() for name, value in values.items()}


def _last_words(stderr: TextIO) -> str:
    """The last line that names an error, since Node.js follows it with a trace and its version."""
    stderr.seek(max(0, stderr.seek(0, os.SEEK_END) - _STDERR_TAIL_BYTES))
    lines = stderr.read().strip().splitlines()
    errors = [line for line in lines if "error" in line.lower() and not line[:1].isspace()]
    return "".join((errors or lines)[-1:])
