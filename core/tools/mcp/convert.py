"""Turns a server's tools and results into Corvid's."""

import hashlib
import json
import re
from collections.abc import Awaitable, Callable, Collection
from typing import Any

from mcp import types

from core.plugin.tool import Tool, compact_schema
from core.plugin.tool_context import ToolContext, ToolError
from core.settings.mcp import McpServer

_MAX_NAME = 64  # the shortest limit among model providers
_MAX_DESCRIPTION = 1000
_GRACE_SECONDS = 2  # lets the connection's own time-out, which names the server, come first


def free_name(server: str, tool: str, taken: Collection[str]) -> str:
    """`SERVER_TOOL` in characters that every provider accepts, with a hash if that can't be had."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", f"{server}_{tool}")
    if not plain[0].isalpha():
        plain = f"mcp_{plain}"
    name = plain
    while len(name) > _MAX_NAME or name in taken:
        digest = hashlib.sha256(json.dumps([server, tool, name]).encode()).hexdigest()[:6]
        name = f"{plain[: _MAX_NAME - len(digest) - 1]}_{digest}"
    return name


def make_tool(
    name: str,
    remote: types.Tool,
    run: Callable[[ToolContext, dict[str, Any]], Awaitable[str]],
    server: str,
    settings: McpServer,
) -> Tool:
    read_only = bool(remote.annotations and remote.annotations.read_only_hint)
    description = (remote.description or "").strip() or remote.title or name.replace("_", " ")
    return Tool(
        name=name,
        description=" ".join(description.split())[:_MAX_DESCRIPTION],
        parameters={"type": "object", "properties": {}} | compact_schema(remote.input_schema),
        run=run,
        side_effects=not read_only,
        needs_approval=not (read_only or settings.trusted),
        group="mcp",
        timeout_seconds=settings.timeout_seconds + _GRACE_SECONDS,
        server=server,
        status=f"Asking {server}",
    )


def checked_arguments(remote: types.Tool, arguments: dict[str, Any]) -> dict[str, Any]:
    """Checks only that nothing is missing. The protocol has the server validate the values."""
    required = remote.input_schema.get("required") or []
    if missing := [name for name in required if name not in arguments]:
        raise ToolError(f"Invalid arguments (missing: {', '.join(missing)}).")
    # Models send null for an optional argument that they mean to leave out.
    return {
        name: value for name, value in arguments.items() if value is not None or name in required
    }


def result_text(result: types.CallToolResult) -> str:
    parts = [_block_text(block) for block in result.content]
    has_text = any(isinstance(block, types.TextContent) and block.text for block in result.content)
    if result.structured_content is not None and not has_text:
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(parts).strip()


def _block_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.ResourceLink():
            return f"{block.name}: {block.uri}"
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return resource.text
        case types.EmbeddedResource():
            return f"[a file that can't be shown: {block.resource.uri}]"
        case _:
            return f"[{block.mime_type} that can't be shown]"
