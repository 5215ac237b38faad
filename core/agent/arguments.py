"""Help for a model that picks tools badly: the router picks, and the model fills in arguments."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict

from core.agent.prompts import render
from core.agent.router import rules
from core.agent.turn import Turn
from core.llm.types import ChatMessage, Priority, Request
from core.tools.definition import Tool

_REFERS_BACK = re.compile(r"\b(?:that|there|those|them|the (?:result|answer|total|sum))\b", re.I)


@dataclass(frozen=True)
class Part:
    text: str
    tool: str
    refers_back: bool


async def split_request(turn: Turn) -> list[Part]:
    """The parts of the question that need a tool, each with the router's choice."""
    services, parts = turn.services, []
    texts, tools = rules.parts(turn.question), services.tools.available(turn.caller)
    for text, vector in zip(texts, await services.embedder.embed(texts), strict=True):
        if chosen := (await services.router.route(text, vector, tools)).tools:
            parts.append(Part(text, chosen[0], bool(_REFERS_BACK.search(text))))
    return parts


async def fill_arguments(
    turn: Turn, tool: Tool, messages: Sequence[ChatMessage], priority: Priority = "waiting"
) -> dict[str, Any]:
    """The arguments of the one call that serves the last message, under the tool's schema."""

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
    return (await turn.structured(request, Arguments)).model_dump()
