"""Replies that only the asker sees, or that go where Corvid is not a member."""

import asyncio
import time
from itertools import count

import aiohttp
from cachetools import TTLCache

from bots.slack.errors import Refused, Unavailable
from bots.slack.web import Json, WebApi, retry_after, unreachable
from core.messages import Address

_MAX_USES = 5
_LIFETIME_SECONDS = 30 * 60
_WATCHING_SECONDS = 60
_MAX_TRACKED = 10_000


def invitation(response_url: str, *, joined: bool) -> dict[str, str]:
    """The `Address.extra` of someone who is waiting for the outcome of a command or a press."""
    return {
        "response_url": response_url,
        "expires": str(time.time() + _LIFETIME_SECONDS),
        "joined": "yes" if joined else "",
    }


def is_invited(address: Address) -> bool:
    return "expires" in address.extra


def is_watching(address: Address) -> bool:
    """Whether a private reply answers a channel message of a moment ago."""
    is_private_here = address.private and address.place.kind != "dm"
    return is_private_here and time.time() - float(address.reply_to or 0) < _WATCHING_SECONDS


def is_outside(address: Address) -> bool:
    """Whether the command was typed where Corvid is not known to be a member."""
    return is_invited(address) and not address.extra["joined"]


class Responder:
    def __init__(self, web: WebApi) -> None:
        self._web = web
        self._uses: TTLCache[str, int] = TTLCache(_MAX_TRACKED, _LIFETIME_SECONDS)

    async def respond(self, address: Address, fields: Json) -> bool:
        """Show a message where the person is waiting. False if that is no longer possible."""
        url = address.extra.get("response_url")
        if not url:
            return is_watching(address) and await self._whisper(address, fields)
        if time.time() > float(address.extra["expires"]):
            return False
        placement = {
            "response_type": "ephemeral" if address.private else "in_channel",
            "replace_original": False,  # by default, it would replace the answer above a button
        }
        if address.place.thread:
            placement["thread_ts"] = address.place.thread
        return await self._use(url, fields | placement)

    async def _whisper(self, address: Address, fields: Json) -> bool:
        place = address.place
        # A thread with no replies has no link to open it by, so a message there would go unseen.
        thread = place.thread if place.thread != address.reply_to else ""
        try:
            await self._web.chat_postEphemeral(
                channel=place.channel, user=address.user_id, thread_ts=thread or None, **fields
            )
        except Refused:
            return False
        return True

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
