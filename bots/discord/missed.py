"""Finds the messages that were sent while Corvid had no gateway session."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import timedelta

import discord
from discord.utils import time_snowflake

from bots.discord.listener import Listener, is_from_a_person
from bots.discord.outlet import DiscordOutlet
from bots.discord.places import Room, bare_place, channel_id_of
from bots.discord.rest import unless_refused
from core.app.services import Services
from core.chat.intake.catching_up import CatchUp, Gap
from core.store import people
from core.types.messages import Place

_PAGE = 100
_SERVERS_ARRIVE_SECONDS = 10
_QUICKEST_ARCHIVING = timedelta(hours=1)
# A bot cannot list its DMs, and Discord blocks one that opens many.
_SMALL_SERVER_MEMBERS = 50
_MOST_DMS_OPENED = 200
_OPENING_SECONDS = 0.5


class MissedOnDiscord:
    def __init__(self, services: Services, listener: Listener, catch_up: CatchUp) -> None:
        outlet = services.outlets["discord"]
        assert isinstance(outlet, DiscordOutlet)
        self._services = services
        self._lookups = outlet.lookups
        self._listener = listener
        self._catch_up = catch_up

    async def places(self, gap: Gap) -> AsyncIterator[Place]:
        dms = {row.author: row.place for row in gap.used if row.place["kind"] == "dm"}
        for dm in dms.values():
            yield Place.model_validate(dm)
        guilds = await self._served_guilds()
        for guild in guilds:
            async for place in self._places_in(guild, gap):
                yield place
        others = [id for id in await self._people(guilds) if f"discord:{id}" not in dms]
        for user_id in others[:_MOST_DMS_OPENED]:
            with unless_refused():
                opened = await self._listener.create_dm(discord.Object(user_id))
                yield bare_place(None, opened.id)
            await asyncio.sleep(_OPENING_SECONDS)

    async def replay(self, place: Place, gap: Gap) -> None:
        client, channel_id = self._listener, channel_id_of(place)
        guild_id = None if place.kind == "dm" else int(place.space)
        channel: discord.abc.Messageable = client.get_partial_messageable(
            channel_id, guild_id=guild_id
        )
        if isinstance(cached := client.get_channel(channel_id), discord.TextChannel):
            channel = cached  # in which the listener may open a thread
        after: discord.abc.Snowflake = discord.Object(time_snowflake(gap.read_from))
        with unless_refused():
            while page := [one async for one in channel.history(after=after, limit=_PAGE)]:
                for source in filter(is_from_a_person, page):
                    await self._hand_over(source, guild_id)
                if len(page) < _PAGE:
                    break
                after = page[-1]
                await gap.pace.wait()

    async def _hand_over(self, source: discord.Message, guild_id: int | None) -> None:
        translate = self._listener.translator.message
        if not await self._catch_up.is_missed(await translate(source)):
            return
        if guild_id:  # history names no roles, nor whether the author is still a member
            if (member := await self._lookups.member(guild_id, source.author.id)) is None:
                return
            source.author = member
        await self._listener.take(source, self._catch_up.dated(await translate(source)))

    async def _served_guilds(self) -> list[discord.Guild]:
        with suppress(TimeoutError):
            async with asyncio.timeout(_SERVERS_ARRIVE_SECONDS):
                while any(guild.unavailable for guild in self._listener.guilds):
                    await asyncio.sleep(0.05)
        served = await self._services.directory.servers.served("discord")
        return [g for g in self._listener.guilds if served is None or str(g.id) in served]

    async def _places_in(self, guild: discord.Guild, gap: Gap) -> AsyncIterator[Place]:
        first_id = time_snowflake(gap.read_from)
        readable = [c for c in guild.channels if c.permissions_for(guild.me).read_message_history]
        for channel in readable:
            if isinstance(channel, discord.abc.Messageable) and _may_have_news(channel, first_id):
                yield Room(channel).place
        for thread in guild.threads:
            if thread.parent and _may_have_news(thread, first_id):
                yield Room(thread.parent, thread).place
        if gap.until - gap.since < _QUICKEST_ARCHIVING:
            return
        for channel in readable:
            if isinstance(channel, discord.TextChannel | discord.ForumChannel):
                await gap.pace.wait()
                with unless_refused():
                    async for thread in channel.archived_threads(limit=None):
                        if thread.archive_timestamp < gap.since:
                            break
                        if _may_have_news(thread, first_id):
                            yield Room(channel, thread).place

    async def _people(self, guilds: list[discord.Guild]) -> list[int]:
        """Those who have used Corvid, then the other members of small servers."""
        known = await self._services.db.call(people.everyone)
        ids = [
            int(one.user_id)
            for one in known
            if one.platform == "discord" and one.user_id.isdecimal() and not one.left_at
        ]
        for guild in guilds if self._listener.intents.members else ():
            if (guild.member_count or 0) <= _SMALL_SERVER_MEMBERS:
                with unless_refused():
                    members = guild.fetch_members(limit=_SMALL_SERVER_MEMBERS)
                    ids += [member.id async for member in members if not member.bot]
        return list(dict.fromkeys(ids))


def _may_have_news(channel: object, first_id: int) -> bool:
    last_id = getattr(channel, "last_message_id", None)
    return last_id is None or last_id >= first_id
