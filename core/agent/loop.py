"""The loop: model, tools, model, within a bound."""

from typing import Any
from uuid import uuid4

from pydantic import BaseModel, ConfigDict

from core.agent import offer
from core.agent.prompting import opening_messages, result_text
from core.agent.prompts import render
from core.agent.tool_calls import run_calls
from core.agent.turn import Turn
from core.llm.types import ChatMessage, Completion, Request, ToolCall
from core.tools.definition import Tool


async def run_loop(turn: Turn) -> Completion:
    """The model's answer. The state is saved before tools run, so a restart resumes there."""
    state, limits = turn.state, turn.services.settings.agent
    if not state.messages:
        state.messages = opening_messages(turn)
        state.offered = offer.first_tools(turn)
    while True:
        if state.messages[-1].tool_calls:
            await _answer_calls(turn, state.messages[-1].tool_calls)
        state.iterations += 1
        spent = (
            state.iterations >= limits.max_iterations or state.tool_rounds >= limits.max_tool_rounds
        )
        if not spent and (tool := offer.chosen_by_router(turn)):
            state.messages.append(await _call_with_filled_arguments(turn, tool))
        else:
            completion = await turn.stream(_request(turn, must_answer=spent))
            if spent or not completion.message.tool_calls:
                return completion
            state.messages.append(completion.message)
        await turn.save()


def _request(turn: Turn, must_answer: bool) -> Request:
    messages = list(turn.state.messages)
    if must_answer and messages[-1].role == "tool":
        last = messages.pop()
        messages.append(
            last.model_copy(update={"content": f"{last.content}\n\n{render('answer_now')}"})
        )
    tools = [] if must_answer else offer.specs(turn)
    return Request(messages, role="vision" if turn.state.images else "action", tools=tools)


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
    """A small model picks tools badly, but can fill in one tool's arguments under its schema."""

    class Arguments(BaseModel):
        model_config = ConfigDict(extra="allow")

        @classmethod
        def model_json_schema(cls, *_: Any, **__: Any) -> dict[str, Any]:
            return tool.parameters

    system = ChatMessage(role="system", content=render("fill_arguments", tool=tool))
    request = Request(
        [system, *turn.state.messages[1:]], "arguments", max_tokens=300, temperature=0
    )
    arguments = await turn.structured(request, Arguments)
    call = ToolCall(id=uuid4().hex[:9], name=tool.name, arguments=arguments.model_dump_json())
    return ChatMessage(role="assistant", tool_calls=[call])
