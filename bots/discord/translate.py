"""Discord's messages as the core's."""

import asyncio
import logging
from collections.abc import Awaitable
from typing import TypeVar

import discord

from bots.discord.lookup import DiscordLookup
from bots.discord.places import Room, bare_place, sender_of
from bots.discord.rest import CALL_FAILURES, describe_failure
from bots.discord.text import attachments_of, remark_of, text_of
from bots.unread import UNREAD_MESSAGE
from core.types.messages import Address, Message, Place, Remark, message_ref

log = logging.getLogger(__name__)

T = TypeVar("T")

PATIENCE_SECONDS = 2.0


async def optional(what: str, call: Awaitable[T]) -> T | None:
    """The result of a call that a reply can do without, if it comes soon."""
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            return await call
    except CALL_FAILURES as error:
        log.info("Going on without %s (%s)", what, describe_failure(error))
        return None


def guild_id_of(message: discord.Message) -> int | None:
    """`Message.guild` is also None for a server that is not in the cache, which is no DM."""
    return message.guild.id if message.guild else getattr(message.channel, "guild_id", None)


def _unread_reply(source: discord.Message) -> Remark | None:
    if source.type is not discord.MessageType.reply or not source.reference:
        return None
    return Remark(id=f"before-{source.id}", user_id="", name="someone", text=UNREAD_MESSAGE)


class Translator:
    def __init__(self, lookups: DiscordLookup, own_id: int) -> None:
        self._lookups = lookups
        self._own_id = own_id

    async def message(self, source: discord.Message) -> Message:
        guild_id = guild_id_of(source)
        room = await self.room(guild_id, source.channel.id)
        place = room.place if room else bare_place(guild_id, source.channel.id)
        replied_to = await self._replied_to(source)
        own_ids = self._own_ids(source.guild)
        named = {user.id for user in source.mentions}
        named |= {*source.raw_mentions, *source.raw_role_mentions}
        named |= {replied_to.author.id} if replied_to else set()
        called = guild_id is None or bool(named & own_ids)
        heading = room.heading if room and source.id == source.channel.id else ""
        attachments = attachments_of(source)
        if called and replied_to and not attachments:
            theirs = {"message_ref": message_ref(place, str(replied_to.id))}  # "docs add" under it
            attachments = tuple(one.model_copy(update=theirs) for one in attachments_of(replied_to))
        return Message(
            id=str(source.id),
            sender=sender_of(source.author, guild_id),
            address=Address(place=place, user_id=str(source.author.id), reply_to=str(source.id)),
            text=f"{heading}\n\n{text_of(source, without=own_ids)}".strip(),
            attachments=attachments,
            called=called,
            to_others=bool(named - own_ids - {source.author.id}) or source.mention_everyone,
            replied_to=remark_of(replied_to, self._own_id) if replied_to else _unread_reply(source),
            opens_post=bool(heading),
            solved=bool(room and room.solved),
            sees_history=not (room and room.hides_history_from(source.author)),
            sent_at=source.created_at,
            edited_at=source.edited_at,
        )

    async def place(self, guild_id: int | None, channel_id: int) -> Place:
        room = await self.room(guild_id, channel_id)
        return room.place if room else bare_place(guild_id, channel_id)

    async def room(self, guild_id: int | None, channel_id: int) -> Room | None:
        return await optional("a channel", self._lookups.room(channel_id)) if guild_id else None

    def _own_ids(self, guild: discord.Guild | None) -> set[int]:
        """The bot's role has its name, and people pick either from the list."""
        role = guild.self_role if guild else None
        return {self._own_id, role.id} if role else {self._own_id}

    async def _replied_to(self, source: discord.Message) -> discord.Message | None:
        reference = source.reference
        if not (reference and reference.message_id) or source.message_snapshots:
            return None
        if reference.resolved is None:
            fetching = self._lookups.message(source.channel.id, reference.message_id)
            return await optional("the message replied to", fetching)
        return reference.resolved if isinstance(reference.resolved, discord.Message) else None
