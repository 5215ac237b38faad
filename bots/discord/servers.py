"""Tells the core which servers have the bot, before anything from them is handled."""

import asyncio

import discord

from core.access.servers import Servers


class ServerWatch:
    def __init__(self, client: discord.Client, servers: Servers) -> None:
        self._client = client
        self._servers = servers
        self._met: dict[int, str] = {}  # names, by id
        self._lock = asyncio.Lock()

    async def connected(self) -> None:
        ids = [str(guild.id) for guild in self._client.guilds]
        async with self._lock:
            await self._servers.adopt(ids)

    async def meet(self, guild_id: int | None = None) -> None:
        """`guild_id` is where an event came from, which the gateway's cache may lack."""
        async with self._lock:
            if guild_id in self._met:
                return
            # In the order that they added the bot, since the first may be served unasked.
            available = [guild for guild in self._client.guilds if not guild.unavailable]
            names = {guild.id: guild.name for guild in sorted(available, key=_joined_at)}
            if guild_id:
                names.setdefault(guild_id, "")
            for id, name in names.items():
                if self._met.get(id) != name:
                    await self._servers.meet(str(id), name)
                    self._met[id] = name


def _joined_at(guild: discord.Guild) -> float:
    joined_at = guild.me and guild.me.joined_at
    return joined_at.timestamp() if joined_at else float("inf")
