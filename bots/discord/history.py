"""Reads a conversation back from Discord."""

import discord

from bots.discord.lookup import DiscordLookup
from bots.discord.places import channel_id_of
from bots.discord.rest import CALL_FAILURES, Rest, unless_refused
from bots.discord.text import SPOKEN, remark_of
from core.types.messages import Place, Remark


async def read_history(
    rest: Rest, lookups: DiscordLookup, place: Place, limit: int
) -> list[Remark]:
    """The newest messages, oldest first, after the root if the place is a thread."""
    async with rest.client() as client:
        assert client.user
        source = _source(client, place, channel_id_of(place))
        try:
            newest_first = [message async for message in source.history(limit=limit)]
        except discord.NotFound:
            newest_first = []
        messages = [message for message in reversed(newest_first) if message.type in SPOKEN]
        remarks = [remark_of(m, client.user.id) for m in messages if str(m.id) != place.thread]
        if place.thread:
            read = next((m for m in messages if str(m.id) == place.thread), None)
            if root := read or await fetch_root(client, place):
                remarks.insert(0, remark_of(root, client.user.id, await _heading(lookups, place)))
    return [remark for remark in remarks if remark.text]


def _source(client: discord.Client, place: Place, channel_id: int) -> discord.PartialMessageable:
    guild_id = int(place.space) if place.space and place.kind != "dm" else None
    return client.get_partial_messageable(channel_id, guild_id=guild_id)


async def fetch_root(client: discord.Client, place: Place) -> discord.Message | None:
    """A root has its thread's id. It lies in the parent channel, or for a forum in the thread."""
    if place.parent:  # a private thread hangs from no message
        return None
    for channel_id in (place.channel, place.thread):
        with unless_refused():
            return await _source(client, place, int(channel_id)).fetch_message(int(place.thread))
    return None


async def _heading(lookups: DiscordLookup, place: Place) -> str:
    try:
        room = await lookups.room(int(place.thread))
    except CALL_FAILURES:
        return ""
    return room.heading if room else ""
