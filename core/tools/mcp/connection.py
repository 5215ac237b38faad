"""Keeps one MCP server connected, and its tools in the registry."""

import asyncio
import logging
from functools import partial
from typing import Any

import anyio
from mcp import Client, MCPError, types
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError, SessionNotFoundError

from core.base.errors import CorvidError
from core.plugin.tool_context import ToolContext, ToolError
from core.plugin.tool_registry import ToolRegistry
from core.settings.mcp import McpServer
from core.tools.mcp.convert import checked_arguments, free_name, make_tool, result_text
from core.tools.mcp.secrets import Secrets
from core.tools.mcp.transport import Transport, silence_libraries
from core.work.health import Health

log = logging.getLogger(__name__)

_CHECK_SECONDS = 30
_FIRST_RETRY_SECONDS = 0.5
_LAST_RETRY_SECONDS = 60
_STEADY_SECONDS = 60  # a connection that lasted this long starts the retry delays afresh
_MIN_START_SECONDS = 30  # npx and uvx download the server on its first run
_MAX_TOOLS = 1000


class Connection:
    """Starts at once, in a task of its own: the SDK's failures unwind the task that connected."""

    def __init__(self, name: str, settings: McpServer, tools: ToolRegistry, health: Health) -> None:
        silence_libraries()
        self.tried = asyncio.Event()
        self._tools = tools
        self._health = health
        self._name = name
        self._settings = settings
        self._secrets = Secrets(self._settings)
        self._listed: list[types.Tool] = []
        self._registered: list[str] = []
        self._part = f"mcp:{name}"
        self._check_now = asyncio.Event()
        # Task.cancel() would break into the SDK's clean-up and leave the server's process behind.
        self._scope = anyio.CancelScope()
        self._report(False, "connecting")
        self._task = asyncio.create_task(self._run(), name=self._part)

    async def close(self) -> None:
        self._scope.cancel()
        await asyncio.shield(self._task)

    async def _run(self) -> None:
        delay = _FIRST_RETRY_SECONDS
        with self._scope:
            while True:
                began = anyio.current_time()
                transport = Transport(self._settings)
                try:
                    await self._serve(transport)
                except Exception as error:
                    self._note_failure(transport.explain(error))
                if anyio.current_time() - began > _STEADY_SECONDS:
                    delay = _FIRST_RETRY_SECONDS
                await anyio.sleep(delay)
                delay = min(delay * 2, _LAST_RETRY_SECONDS)

    async def _serve(self, transport: Transport) -> None:
        """Asks for the tools again and again, which shows both changes and a silent death."""
        async with Client(
            transport.open(),
            read_timeout_seconds=max(self._settings.timeout_seconds, _MIN_START_SECONDS),
            message_handler=self._on_message,
            cache=None,
            validate_tool_results=False,
        ) as client:
            try:
                while True:
                    self._check_now.clear()
                    self._register(client, await _list_tools(client))
                    transport.note_working()
                    self._report(True, f"tools: {len(self._registered)}")
                    self.tried.set()
                    await anyio.sleep(_FIRST_RETRY_SECONDS)  # however often a server notifies
                    with anyio.move_on_after(_CHECK_SECONDS):
                        await self._check_now.wait()
            finally:
                self._register(client, [])

    async def _on_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._check_now.set()

    def _register(self, client: Client, listed: list[types.Tool]) -> None:
        if listed == self._listed:
            return
        registry = self._tools
        while self._registered:
            registry.remove(self._registered.pop())
        self._listed = listed
        taken = {tool.name for tool in registry.all()}
        for remote in listed:
            name = free_name(self._name, remote.name, taken)
            run = partial(self._call, client, remote)
            registry.add(make_tool(name, remote, run, self._name, self._settings))
            self._registered.append(name)
            taken.add(name)

    async def _call(
        self, client: Client, remote: types.Tool, _: ToolContext, arguments: dict[str, Any]
    ) -> str:
        server = f"The MCP server {self._name}"
        arguments = checked_arguments(remote, arguments)
        try:
            result = await client.call_tool(remote.name, arguments, self._settings.timeout_seconds)
        except SessionNotFoundError:
            raise ToolError(f"{server} restarted, and did not run this. Try again.") from None
        except ConnectionClosedError:
            raise ToolError(f"{server} went away. It may have acted on this first.") from None
        except RequestTimeoutError:
            raise ToolError(
                f"{server} gave no answer in {self._settings.timeout_seconds:g} s. "
                "It may still act on this."
            ) from None
        except MCPError as error:
            raise ToolError(f"{server} refused: {self._secrets.hide(error.message)}") from None
        except ValueError:
            raise ToolError(f"{server} gave an answer that is not valid MCP.") from None
        finally:
            # A call may have found the server dead, or changed which tools it has.
            self._check_now.set()
        text = self._secrets.hide(result_text(result))
        if result.is_error:
            raise ToolError(text or f"{server} reported a failure, and gave no reason.")
        return text or "Done. The tool returned nothing."

    def _note_failure(self, cause: str) -> None:
        cause = " ".join(self._secrets.hide(cause).split())[:300]
        last = self._health.parts[self._part]
        # Health logs a fall by itself, but not a server that has never been up.
        if not last.ok and last.detail != cause:
            log.warning("%s is down. %s", self._part, cause)
        self._report(False, cause)
        self.tried.set()

    def _report(self, ok: bool, detail: str) -> None:
        self._health.report(self._part, ok, detail)


async def _list_tools(client: Client) -> list[types.Tool]:
    if client.server_capabilities.tools is None:
        return []
    tools: dict[str, types.Tool] = {}
    cursors: set[str | None] = set()
    cursor = None
    while cursor not in cursors:
        cursors.add(cursor)
        page = await client.list_tools(cursor=cursor)
        tools |= {tool.name: tool for tool in page.tools}
        if max(len(tools), len(cursors)) > _MAX_TOOLS:
            raise CorvidError(f"it lists more than {_MAX_TOOLS:,} tools or pages")
        cursor = page.next_cursor or None
    # In a fixed order, so that names which clash are settled the same way on every start.
    return [tools[name] for name in sorted(tools)]
