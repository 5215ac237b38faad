"""Looks things up: in the gateway's cache where there is one, and else over REST.

None and False are Discord's own word that something is gone or closed. When Discord cannot say,
the failure is raised.
"""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

import discord

from bots.discord import rest as codes
from bots.discord.places import Room, sender_of
from bots.discord.rest import Rest
from core.types.messages import Sender

T = TypeVar("T")

_ABSENT = (codes.UNKNOWN_CHANNEL, codes.UNKNOWN_GUILD, codes.UNKNOWN_MEMBER, codes.MISSING_ACCESS)


async def _unless_absent(lookup: Awaitable[T]) -> T | None:
    try:
        return await lookup
    except discord.HTTPException as error:
        if error.code in _ABSENT:
            return None
        raise


class DiscordLookup:
    def __init__(self, rest: Rest) -> None:
        self._rest = rest
        # Set only while its socket is up, since a cache that hears no events goes stale.
        self.gateway: discord.Client | None = None

    async def room(self, channel_id: int) -> Room | None:
        found = await self._channel(channel_id)
        thread = found if isinstance(found, discord.Thread) else None
        channel = await self._channel(thread.parent_id) if thread else found
        if not isinstance(channel, discord.abc.GuildChannel):
            return None
        if not channel.guild.roles:  # fetched alone, and permissions need the server's roles
            guild = await self._guild(channel.guild.id)
            if guild is None:
                return None
            channel.guild = guild  # type: ignore[misc]
        return Room(channel, thread)

    async def is_hidden(self, room: Room) -> bool:
        """The gateway lists even the channels that the bot cannot open; REST refuses them."""
        if room.is_obscured:
            return True
        me = room.channel.guild.me if self.gateway else None
        if me is None or room.channel.permissions_for(me).view_channel:
            return False
        async with self._rest.client() as client:
            return await _unless_absent(client.fetch_channel(room.channel.id)) is None

    async def member(self, guild_id: int, user_id: int) -> discord.Member | None:
        guild = await self._guild(guild_id)
        if guild is None:
            return None
        async with self._rest.client() as client:
            data = await _unless_absent(client.http.get_member(guild_id, user_id))
            return data and discord.Member(data=data, guild=guild, state=client._connection)

    async def sender(self, user_id: int, guild_id: int | None) -> Sender | None:
        """With no server named, as in a DM: the account with its roles in all of the bot's."""
        guild_ids = [guild_id] if guild_id else await self.guild_ids()
        members = await asyncio.gather(*(self.member(id, user_id) for id in guild_ids))
        senders = [sender_of(member, member.guild.id) for member in members if member]
        roles = tuple(role for sender in senders for role in sender.roles)
        return senders[0].model_copy(update={"roles": roles}) if senders else None

    async def can_read(self, user_id: int, room: Room) -> bool:
        member = await self.member(room.channel.guild.id, user_id)
        if member is None:
            return False
        permissions = room.channel.permissions_for(member)
        if not (permissions.view_channel and permissions.read_message_history):
            return False
        if room.thread is None or not room.is_private_thread or permissions.manage_threads:
            return True
        async with self._rest.client() as client:
            joined = await _unless_absent(client.http.get_thread_member(room.thread.id, user_id))
        return joined is not None

    async def message(self, channel_id: int, message_id: int) -> discord.Message:
        async with self._rest.client() as client:
            return await client.get_partial_messageable(channel_id).fetch_message(message_id)

    async def _channel(self, channel_id: int) -> object:
        if self.gateway and (cached := self.gateway.get_channel(channel_id)):
            return cached
        async with self._rest.client() as client:
            return await _unless_absent(client.fetch_channel(channel_id))

    async def _guild(self, guild_id: int) -> discord.Guild | None:
        cached = self.gateway.get_guild(guild_id) if self.gateway else None
        if cached and not cached.unavailable:
            return cached
        async with self._rest.client() as client:
            return await _unless_absent(client.fetch_guild(guild_id, with_counts=False))

    async def guild_ids(self) -> list[int]:
        if self.gateway and self.gateway.guilds:
            return [guild.id for guild in self.gateway.guilds]
        async with self._rest.client() as client:
            return [guild.id async for guild in client.fetch_guilds(with_counts=False)]
