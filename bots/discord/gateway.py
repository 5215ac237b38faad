"""One gateway session, kept alive across dropped and silent sockets.

This stands in for `Client.connect`, which reconnects with no pause, takes over a minute to leave
a silent socket, and ends for good on one event that it cannot parse. It leans on the
library's internals, which is why pyproject.toml holds discord.py to one minor version.
"""

import asyncio
import logging
import math
import random
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NoReturn

import discord
import yarl
from discord.gateway import DiscordWebSocket, ReconnectWebSocket

from bots.discord.rest import CALL_FAILURES, BadToken, describe_failure
from core.base.errors import CorvidError

log = logging.getLogger(__name__)

QUIET_SECONDS = 5.0  # then an extra heartbeat asks whether anyone is there
SILENT_SECONDS = 15.0  # then the socket counts as dead
HANDSHAKE_SECONDS = 20.0
CLOSE_SECONDS = 1.0
FIRST_PAUSE_SECONDS = 1.0
# Discord resets the token of a bot that identifies 1,000 times in a day: once in 86 seconds.
LONGEST_PAUSE_SECONDS = 120.0

NOT_AUTHENTICATED, DISALLOWED_INTENTS = 4004, 4014
SESSION_LOST = (4007, 4009)
UNSUPPORTED = (4010, 4011, 4012, 4013)  # shards, the API version or the intents' value
RESUMABLE_CLOSE = 4000


class IntentsRefused(Exception):
    """A privileged intent that was asked for is switched off."""


class Silence(Exception):
    """The socket is open, and nothing comes down it."""


class Backoff:
    def __init__(self) -> None:
        self._pause_seconds = FIRST_PAUSE_SECONDS

    async def wait(self) -> None:
        await asyncio.sleep(self._pause_seconds * random.uniform(1, 1.25))
        self._pause_seconds = min(2 * self._pause_seconds, LONGEST_PAUSE_SECONDS)


class Gateway:
    """Feeds a logged-in client. `report` hears None when it is up, and otherwise the reason.

    `on_new_session` is called before the first event of a session that resumes no earlier one.
    """

    def __init__(
        self,
        client: discord.Client,
        url: str,
        report: Callable[[str | None], None],
        on_new_session: Callable[[datetime], None],
    ) -> None:
        self._on_new_session = on_new_session
        self._client = client
        self._url = yarl.URL(url)
        self._report = report
        self._resumable: DiscordWebSocket | None = None
        self._is_up = False
        self._heard_at = 0.0
        self._opened_at = datetime.now(UTC)

    async def run(self) -> NoReturn:
        """Raises IntentsRefused, or a CorvidError when no retry can help."""
        backoff = Backoff()
        while True:
            started, self._opened_at = time.monotonic(), datetime.now(UTC)
            try:
                await self._serve(await self._open())
            except (Silence, ReconnectWebSocket, *CALL_FAILURES) as error:
                reason = _reason_to_reconnect(error)
            log.warning("Reconnecting to Discord: %s", reason)
            self._report(f"Reconnecting: {reason}.")
            if time.monotonic() - started > LONGEST_PAUSE_SECONDS:
                backoff = Backoff()
            await backoff.wait()

    async def _open(self) -> DiscordWebSocket:
        options: dict[str, Any] = {"gateway": self._url}
        if last := self._resumable:
            options = {
                "gateway": last.gateway,
                "resume": True,
                "session": last.session_id,
                "sequence": last.sequence,
            }
        try:
            async with asyncio.timeout(HANDSHAKE_SECONDS):
                # `initial` skips the library's own pause, since the backoff has made one.
                return await DiscordWebSocket.from_client(self._client, initial=True, **options)
        except CALL_FAILURES:
            if last:
                last.gateway = self._url  # the session's own host may be gone for good
            raise

    async def _serve(self, socket: DiscordWebSocket) -> NoReturn:
        self._client.ws = socket
        self._is_up, self._heard_at = False, time.monotonic()
        socket.wait_for("READY", self._begin_session)
        socket.wait_for("RESUMED", self._mark_up)
        tasks = [asyncio.create_task(job(socket)) for job in (self._read, self._watch)]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            worked = self._is_up and socket.socket.close_code not in SESSION_LOST
            self._resumable = socket if worked and socket.session_id else None
            with suppress(*CALL_FAILURES):
                async with asyncio.timeout(CLOSE_SECONDS):
                    await socket.close(RESUMABLE_CLOSE)

    def _begin_session(self, data: object) -> bool:
        self._on_new_session(self._opened_at)
        return self._mark_up(data)

    def _mark_up(self, _: object) -> bool:
        self._is_up = True
        self._report(None)
        return True

    async def _read(self, socket: DiscordWebSocket) -> NoReturn:
        while True:
            try:
                await socket.poll_event()
            except (LookupError, TypeError, ValueError, AttributeError):
                log.exception("Skipped a Discord event that could not be read")
            self._heard_at = time.monotonic()

    async def _watch(self, socket: DiscordWebSocket) -> NoReturn:
        opened_at = time.monotonic()
        while True:
            await asyncio.sleep(QUIET_SECONDS / 2)
            now = time.monotonic()
            # Where heartbeats were never answered, silence proves nothing.
            is_silent = now - self._heard_at > SILENT_SECONDS and math.isfinite(socket.latency)
            if is_silent or (not self._is_up and now - opened_at > HANDSHAKE_SECONDS):
                raise Silence
            if now - self._heard_at > QUIET_SECONDS and socket._keep_alive:
                await socket.send_heartbeat(socket._keep_alive.beat())


def _reason_to_reconnect(error: Exception) -> str:
    """Raises instead when Discord would only close the next connection too."""
    if isinstance(error, Silence):
        return "the gateway went silent"
    if isinstance(error, discord.ConnectionClosed):
        if error.code == NOT_AUTHENTICATED:
            raise BadToken from None
        if error.code == DISALLOWED_INTENTS:
            raise IntentsRefused from None
        if error.code in UNSUPPORTED:
            raise CorvidError(f"Discord refused the connection with close code {error.code}.")
    if isinstance(error, ReconnectWebSocket | discord.ConnectionClosed):
        return "the gateway closed the connection"
    return f"the gateway cannot be reached ({describe_failure(error)})"
