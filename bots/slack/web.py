"""The Web API client: it waits out rate limits, and raises Corvid's errors."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from bots.slack.errors import Unavailable, error_for
from core.settings.slack import SlackSettings

Json = dict[str, Any]

_TIMEOUT_SECONDS = 30
_MAX_ATTEMPTS = 5
_MAX_WAIT_SECONDS = 60
PAGE_SIZE = 200

# Below this level, Slack's libraries log whole requests, with their text and tokens.
LIBRARY_LOG = logging.getLogger("bots.slack.library")
LIBRARY_LOG.setLevel(logging.WARNING)
# Bolt reads SLACK_BOT_TOKEN unasked, and then warns at every start that it has no use for it.
LIBRARY_LOG.addFilter(lambda record: "`token` will be unused" not in str(record.msg))


class WebApi(AsyncWebClient):
    def __init__(self, settings: SlackSettings) -> None:
        super().__init__(
            token=settings.bot_token.get_secret_value() if settings.bot_token else None,
            base_url=settings.api_url,
            timeout=_TIMEOUT_SECONDS,
            logger=LIBRARY_LOG,
            # The default handler resends after a lost response, which would post twice.
            retry_handlers=[],
        )

    def connections(self) -> aiohttp.ClientSession:
        """The pool that all calls share, made on first use because it needs a running loop."""
        if self.session is None:
            self.session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(_TIMEOUT_SECONDS))
        return self.session

    async def aclose(self) -> None:
        if self.session:
            await self.session.close()

    async def api_call(self, api_method: str, **arguments: Any) -> AsyncSlackResponse:
        self.connections()
        attempts = 0
        while True:
            attempts += 1
            try:
                return await super().api_call(api_method, **arguments)
            except SlackApiError as error:
                # Its text quotes Slack's whole answer, so it is kept out of tracebacks.
                status, answer = _outcome(error)
                wait = retry_after(status, error.response.headers, attempts)
                if wait is None:
                    raise error_for(api_method, status, answer) from None
                await asyncio.sleep(wait)
            except (aiohttp.ClientError, TimeoutError) as error:
                raise unreachable(error) from None


def _outcome(error: SlackApiError) -> tuple[int, Json]:
    if not isinstance(error.response, AsyncSlackResponse):
        return 502, {}  # not JSON, so a proxy answered
    answer = error.response.data
    return error.response.status_code, answer if isinstance(answer, dict) else {}


def retry_after(status: int, headers: Mapping[str, str], attempts: int) -> float | None:
    """How long to wait before repeating a rate-limited request; None if it is not to be."""
    if status != 429 or attempts >= _MAX_ATTEMPTS:
        return None
    try:
        seconds = float(headers.get("Retry-After", 1))
    except ValueError:
        seconds = 1
    return seconds if seconds <= _MAX_WAIT_SECONDS else None


def unreachable(error: Exception) -> Unavailable:
    """Names the error's kind alone, since its text may hold a secret address."""
    return Unavailable(f"Slack could not be reached ({type(error).__name__}).")


async def paged(
    method: Callable[..., Awaitable[AsyncSlackResponse]], field: str, **arguments: Any
) -> AsyncIterator[Any]:
    """The items of a list that Slack gives a page at a time."""
    cursor = None
    while True:
        page = await method(cursor=cursor, limit=PAGE_SIZE, **arguments)
        for item in page.get(field) or []:
            yield item
        if not (cursor := next_cursor(page)):
            return


def next_cursor(page: AsyncSlackResponse) -> str | None:
    return (page.get("response_metadata") or {}).get("next_cursor") or None
