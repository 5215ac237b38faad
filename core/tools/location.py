"""Where the person is: what they have said, or in the terminal, where the host is."""

import re

from pydantic import BaseModel

from core.plugin.tool import tool_with_deps
from core.plugin.tool_context import ToolContext, ToolError, ToolOutput
from core.tools.deps import ToolDeps
from core.tools.web_service import WebService
from core.types.events import Evidence

_UNKNOWN = "The user's location is not known here. Ask them for it."
_IN_CONTEXT = re.compile(r"(?:location|city) ?[:=] ?(.+)", re.IGNORECASE)


class _Address(BaseModel):
    city: str = ""
    region: str = ""
    country: str = ""


@tool_with_deps(status="Finding the place")
async def location(deps: ToolDeps, ctx: ToolContext) -> ToolOutput:
    """Find where the user is or lives."""
    if stated := await stated_location(deps, ctx):
        return ToolOutput(f"The user's stated location: {stated.text}", stated.sources)
    if recalled := await _recalled(deps, ctx):
        lines = "\n".join(f"- {memory.date} {memory.text}" for memory in recalled)
        return ToolOutput(f"The user has said this. If it names no place, ask.\n{lines}", recalled)
    return ToolOutput(f"Approximate location, by IP address: {await host_location(ctx)}")


async def stated_location(deps: ToolDeps, ctx: ToolContext) -> ToolOutput | None:
    """The bare name of the place, with the memory behind it, so that forgetting can follow."""
    from core.store.stated_places import stated_place

    for line in ctx.message.context:
        if given := _IN_CONTEXT.fullmatch(line):
            return ToolOutput(given[1])
    if ctx.caller.remembers and (fact := await deps.db.call(stated_place, ctx.caller.scope)):
        return ToolOutput(fact.value, [Evidence(kind="memory", text=fact.text, ref=fact.ref)])
    return None


async def host_location(ctx: ToolContext) -> str:
    """Anywhere but in the terminal, this would give away the server's place as the person's."""
    if ctx.caller.sender.platform != "terminal":
        raise ToolError(_UNKNOWN)
    settings = ctx.settings.tools
    found = await WebService("ipinfo", settings.ipinfo_url, settings).get("/json", _Address)
    if place := ", ".join(filter(None, (found.city, found.region, found.country))):
        return place
    raise ToolError(_UNKNOWN)


async def _recalled(deps: ToolDeps, ctx: ToolContext) -> list[Evidence]:
    """A message is searchable at once, whereas its facts are extracted later."""
    if not ctx.caller.remembers:
        return []
    return await deps.recall(ctx.caller.scope, "Where do I live?", limit=3)
