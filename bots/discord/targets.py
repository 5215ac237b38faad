"""The two ways to write a message: into a channel, or through an interaction's token."""

import time
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

import discord
from discord.http import Route

from bots.discord import render
from bots.discord import rest as codes
from bots.discord.rest import Rest
from core.types.messages import Address
from core.types.outlet import Reply

TOKEN_LIFE_SECONDS = 14.5 * 60  # Discord's 15 minutes, less a margin
CLOCK_SKEW = timedelta(seconds=5)
PAGE_SIZE = 100
SEARCHED_PAGES = 10
LOADING = discord.MessageFlags(loading=True).value


@dataclass(frozen=True)
class Channel:
    rest: Rest
    id: int
    reply_to: str = ""

    def _route(self, method: str, path: str = "", **ids: str) -> Route:
        return Route(method, "/channels/{channel_id}/messages" + path, channel_id=self.id, **ids)

    async def post(self, part: Reply, key: str) -> str:
        fields: dict[str, Any] = {"nonce": key}
        if self.reply_to:
            fields["message_reference"] = {"message_id": self.reply_to, "fail_if_not_exists": False}
        try:
            sent = await self.rest.request(self._route("POST"), render.new_message(part, **fields))
        except discord.Forbidden as error:
            if self.reply_to and error.code == codes.REPLY_NEEDS_HISTORY:
                return await replace(self, reply_to="").post(part, key)
            if part.file and error.code == codes.MISSING_PERMISSIONS:
                return await self.post(replace(part, file=None, note=render.NO_FILE_NOTE), key)
            raise
        return str(sent["id"])

    async def edit(self, message_id: str, part: Reply) -> None:
        route = self._route("PATCH", "/{message_id}", message_id=message_id)
        await self.rest.request(route, render.edited_message(part))

    async def delete(self, message_id: str) -> None:
        await self.rest.request(self._route("DELETE", "/{message_id}", message_id=message_id))

    async def find(self, part: Reply, key: str, since: datetime) -> str | None:
        """Discord honours a nonce for a few minutes only, and leaves it out of the history."""
        before = None
        async with self.rest.client() as client:
            for _ in range(SEARCHED_PAGES):
                page: list[Any] = await client.http.logs_from(self.id, PAGE_SIZE, before=before)
                for message in page:
                    is_own = client.user and int(message["author"]["id"]) == client.user.id
                    if is_own and self._is_post(message, part, key, since):
                        return str(message["id"])
                if len(page) < PAGE_SIZE or not _is_since(page[-1], since):
                    break
                before = page[-1]["id"]
        return None

    def _is_post(self, message: dict[str, Any], part: Reply, key: str, since: datetime) -> bool:
        if nonce := message.get("nonce"):
            return str(nonce) == key
        answers = str((message.get("message_reference") or {}).get("message_id", ""))
        if answers and answers != self.reply_to:
            return False
        return render.shows(message.get("content"), part) and (
            bool(answers) or _is_since(message, since)
        )


def _is_since(message: dict[str, Any], since: datetime) -> bool:
    return discord.utils.snowflake_time(int(message["id"])) >= since - CLOCK_SKEW


def token_fields(interaction: discord.Interaction, private: bool) -> dict[str, str]:
    """For `Address.extra`. `private`: only the asker sees the "thinking" placeholder."""
    return {
        "application": str(interaction.application_id),
        "token": interaction.token,
        "expires": str(time.time() + TOKEN_LIFE_SECONDS),
        "thinking": _readers(private),
    }


def _readers(private: bool) -> str:
    return "asker" if private else "all"


@dataclass(frozen=True)
class Interaction:
    """It works where the bot cannot write, and is the only way to a message for one person."""

    rest: Rest
    address: Address

    @classmethod
    def at(cls, rest: Rest, address: Address) -> "Interaction | None":
        extra = address.extra
        if "token" not in extra or time.time() > float(extra["expires"]):
            return None
        # The first answer fills the placeholder, and is seen by whoever saw that.
        return cls(rest, address) if extra["thinking"] == _readers(address.private) else None

    def _route(self, method: str, path: str = "", **ids: str) -> Route:
        return Route(
            method,
            "/webhooks/{webhook_id}/{webhook_token}" + path,
            webhook_id=self.address.extra["application"],
            webhook_token=self.address.extra["token"],
            **ids,
        )

    def _message(self, method: str, message_id: str) -> Route:
        if message_id == "@original":
            return self._route(method, "/messages/@original")
        return self._route(method, "/messages/{message_id}", message_id=message_id)

    async def post(self, part: Reply, key: str) -> str:
        # Discord has deprecated filling the placeholder with a follow-up.
        if (original := await self._original()) and original.get("flags", 0) & LOADING:
            await self.rest.request(self._message("PATCH", "@original"), render.first_answer(part))
            return str(original["id"])
        body = render.new_message(part, ephemeral=self.address.private)
        sent = await self.rest.request(self._route("POST", "?wait=true"), body)
        return str(sent["id"]) if sent else "@original"

    async def edit(self, message_id: str, part: Reply) -> None:
        await self.rest.request(self._message("PATCH", message_id), render.edited_message(part))

    async def delete(self, message_id: str) -> None:
        await self.rest.request(self._message("DELETE", message_id))

    async def find(self, part: Reply) -> str | None:
        """Only the first reply can be read back: Discord has no list of follow-ups."""
        original = await self._original()
        if not original or original.get("flags", 0) & LOADING:
            return None
        return str(original["id"]) if render.shows(original.get("content"), part) else None

    async def _original(self) -> Any:
        """None if it was deleted or dismissed."""
        try:
            return await self.rest.request(self._message("GET", "@original"))
        except discord.NotFound:
            return None
