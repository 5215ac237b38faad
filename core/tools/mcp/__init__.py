"""The tools of the MCP servers named in corvid.toml."""

import asyncio
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Self

from core.plugin.tool_registry import ToolRegistry
from core.settings import Settings
from core.work.health import Health

if TYPE_CHECKING:
    from core.tools.mcp.connection import Connection


class McpServers:
    """While entered, keeps each server connected and its tools in the registry.

    Entering waits until every server has connected or failed once, for `wait_seconds` at most.
    A slower server adds its tools when it is ready.
    """

    def __init__(
        self, settings: Settings, tools: ToolRegistry, health: Health, wait_seconds: float = 5
    ) -> None:
        self._settings = settings
        self._tools = tools
        self._health = health
        self._wait_seconds = wait_seconds
        self._connections: list[Connection] = []

    async def __aenter__(self) -> Self:
        servers = self._settings.mcp
        if not servers:
            return self
        # The SDK takes over a second to import.
        module = await asyncio.to_thread(import_module, "core.tools.mcp.connection")
        self._connections = [
            module.Connection(name, server, self._tools, self._health)
            for name, server in servers.items()
        ]
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._wait_seconds):
                    for connection in self._connections:
                        await connection.tried.wait()
        except asyncio.CancelledError:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*(connection.close() for connection in self._connections))
