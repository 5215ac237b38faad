"""Delivers to Discord with REST calls alone, so that any process can."""

import hashlib
import logging
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import TypeVar

import aiohttp
import discord
from discord.http import Route

from bots.discord import render, targets
from bots.discord import rest as codes
from bots.discord.access import permission_advice
from bots.discord.history import read_history
from bots.discord.lookup import DiscordLookup
from bots.discord.places import channel_id_of
from bots.discord.reader import DiscordReader
from bots.discord.rereading import reread
from bots.discord.rest import CALL_FAILURES, REQUEST_TIMEOUT, Rest, is_final
from bots.discord.translate import optional
from bots.downloads import read_within
from bots.markdown import for_discord
from core.base.errors import CorvidError
from core.settings.discord import DiscordSettings
from core.types.messages import Address, Attachment, Message, Place, Remark, Sender
from core.types.outlet import Reply, Undeliverable

log = logging.getLogger(__name__)

T = TypeVar("T")
Target = targets.Channel | targets.Interaction

REFUSALS = {
    codes.UNKNOWN_CHANNEL: "That Discord channel no longer exists.",
    codes.UNKNOWN_MESSAGE: "That Discord message no longer exists.",
    codes.DMS_CLOSED: "Discord refused the DM. Allow direct messages under the server's Privacy "
    "Settings.",
}


class MissingPermission(Undeliverable):
    """An admin of the server can mend this."""


class TooLarge(Undeliverable):
    """A server's or a proxy's limit on uploads is lower than Discord's usual one."""


class DiscordOutlet:
    edit_interval_seconds = 1.2  # Discord allows about five edits in five seconds in a channel

    def __init__(self, settings: DiscordSettings) -> None:
        self.rest = Rest(settings)
        self.lookups = DiscordLookup(self.rest)
        self.reader = DiscordReader(self.rest, self.lookups)

    def split(self, markdown: str, *, draft: bool = False) -> list[str]:
        return for_discord(markdown, render.PART_LIMIT, draft=draft)

    def can_stream(self, address: Address) -> bool:
        return True

    async def show_working(self, address: Address, is_working: bool) -> None:
        """Typing ends by itself, and a slash command already shows that Corvid is thinking."""
        if is_working and (address.reply_to or address.place.thread) and not address.extra:
            route = Route(
                "POST", "/channels/{channel_id}/typing", channel_id=channel_id_of(address.place)
            )
            with suppress(CorvidError):
                await optional("typing", self.rest.request(route))

    async def post(self, address: Address, part: Reply, key: str) -> str:
        if part.file and len(part.file.data) > render.UPLOAD_LIMIT_BYTES:
            part = render.without_big_file(part)
        try:
            return await self._write(address, lambda target: target.post(part, key))
        except TooLarge:
            if not part.file:
                raise
            return await self.post(address, render.without_big_file(part), key)
        except MissingPermission as missing:
            if address.reply_to:
                await self._tell_asker(address, str(missing))
            raise

    async def edit(self, address: Address, message_id: str, part: Reply) -> None:
        await self._write(address, lambda target: target.edit(message_id, part))

    async def delete(self, address: Address, message_id: str) -> None:
        await self._write(address, lambda target: target.delete(message_id))

    async def find(self, address: Address, part: Reply, key: str, since: datetime) -> str | None:
        interaction = targets.Interaction.at(self.rest, address)
        try:
            with _unless_token_is_dead():
                if interaction and (found := await interaction.find(part)):
                    return found
            return await (await self._channel(address)).find(part, key, since)
        except discord.HTTPException as error:
            if is_final(error):
                return None  # with no history to read, the nonce is all that guards the resend
            raise

    async def history(self, place: Place, limit: int) -> list[Remark]:
        with _explaining_refusals(place, "read_message_history"):
            return await read_history(self.rest, self.lookups, place, limit)

    async def reread(
        self, place: Place, versions: Mapping[str, datetime]
    ) -> dict[str, Message | None]:
        with _explaining_refusals(place, "read_message_history"):
            return await reread(self.rest, self.lookups, place, versions)

    async def download(self, attachment: Attachment, max_bytes: int) -> bytes:
        name = attachment.name
        # The address is signed, so the bot's token stays out of it.
        with suppress(aiohttp.ClientError, TimeoutError):
            async with aiohttp.request("GET", attachment.url, timeout=REQUEST_TIMEOUT) as response:
                if response.status in (403, 404):
                    raise Undeliverable(f"{name} is no longer on Discord. Attach it again.")
                if response.ok:
                    return await read_within(response, name, max_bytes)
        raise CorvidError(f"Discord could not send {name} just now.")

    async def describe(self, place: Place) -> Place | None:
        if place.kind == "dm":
            return place
        room = await self.lookups.room(channel_id_of(place))
        return None if room is None or await self.lookups.is_hidden(room) else room.place

    async def lookup(self, user_id: str, space: str) -> Sender | None:
        return await self.lookups.sender(int(user_id), int(space) if space else None)

    async def can_read(self, user_id: str, place: Place) -> bool:
        room = await self.lookups.room(int(place.channel))
        return (
            room is not None
            and not room.is_obscured
            and await self.lookups.can_read(int(user_id), room)
        )

    async def aclose(self) -> None:
        await self.rest.aclose()

    async def _write(self, address: Address, call: Callable[[Target], Awaitable[T]]) -> T:
        """Through the interaction while its token lives, and else in the channel or by DM."""
        sending = "send_messages_in_threads" if address.place.thread else "send_messages"
        with _explaining_refusals(address.place, sending):
            if interaction := targets.Interaction.at(self.rest, address):
                with _unless_token_is_dead():
                    return await call(interaction)
            return await call(await self._channel(address))

    async def _channel(self, address: Address) -> targets.Channel:
        place = address.place
        if place.kind != "dm" and not address.private:
            return targets.Channel(self.rest, channel_id_of(place), address.reply_to)
        if place.kind == "dm" and place.channel.isdecimal() and place.channel != address.user_id:
            return targets.Channel(self.rest, int(place.channel), address.reply_to)
        async with self.rest.client() as client:
            dm = await client.create_dm(discord.Object(address.user_id))
        return targets.Channel(self.rest, dm.id)

    async def _tell_asker(self, address: Address, advice: str) -> None:
        """Silence in the channel would leave them guessing. The nonce keeps it to one DM."""
        key = hashlib.sha256(f"{address.user_id} {advice}".encode()).hexdigest()[:20]
        with suppress(*CALL_FAILURES):
            dm = await self._channel(address.model_copy(update={"private": True}))
            await dm.post(Reply(f"I could not answer you. {advice}"), key)


@contextmanager
def _unless_token_is_dead() -> Iterator[None]:
    try:
        yield
    except discord.HTTPException as error:
        if error.status not in (401, 404):
            raise


@contextmanager
def _explaining_refusals(place: Place, permission: str) -> Iterator[None]:
    """Turn what Discord refuses for good into `Undeliverable`, naming the fix."""
    try:
        yield
    except discord.HTTPException as error:
        if not is_final(error):
            raise
        if error.status == 413 or error.code == codes.TOO_LARGE:
            raise TooLarge("Discord refused the message as too large.") from error
        lacking = {codes.MISSING_ACCESS: "view_channel", codes.MISSING_PERMISSIONS: permission}
        if error.code in lacking:
            advice = permission_advice([lacking[error.code]], f"#{place.name or place.channel}")
            log.warning("%s", advice)
            raise MissingPermission(advice) from error
        fallback = f"Discord refused the call: {error.text or error.status}."
        raise Undeliverable(REFUSALS.get(error.code, fallback)) from error
