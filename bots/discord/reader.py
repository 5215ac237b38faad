"""Reads Discord's channels and threads by period, a page at a time."""

import re
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from datetime import datetime

import discord
from discord.utils import snowflake_time, time_snowflake

from bots.discord.access import granted_intents, intent_advice, permission_advice
from bots.discord.history import fetch_root
from bots.discord.lookup import DiscordLookup
from bots.discord.places import Room, bare_place, channel_id_of
from bots.discord.rest import Rest, is_final
from bots.discord.text import SPOKEN, attachments_of, remark_of
from core.types.history import HistoryMessage, Page, Thread
from core.types.messages import Place
from core.types.outlet import Undeliverable

_LARGEST_PAGE = 100
_LINK = re.compile(
    r"https?://(?:\w+\.)?discord(?:app)?\.com/channels/(\d{1,20})/(\d{1,20})(?:/(\d{1,20}))?"
)
_WITH_THREADS = (discord.TextChannel, discord.ForumChannel)


class DiscordReader:
    reads_per_minute = 300  # a tenth of what Discord allows

    def __init__(self, rest: Rest, lookups: DiscordLookup) -> None:
        self._rest = rest
        self._lookups = lookups

    async def channels(self, space: str, joined: bool = False) -> list[Place]:
        places = []
        async with self._rest.client() as client:
            assert client.user
            for guild_id in [int(space)] if space else await self._lookups.guild_ids():
                if not (me := await self._lookups.member(guild_id, client.user.id)):
                    continue
                for channel in await me.guild.fetch_channels():
                    allowed = channel.permissions_for(me)
                    is_usable = allowed.read_message_history if joined else allowed.view_channel
                    if isinstance(channel, _WITH_THREADS) and is_usable:
                        places.append(Room(channel).place)
        return places

    async def locate(self, link: str) -> tuple[Place, str] | None:
        if not (found := _LINK.match(link)):
            return None
        guild_id, channel_id, message_id = int(found[1]), int(found[2]), found[3] or ""
        # A thread has the id of the message that it was started from.
        room = message_id and await self._lookups.room(int(message_id))
        room = room or await self._lookups.room(channel_id)
        return room.place if room else bare_place(guild_id, channel_id), message_id

    def time_of(self, message_id: str) -> datetime:
        return snowflake_time(int(message_id))

    async def page(
        self,
        place: Place,
        since: datetime | None = None,
        until: datetime | None = None,
        before: str = "",
        limit: int = 100,
    ) -> Page:
        room = None if place.kind == "dm" else await self._lookups.room(channel_id_of(place))
        if room and not room.thread and isinstance(room.channel, discord.ForumChannel):
            return Page([])  # all that a forum holds is in its threads
        limit, edge = min(limit, _LARGEST_PAGE), before or (until and time_snowflake(until))
        async with self._rest.client() as client:
            assert client.user
            if room and "message_content" not in granted_intents(client.application_flags):
                raise Undeliverable(intent_advice("message_content"))
            if not room and place.thread and not place.parent:
                return await self._without_its_thread(client, place)
            guild_id = room.channel.guild.id if room else None
            source = client.get_partial_messageable(channel_id_of(place), guild_id=guild_id)
            with _refusals_explained(place):
                newest = source.history(limit=limit, before=discord.Object(edge) if edge else None)
                found = [one async for one in newest if not (since and one.created_at < since)]
            # Without the permission, Discord answers with an empty list.
            if room and not found and not await self._lookups.can_read(client.user.id, room):
                raise _unreadable(place)
            older = str(found[-1].id) if len(found) == limit else ""
            if place.thread and not older and all(str(one.id) != place.thread for one in found):
                found += filter(None, [await fetch_root(client, place)])
            heading = room.heading if room else ""
            return Page(translated(found[::-1], client.user.id, place.thread, heading), older)

    async def threads(
        self, channel: Place, since: datetime | None = None, until: datetime | None = None
    ) -> list[Thread]:
        room = await self._lookups.room(int(channel.channel))
        if not room or room.thread or not isinstance(room.channel, _WITH_THREADS):
            return []
        threads = {}
        with _refusals_explained(channel):
            async for found in _threads_of(room.channel, since):
                last_at = snowflake_time(found.last_message_id or found.id)
                is_outside = (since and last_at < since) or (
                    until and snowflake_time(found.id) >= until
                )
                if not (found.is_private() or is_outside):
                    threads[found.id] = Thread(Room(room.channel, found).place, last_at)
        return sorted(threads.values(), key=lambda thread: thread.last_at, reverse=True)

    async def is_unsolved(self, thread: Place) -> bool:
        room = await self._lookups.room(channel_id_of(thread))
        return room is None or (isinstance(room.channel, discord.ForumChannel) and not room.solved)

    async def is_open_to(self, source: Place, place: Place) -> bool:
        """An open channel can still shut out a role or a person, or hide its past from all."""
        read = await self._lookups.room(int(source.channel))
        here = await self._lookups.room(int(place.channel))
        if read is None or here is None:
            return False
        if not read.channel.permissions_for(read.channel.guild.default_role).read_message_history:
            return False
        rules = _reading_rules(read.channel)
        shuts_some_out = any(False in rule for rule in rules.values())
        return not shuts_some_out or rules == _reading_rules(here.channel)

    async def _without_its_thread(self, client: discord.Client, place: Place) -> Page:
        """The message that a deleted thread was started from may still be there."""
        assert client.user
        parent = await self._lookups.room(int(place.channel))
        if not (parent and await self._lookups.can_read(client.user.id, parent)):
            raise _unreadable(place)
        root = await fetch_root(client, place)
        return Page(translated([root] if root else [], client.user.id, place.thread, ""))


def translated(
    found: list[discord.Message], own_id: int, thread: str, heading: str
) -> list[HistoryMessage]:
    """Without Discord's own notices, and the messages that say nothing."""
    messages = []
    for message in found:
        remark = remark_of(message, own_id, heading if str(message.id) == thread else "")
        details = {
            "thread": thread,
            "attachments": attachments_of(message),
            "edited_at": message.edited_at,
            "calls_corvid": any(user.id == own_id for user in message.mentions),
        }
        if message.type in SPOKEN and remark.text:
            messages.append(HistoryMessage(**dict(remark) | details))
    return messages


def _reading_rules(channel: discord.abc.GuildChannel) -> dict[int, tuple[bool | None, ...]]:
    rules = {
        target.id: (rule.view_channel, rule.read_message_history)
        for target, rule in channel.overwrites.items()
    }
    return {target: rule for target, rule in rules.items() if rule != (None, None)}


async def _threads_of(
    channel: discord.TextChannel | discord.ForumChannel, since: datetime | None
) -> AsyncIterator[discord.Thread]:
    for thread in await channel.guild.active_threads():
        if thread.parent_id == channel.id:
            yield thread
    async for thread in channel.archived_threads(limit=None):
        if since and thread.archive_timestamp < since:
            break
        yield thread


@contextmanager
def _refusals_explained(place: Place) -> Iterator[None]:
    try:
        yield
    except discord.HTTPException as error:
        if is_final(error):
            raise _unreadable(place) from error
        raise


def _unreadable(place: Place) -> Undeliverable:
    where = f"#{place.name or place.channel}"
    return Undeliverable(permission_advice(["read_message_history"], where))
