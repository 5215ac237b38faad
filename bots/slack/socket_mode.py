"""Keeps one Socket Mode connection alive, and says when it is not."""

import asyncio
import random
from collections.abc import Callable
from datetime import UTC, datetime
from time import monotonic, time

from slack_bolt.adapter.socket_mode.async_internals import run_async_bolt_app, send_async_response
from slack_bolt.async_app import AsyncApp
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.async_client import AsyncBaseSocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest

from bots.slack.errors import Unavailable
from bots.slack.web import LIBRARY_LOG, WebApi

PING_SECONDS = 5.0  # a socket counts as silent when a pong takes half as long again
_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.1
_STEADY_SECONDS = 30
_MAX_PAUSE_SECONDS = 60


def pause_seconds(failures: int) -> float:
    return min(2.0 ** min(failures, 10), _MAX_PAUSE_SECONDS) * random.uniform(1, 1.25)


class _Connection(SocketModeClient):
    """Asks to be replaced where the library would reconnect by itself, out of sight."""

    is_refreshing = False

    async def connect_to_new_endpoint(self, force: bool = False) -> None:
        self.is_refreshing |= force  # Slack said `disconnect`, as it does every few hours
        self.stale = True


class SocketMode:
    """`after_gap` is called as a connection opens, unless Slack asked for it to replace one."""

    def __init__(
        self,
        app: AsyncApp,
        web: WebApi,
        app_token: str,
        report: Callable[[bool, str], None],
        after_gap: Callable[[datetime], None],
    ) -> None:
        self._after_gap = after_gap
        self._has_gap = True
        self._app = app
        self._web = web
        self._app_token = app_token
        self._report = report

    async def run(self) -> None:
        failures = 0
        while True:
            started = monotonic()
            try:
                await self._listen()
                failures = 0
                await asyncio.sleep(started + 1 - monotonic())  # however often Slack asks
            except Unavailable as error:
                self._has_gap = True
                failures = 1 if monotonic() - started > _STEADY_SECONDS else failures + 1
                self._report(False, f"{error} Reconnecting.")
                await asyncio.sleep(pause_seconds(failures))

    async def _listen(self) -> None:
        """Returns when Slack asks for a fresh connection; raises when this one is lost."""
        opened_at = datetime.now(UTC)
        address = (await self._web.apps_connections_open(app_token=self._app_token))["url"]
        connection = _Connection(
            self._app_token, LIBRARY_LOG, self._web, ping_interval=PING_SECONDS
        )
        connection.wss_uri = address
        connection.socket_mode_request_listeners.append(self._dispatch)
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                await connection.connect()  # type: ignore[no-untyped-call]
            if self._has_gap:
                self._has_gap = False
                self._after_gap(opened_at)
            self._report(True, "")
            while await connection.is_connected():
                await asyncio.sleep(_POLL_SECONDS)
        except TimeoutError:
            raise Unavailable("Slack's socket would not open.") from None
        finally:
            await connection.close()  # type: ignore[no-untyped-call]
        if not connection.is_refreshing:
            raise Unavailable("Slack's socket closed or went silent.")

    async def _dispatch(
        self, connection: AsyncBaseSocketModeClient, request: SocketModeRequest
    ) -> None:
        started = time()
        response = await run_async_bolt_app(self._app, request)
        await send_async_response(connection, request, response, started)
