"""The next tool call for a small model, which picks tools badly but can fill in arguments."""

import json
from typing import Any
from uuid import uuid4

from core.agent.arguments import fill_arguments
from core.agent.coaching import files
from core.agent.prompting import opening_messages
from core.agent.turn import Turn
from core.types.llm import ChatMessage, ToolCall


async def coached_call(turn: Turn) -> ChatMessage | None:
    """A call of the tool that the router is sure of. None leaves the choice to the model."""
    route, state, usable = turn.route, turn.state, turn.tools
    if not state.tool_rounds and (found := await files.call_for(turn)):
        return _message(*found)
    if not (route.sure and route.tools and (tool := usable.get(route.tools[0]))):
        return None
    state.offered.append(tool.name)
    return _message(tool.name, await fill_arguments(turn, tool, _conversation(turn, tool.name)))


def _conversation(turn: Turn, tool: str) -> list[ChatMessage]:
    """The prompt so far. Passages only distract from the arguments, unless a sum needs a figure."""
    opening = opening_messages(turn, with_passages=tool == "calculator")
    return [*opening[1:], *turn.state.messages[len(opening) :]]


def _message(name: str, arguments: dict[str, Any]) -> ChatMessage:
    call = ToolCall(id=uuid4().hex[:9], name=name, arguments=json.dumps(arguments))
    return ChatMessage(role="assistant", tool_calls=[call])
