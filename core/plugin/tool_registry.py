"""Every tool in one place, and the one way to call them."""

import asyncio
import json
import logging
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from difflib import get_close_matches
from importlib.metadata import entry_points
from typing import Any

from core.base.errors import CorvidError
from core.plugin.tool import Gives, Tool
from core.plugin.tool_access import is_named, refusal
from core.plugin.tool_context import ToolContext, ToolError, ToolOutput, ToolResult
from core.settings import Settings
from core.types.audience import Caller
from core.types.events import Evidence

log = logging.getLogger(__name__)

ENTRY_POINT_GROUP = "corvid.tools"
_EXAMPLE = 'Write them as {"name": "value"}.'
_CUT_MARK = "\n[cut short]\n"


class ToolRegistry:
    """Holds the features' tools, and those of installed packages."""

    def __init__(self, settings: Settings, tools: Iterable[Tool]) -> None:
        self._settings = settings
        self._tools: dict[str, Tool] = {}
        for tool in tools:
            self.add(tool)
        for tool in _installed_tools():
            if tool.name in self._tools:
                log.warning("A package's tool %s is left out: the name is taken", tool.name)
            else:
                self.add(tool)

    def add(self, tool: Tool) -> None:
        """Add a tool, in place of any with the same name."""
        self._tools[tool.name] = tool

    def remove(self, name: str) -> None:
        self._tools.pop(name, None)

    def all(self) -> list[Tool]:
        return list(self._tools.values())

    def get(self, name: str) -> Tool | None:
        return self._tools.get(name)

    def giving(self, kind: Gives) -> set[str]:
        return {tool.name for tool in self.all() if tool.gives == kind}

    def available(self, caller: Caller) -> list[Tool]:
        return [tool for tool in self.all() if not refusal(tool, caller, self._settings.tools)]

    def needs_approval(self, tool: Tool) -> bool:
        return tool.needs_approval and not is_named(tool, self._settings.tools.trusted)

    async def call(
        self, name: str, arguments: dict[str, Any] | str, ctx: ToolContext
    ) -> ToolResult:
        """Run a tool within its limits. Every failure comes back as a result."""
        started = time.perf_counter()
        limit = Tool.max_output
        try:
            tool = self._permitted(name, ctx.caller)
            limit = tool.max_output
            usable = frozenset(one.name for one in self.available(ctx.caller))
            ctx = replace(ctx, usable_tools=usable)
            result = _capped(await _run(tool, _as_object(arguments), ctx), limit)
        except CorvidError as error:
            text = _clip(str(error), limit)
            truncated = text != str(error) or (isinstance(error, ToolError) and error.truncated)
            result = ToolResult(ok=False, error=text, truncated=truncated)
        except Exception:
            log.exception("The tool %s failed", name)
            result = ToolResult(ok=False, error=f"{name} failed unexpectedly. The log says why.")
        result.duration_ms = round((time.perf_counter() - started) * 1000, 1)
        return result

    def _permitted(self, name: str, caller: Caller) -> Tool:
        tool = self.get(name)
        if tool is None:
            names = [tool.name for tool in self.available(caller)]
            nearest = ", ".join(get_close_matches(name[:80].lower(), names, n=5, cutoff=0))
            raise ToolError(f"Unknown tool {name[:80]!r}. The nearest are: {nearest or 'none'}.")
        if reason := refusal(tool, caller, self._settings.tools):
            raise ToolError(f"The tool {name} {reason}.")
        return tool


def _installed_tools() -> Iterator[Tool]:
    """An entry point names one tool or a list of them. A broken package costs only its own."""
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            loaded = entry.load()
        except Exception:
            log.exception("The tool entry point %s failed to load", entry.name)
            continue
        for tool in loaded if isinstance(loaded, list | tuple) else [loaded]:
            if isinstance(tool, Tool):
                yield tool
            else:
                log.error("The entry point %s is not a tool: decorate it with @tool", entry.name)


def _as_object(arguments: dict[str, Any] | str) -> dict[str, Any]:
    parsed: object = arguments
    try:
        # Twice, because some models encode the JSON text as JSON again.
        for _ in range(2):
            if isinstance(parsed, str):
                parsed = json.loads(parsed.strip() or "{}", strict=False)
    except (ValueError, RecursionError) as error:
        raise ToolError(f"The arguments are not valid JSON: {error}. {_EXAMPLE}") from None
    if parsed is None:
        return {}
    if not isinstance(parsed, dict):
        raise ToolError(f"The arguments must be a JSON object. {_EXAMPLE}")
    return parsed


async def _run(tool: Tool, arguments: dict[str, Any], ctx: ToolContext) -> ToolOutput:
    try:
        async with asyncio.timeout(tool.timeout_seconds):
            returned = await tool.run(ctx, arguments)
    except TimeoutError:
        raise ToolError(f"{tool.name} timed out after {tool.timeout_seconds:g} s.") from None
    return returned if isinstance(returned, ToolOutput) else ToolOutput(returned)


def _capped(output: ToolOutput, limit: int) -> ToolResult:
    """The model sees the text or the sources, so each is held to the limit."""
    text = _clip(output.text, limit)
    sources: list[Evidence] = []
    room = limit
    for source in output.sources:
        if not source.is_citable:  # It is never shown, and only tells where the text came from.
            sources.append(source)
        elif room > len(_CUT_MARK):
            sources.append(source.model_copy(update={"text": _clip(source.text, room)}))
            room -= len(source.text)
    truncated = output.truncated or text != output.text or sources != output.sources
    return ToolResult(
        ok=True,
        output=text,
        truncated=truncated,
        sources=sources,
        note=output.note,
        coverage=output.coverage,
        caveats=output.caveats,
    )


def _clip(text: str, limit: int) -> str:
    """Both ends, since a log's last lines say how it ended."""
    if len(text) <= limit:
        return text
    tail = (limit - len(_CUT_MARK)) // 3
    return text[: limit - len(_CUT_MARK) - tail] + _CUT_MARK + text[len(text) - tail :]
