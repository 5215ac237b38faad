"""A discord.py client for REST calls, and what Discord's refusals mean."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import aiohttp
import discord
from discord.http import MultipartParameters, Route

from bots.discord.access import BAD_TOKEN
from core.base.errors import CorvidError
from core.settings.discord import DiscordSettings

UNKNOWN_CHANNEL, UNKNOWN_GUILD, UNKNOWN_MEMBER, UNKNOWN_MESSAGE = 10003, 10004, 10007, 10008
TOO_LARGE = 40005
MISSING_ACCESS, DMS_CLOSED, MISSING_PERMISSIONS, REPLY_NEEDS_HISTORY = 50001, 50007, 50013, 160002

# A longer wait for a rate limit goes back to the work table, and holds up nothing here.
LONGEST_WAIT_SECONDS = 30.0
REQUEST_TIMEOUT = aiohttp.ClientTimeout(total=60, sock_connect=10, sock_read=20)
CALL_FAILURES = (discord.DiscordException, aiohttp.ClientError, OSError)

_INTERACTION_TOKEN = re.compile(r"(/(?:webhooks|interactions)/\d+/)[^/?\s]+")


class BadToken(CorvidError):
    def __init__(self) -> None:
        super().__init__(BAD_TOKEN)


def _hide_interaction_token(record: logging.LogRecord) -> bool:
    record.msg, record.args = _INTERACTION_TOKEN.sub(r"\1…", record.getMessage()), ()
    return True


def _prepare_library(settings: DiscordSettings) -> None:
    """Set what discord.py keeps for the whole process."""
    Route.BASE = settings.api_url.rstrip("/")
    discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
    # Its rate limit warnings hold whole addresses.
    logging.getLogger("discord.http").addFilter(_hide_interaction_token)


async def log_in(client: discord.Client, settings: DiscordSettings) -> None:
    """Log the client in, or close it and raise."""
    if not settings.token:
        raise CorvidError("Discord has no token. Set DISCORD_TOKEN, or run `corvid setup`.")
    token = settings.token.get_secret_value().strip()
    if not (token.isascii() and token.isprintable()):
        raise BadToken
    try:
        async with asyncio.timeout(LONGEST_WAIT_SECONDS):
            await client.login(token)
    except BaseException as error:
        await client.close()
        if isinstance(error, discord.LoginFailure):
            raise BadToken from None
        raise


def is_final(error: discord.HTTPException) -> bool:
    """Whether the same call would only be refused again."""
    return 400 <= error.status < 500 and error.status not in (401, 408, 429)


@contextmanager
def unless_refused() -> Iterator[None]:
    """Go on without whatever Discord refuses for good."""
    try:
        yield
    except discord.HTTPException as error:
        if not is_final(error):
            raise


def describe_failure(error: BaseException) -> str:
    """A few words that hold no address or token."""
    if isinstance(error, discord.HTTPException):
        return f"HTTP {error.status}"
    return type(error).__name__


class Rest:
    """Logs in on first use, and never opens the gateway."""

    def __init__(self, settings: DiscordSettings) -> None:
        _prepare_library(settings)  # now, since a route takes its address when it is made
        self._settings = settings
        self._client: discord.Client | None = None
        self._logging_in = asyncio.Lock()

    @asynccontextmanager
    async def client(self) -> AsyncIterator[discord.Client]:
        async with self._logging_in:
            if self._client is None:
                client = discord.Client(
                    intents=discord.Intents(guilds=True), max_ratelimit_timeout=LONGEST_WAIT_SECONDS
                )
                await log_in(client, self._settings)
                self._client = client
            client = self._client
        try:
            yield client
        except asyncio.CancelledError:
            # A call that is cancelled while it waits out a global 429 leaves this gate shut.
            client.http._global_over.set()
            raise

    async def request(self, route: Route, body: MultipartParameters | None = None) -> Any:
        """The response as plain JSON: a reply must not fail over a field that nobody reads."""
        options: dict[str, Any] = {"timeout": REQUEST_TIMEOUT}
        if body and body.files:
            options |= {"files": body.files, "form": body.multipart}
        elif body:
            options["json"] = body.payload
        async with self.client() as client:
            return await client.http.request(route, **options)

    async def aclose(self) -> None:
        if self._client is not None:
            await self._client.close()
            self._client = None
