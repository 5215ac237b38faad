"""Looks at known messages again. Only Discord's own word that one is unknown counts as deleted."""

from collections.abc import Mapping
from datetime import datetime

import discord

from bots.discord import rest as codes
from bots.discord.lookup import DiscordLookup
from bots.discord.places import channel_id_of
from bots.discord.rest import Rest
from bots.discord.translate import Translator
from core.types.messages import Message, Place

_PAGE = 100
_GONE = (codes.UNKNOWN_CHANNEL, codes.UNKNOWN_MESSAGE)


async def reread(
    rest: Rest, lookups: DiscordLookup, place: Place, versions: Mapping[str, datetime]
) -> dict[str, Message | None]:
    channel_id, ids = channel_id_of(place), sorted(map(int, versions))
    guild_id = None if place.kind == "dm" else int(place.space)
    room = await lookups.room(channel_id) if guild_id else None
    changed: dict[str, Message | None] = {}
    async with rest.client() as client:
        assert client.user
        if room and room.is_forum and not room.thread:  # a post's first message lies in the post
            found = {
                id: await _fetch(client.get_partial_messageable(id, guild_id=guild_id), id)
                for id in ids
            }
        else:
            found = await _read(client.get_partial_messageable(channel_id, guild_id=guild_id), ids)
        translator = Translator(lookups, client.user.id)
        for id, source in found.items():
            if source is None:
                changed[str(id)] = None
            elif source.edited_at and source.edited_at > versions[str(id)]:
                changed[str(id)] = await translator.message(source)
    return changed


async def _read(
    channel: discord.PartialMessageable, ids: list[int]
) -> dict[int, discord.Message | None]:
    listed: dict[int, discord.Message] = {}
    found: dict[int, discord.Message | None] = {}
    read_to: float = 0
    for id in ids:
        if id > read_to:
            try:
                page = channel.history(after=discord.Object(id - 1), limit=_PAGE)
                listed = {message.id: message async for message in page}
            except discord.NotFound:
                listed = {}
            read_to = max(listed) if len(listed) == _PAGE else float("inf")
        # A list is also empty for lack of a permission, so what it lacks is asked for by id.
        found[id] = listed.get(id) or await _fetch(channel, id)
    return found


async def _fetch(channel: discord.PartialMessageable, id: int) -> discord.Message | None:
    try:
        return await channel.fetch_message(id)
    except discord.NotFound as error:
        if error.code in _GONE:
            return None
        raise
