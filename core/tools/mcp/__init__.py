"""The tools of the MCP servers named in the settings."""

import asyncio
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Self

from core.plugin.tool_registry import ToolRegistry
from core.settings import Settings
from core.settings.mcp import McpServer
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
        self._open: dict[str, tuple[McpServer, Connection]] = {}

    async def __aenter__(self) -> Self:
        await self.reconcile()
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._wait_seconds):
                    for _, connection in self._open.values():
                        await connection.tried.wait()
        except asyncio.CancelledError:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*(connection.close() for _, connection in self._open.values()))

    async def reconcile(self) -> None:
        """Close and open connections, so that they match the settings as they are now."""
        wanted = self._settings.mcp
        for name, (server, connection) in list(self._open.items()):
            if wanted.get(name) != server:
                await connection.close()
                del self._open[name]
                self._health.parts.pop(f"mcp:{name}", None)
        if new := [name for name in wanted if name not in self._open]:
            # The SDK takes over a second to import.
            module = await asyncio.to_thread(import_module, "core.tools.mcp.connection")
            for name in new:
                connection = module.Connection(name, wanted[name], self._tools, self._health)
                self._open[name] = (wanted[name], connection)
