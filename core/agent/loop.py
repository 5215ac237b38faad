"""The loop: model, tools, model, within a bound."""

import json
from dataclasses import dataclass
from uuid import uuid4

from core.agent import offer
from core.agent.arguments import fill_arguments
from core.agent.prompting import opening_messages, result_text
from core.agent.prompts import render
from core.agent.tool_calls import run_calls
from core.agent.turn import Turn
from core.llm.types import ChatMessage, Completion, Priority, Request, Role, ToolCall
from core.tools.definition import Tool


@dataclass(frozen=True)
class Bounds:
    iterations: int
    tool_rounds: int
    priority: Priority = "waiting"


async def run_loop(turn: Turn, bounds: Bounds | None = None) -> Completion:
    """The model's answer. The state is saved before tools run, so a restart resumes there."""
    state, settings = turn.state, turn.services.settings.agent
    bounds = bounds or Bounds(settings.max_iterations, settings.max_tool_rounds)
    if not state.messages:
        state.messages = opening_messages(turn)
        state.offered = offer.first_tools(turn)
    while True:
        if state.messages[-1].tool_calls:
            await _answer_calls(turn, state.messages[-1].tool_calls)
        state.iterations += 1
        spent = state.iterations >= bounds.iterations or state.tool_rounds >= bounds.tool_rounds
        if not spent and (tool := offer.chosen_by_router(turn)):
            state.messages.append(await _call_with_filled_arguments(turn, tool))
        else:
            completion = await turn.stream(_request(turn, bounds.priority, must_answer=spent))
            if spent or not completion.message.tool_calls:
                return completion
            state.messages.append(completion.message)
        await turn.save()


def _request(turn: Turn, priority: Priority, must_answer: bool) -> Request:
    messages = list(turn.state.messages)
    if must_answer and messages[-1].role == "tool":
        last = messages.pop()
        messages.append(
            last.model_copy(update={"content": f"{last.content}\n\n{render('answer_now')}"})
        )
    tools = [] if must_answer else offer.specs(turn)
    role: Role = "vision" if turn.state.images else "action"
    return Request(messages, role=role, tools=tools, priority=priority)


async def _answer_calls(turn: Turn, calls: list[ToolCall]) -> None:
    real = [call for call in calls if call.name != offer.MORE_TOOLS.name]
    results = iter(await run_calls(turn, [(call.name, call.arguments) for call in real]))
    for call in calls:
        if call in real:
            text = result_text(turn, next(results))
        else:
            text = await offer.widen(turn, call.arguments)
        turn.state.messages.append(ChatMessage(role="tool", tool_call_id=call.id, content=text))
    turn.state.tool_rounds += bool(real)


async def _call_with_filled_arguments(turn: Turn, tool: Tool) -> ChatMessage:
    arguments = await fill_arguments(turn, tool, turn.state.messages[1:])
    call = ToolCall(id=uuid4().hex[:9], name=tool.name, arguments=json.dumps(arguments))
    return ChatMessage(role="assistant", tool_calls=[call])
