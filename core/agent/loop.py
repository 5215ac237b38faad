"""The loop: model, tools, model, until the job is done or a bound is reached."""

import json
from dataclasses import dataclass, replace

from core.agent import offer, results
from core.agent.coaching.calls import coached_call
from core.agent.coaching.retelling import coached_answer, has_failed
from core.agent.part_by_part import take_notes
from core.agent.prompting import opening_messages
from core.agent.room import budget_for
from core.agent.tool_calls import key_of, run_calls
from core.agent.turn import Turn
from core.base.errors import CorvidError
from core.llm.tokens import clip_middle, tool_tokens
from core.store.database import DatabaseUnavailable
from core.text.escaping import as_code_block
from core.text.prompts import render
from core.types.llm import ChatMessage, Completion, ModelUnavailable, Priority, Request, ToolCall

_ROUNDS = 25
_SMALL_MODEL_ROUNDS = 2
_IDLE_ROUNDS = 2  # in a row, that only repeat earlier calls
_RAW_RESULT_TOKENS = 1000
_NOT_OFFERED = "{name} was not offered, so it did not run. If it is wanted, ask more_tools for it."


@dataclass(frozen=True)
class Bounds:
    iterations: int
    tool_rounds: int
    priority: Priority = "waiting"


def usual_bounds(turn: Turn) -> Bounds:
    settings = turn.deps.settings.agent
    rounds = settings.max_tool_rounds
    if rounds is None:
        rounds = _SMALL_MODEL_ROUNDS if turn.has_small_model else _ROUNDS
    # Asking for more tools takes a call too, and so does the answer.
    return Bounds(settings.max_iterations or rounds + 2 + rounds // 5, rounds)


async def run_loop(turn: Turn, bounds: Bounds | None = None) -> Completion:
    """The model's answer. The state is saved before tools run, so a restart resumes there."""
    state, bounds = turn.state, bounds or usual_bounds(turn)
    state.messages = state.messages or opening_messages(turn)
    while True:
        if state.messages[-1].tool_calls:
            await _answer_calls(turn, state.messages[-1].tool_calls)
        state.iterations += 1
        state.halted = await _why_halt(turn, bounds)
        must_answer = bool(state.halted)
        completion = await _coached(turn, must_answer) if offer.is_coached(turn) else None
        completion = completion or await _call_model(turn, bounds.priority, must_answer)
        if must_answer or not completion.message.tool_calls:
            return await _with_words(turn, bounds, completion)
        state.messages.append(completion.message)
        await turn.save()


async def _why_halt(turn: Turn, bounds: Bounds) -> str:
    """Why no more tools may be called, as the end of a sentence; empty if they may."""
    state = turn.state
    if state.iterations >= bounds.iterations or state.tool_rounds >= bounds.tool_rounds:
        return f"after {state.tool_rounds} round{'s' * (state.tool_rounds != 1)} of tools"
    if state.idle_rounds >= _IDLE_ROUNDS:
        return "because I was repeating the same calls"
    if state.tool_rounds > 1 and await turn.is_out_of_tokens():
        return "because today's tokens are used up"
    return ""


async def _coached(turn: Turn, must_answer: bool) -> Completion | None:
    """For a small model: one call that works, and then an answer that keeps to its result."""
    needs_call = not turn.state.tools_used or has_failed(turn.state.messages[-1])
    if needs_call and not must_answer and (call := await coached_call(turn)):
        return Completion(call, model="")
    text = await coached_answer(turn)
    return Completion(ChatMessage(role="assistant", content=text), model="") if text else None


async def _call_model(turn: Turn, priority: Priority, must_answer: bool) -> Completion:
    state = turn.state
    results.make_room(turn, turn.budget.total - tool_tokens(offer.specs(turn)))
    messages = list(state.messages)
    if must_answer and (last := messages[-1]).role == "tool":
        messages[-1] = last.model_copy(
            update={"content": f"{last.content}\n\n{render('answer_now')}"}
        )
    request = Request(
        messages,
        role="vision" if state.images else "action",
        tools=[] if must_answer else offer.specs(turn),
        priority=priority,
        # Until something is under way, the prompt can be gathered again within less room.
        may_trim=state.may_trim or state.iterations > 1 or state.plan is not None,
    )
    completion = await turn.model.stream(request)
    state.was_trimmed |= completion.trimmed_tokens > 0
    return completion


async def _with_words(turn: Turn, bounds: Bounds, completion: Completion) -> Completion:
    """Some models say nothing after a result. They get one more try, and then the result speaks."""
    last = turn.state.messages[-1]
    if completion.message.content.strip() or last.role != "tool":
        return completion
    completion = await _call_model(turn, bounds.priority, must_answer=True)
    if completion.message.content.strip():
        return completion
    result = clip_middle(last.content.removesuffix("\n\nCite like [1]."), _RAW_RESULT_TOKENS)
    text = f"This is what the tool gave:\n{as_code_block(result)}"
    return replace(completion, message=ChatMessage(role="assistant", content=text))


async def _answer_calls(turn: Turn, calls: list[ToolCall]) -> None:
    state = turn.state
    own = (offer.MORE_TOOLS.name, offer.SUMMARIZE_DOCUMENT.name)
    real = [call for call in calls if call.name not in own and _may_run(turn, call.name)]
    keys = {key_of(turn, (call.name, call.arguments)) for call in calls}
    await _follow_the_limit(turn)
    room = results.room_for_each(turn, len(real))
    outcomes = iter(await run_calls(turn, [(call.name, call.arguments) for call in real], room))
    answers = []
    for call in calls:
        if call in real:
            text = await results.take_result(turn, call, next(outcomes), room)
        elif call.name == offer.MORE_TOOLS.name:
            text = await offer.widen(turn, call.arguments)
        elif call.name == offer.SUMMARIZE_DOCUMENT.name and "read_document" in turn.tools:
            text = await _summarize_document(turn, call.arguments, room)
        else:
            text = results.failure(_NOT_OFFERED.format(name=call.name))
        answers.append(ChatMessage(role="tool", tool_call_id=call.id, content=text))
    state.messages += answers
    state.tool_rounds += bool(real)
    state.idle_rounds = state.idle_rounds + 1 if keys <= state.call_keys else 0
    state.call_keys |= keys


async def _follow_the_limit(turn: Turn) -> None:
    """A provider tells its allowance only with its first reply."""
    profile, budget = await turn.model.profile(), turn.budget
    if profile.prompt_limit < budget.total:
        smaller = budget_for(profile, turn.deps.settings.agent)
        turn.state.budget = smaller.model_copy(update={"left_out": budget.left_out})


def _may_run(turn: Turn, name: str) -> bool:
    """A tool that changes something runs only if it was offered, or the asker approves the call."""
    tool = turn.tools.get(name)
    if tool is None or name in turn.state.offered:  # the registry refuses what may not be used
        return True
    return not tool.side_effects or turn.deps.tools.needs_approval(tool)


async def _summarize_document(turn: Turn, arguments: str, room: int) -> str:
    try:
        given = json.loads(arguments)
        name, focus = str(given["name"]), str(given.get("focus") or "")
    except (ValueError, TypeError, KeyError):
        return results.failure('Give the document\'s name, as {"name": "…"}.')
    turn.state.may_trim = True
    try:
        return results.numbered(turn, await take_notes(turn, name, room, focus))
    except (ModelUnavailable, DatabaseUnavailable):
        raise
    except CorvidError as error:
        return results.failure(str(error))
