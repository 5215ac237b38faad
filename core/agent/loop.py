"""The loop: model, tools, model, within a bound."""

from dataclasses import dataclass

from core.agent import offer
from core.agent.coaching.calls import coached_call
from core.agent.coaching.retelling import coached_answer, has_failed
from core.agent.prompting import opening_messages, result_text
from core.agent.tool_calls import run_calls
from core.agent.turn import Turn
from core.text.prompts import render
from core.types.llm import ChatMessage, Completion, Priority, Request, Role, ToolCall


@dataclass(frozen=True)
class Bounds:
    iterations: int
    tool_rounds: int
    priority: Priority = "waiting"


async def run_loop(turn: Turn, bounds: Bounds | None = None) -> Completion:
    """The model's answer. The state is saved before tools run, so a restart resumes there."""
    state, settings = turn.state, turn.deps.settings.agent
    bounds = bounds or Bounds(settings.max_iterations, settings.max_tool_rounds)
    if not state.messages:
        state.messages = opening_messages(turn)
        state.offered = offer.first_tools(turn)
    while True:
        if state.messages[-1].tool_calls:
            await _answer_calls(turn, state.messages[-1].tool_calls)
        state.iterations += 1
        spent = state.iterations >= bounds.iterations or state.tool_rounds >= bounds.tool_rounds
        completion = await _coached(turn, spent) if offer.is_coached(turn) else None
        completion = completion or await turn.model.stream(_request(turn, bounds.priority, spent))
        if spent or not completion.message.tool_calls:
            return completion
        state.messages.append(completion.message)
        await turn.save()


async def _coached(turn: Turn, must_answer: bool) -> Completion | None:
    """For a small model: one call that works, and then an answer that keeps to its result."""
    needs_call = not turn.state.tools_used or has_failed(turn.state.messages[-1])
    if needs_call and not must_answer and (call := await coached_call(turn)):
        return Completion(call, model="")
    text = await coached_answer(turn)
    return Completion(ChatMessage(role="assistant", content=text), model="") if text else None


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
