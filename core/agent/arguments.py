"""Having a model fill in the arguments of a tool that is already chosen."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ConfigDict

from core.agent.turn import Turn
from core.plugin.tool import Tool
from core.text.prompts import render
from core.types.llm import ChatMessage, Priority, Request


async def fill_arguments(
    turn: Turn, tool: Tool, messages: Sequence[ChatMessage], priority: Priority = "waiting"
) -> dict[str, Any]:
    """The arguments of the one call that serves the last message, under the tool's schema."""
    if turn.deps.models.profile("action").small:
        tool = _simplified(tool)

    class Arguments(BaseModel):
        model_config = ConfigDict(extra="allow")

        @classmethod
        def model_json_schema(cls, *_: Any, **__: Any) -> dict[str, Any]:
            return tool.parameters

    if not tool.parameters.get("properties"):
        return {}
    system = ChatMessage(role="system", content=render("fill_arguments", tool=tool))
    request = Request(
        [system, *messages], "arguments", max_tokens=300, temperature=0, priority=priority
    )
    return (await turn.model.structured(request, Arguments)).model_dump()


def _simplified(tool: Tool) -> Tool:
    """Without its optional numbers and switches, which a small model fills with nonsense."""
    required = tool.parameters.get("required", ())
    properties = {
        name: field
        for name, field in tool.parameters.get("properties", {}).items()
        if name in required or field.get("type") not in ("integer", "boolean")
    }
    return replace(tool, parameters=tool.parameters | {"properties": properties})
