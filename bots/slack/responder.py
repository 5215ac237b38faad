"""Replies through the response URL of a command or a press.

It is the only way to one person in a channel, or into a channel that Corvid has not joined. Slack
lets nobody read such a message back or replace it, so it is used only where nothing else will do.
"""

import asyncio
import time
from itertools import count

import aiohttp
from cachetools import TTLCache

from bots.slack.errors import Unavailable
from bots.slack.web import Json, WebApi, retry_after, unreachable
from core.types.messages import Address

_MAX_USES = 5
_LIFETIME_SECONDS = 30 * 60
_MAX_TRACKED = 10_000


def response_fields(response_url: str, *, joined: bool) -> dict[str, str]:
    """The `Address.extra` of someone who is waiting for the outcome of a command or a press."""
    return {
        "response_url": response_url,
        "expires": str(time.time() + _LIFETIME_SECONDS),
        "joined": "yes" if joined else "",
    }


def has_response_url(address: Address) -> bool:
    return bool(address.extra.get("response_url"))


def needs_response_url(address: Address) -> bool:
    """Whether an ordinary message would be refused there, or be seen by too many."""
    is_whisper = address.private and address.place.kind != "dm"
    return has_response_url(address) and (is_whisper or not address.extra["joined"])


class Responder:
    def __init__(self, web: WebApi) -> None:
        self._web = web
        self._uses: TTLCache[str, int] = TTLCache(_MAX_TRACKED, _LIFETIME_SECONDS)

    async def respond(self, address: Address, fields: Json) -> bool:
        """Show a message where the person is waiting. False if that is no longer possible."""
        if not has_response_url(address) or time.time() > float(address.extra["expires"]):
            return False
        placement = {
            "response_type": "ephemeral" if address.private else "in_channel",
            "replace_original": False,  # by default, it would replace the answer above a button
        }
        if address.place.thread:
            placement["thread_ts"] = address.place.thread
        return await self._use(address.extra["response_url"], fields | placement)

    async def _use(self, url: str, fields: Json) -> bool:
        uses = self._uses.get(url, 0)
        if uses >= _MAX_USES:
            return False
        self._uses[url] = uses + 1
        for attempts in count(1):
            try:
                async with self._web.connections().post(url, json=fields) as response:
                    wait = retry_after(response.status, response.headers, attempts)
            except (aiohttp.ClientError, TimeoutError) as error:
                raise unreachable(error) from None
            if wait is None:
                break
            await asyncio.sleep(wait)
        if response.status >= 500:
            raise Unavailable(f"Slack could not take a response (HTTP {response.status}).")
        return response.ok
