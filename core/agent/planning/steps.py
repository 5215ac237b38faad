"""One attempt at a step that calls a tool, or that reasons over earlier results."""

import json
from contextlib import suppress
from secrets import token_hex
from typing import Any

from core.agent import offer
from core.agent.arguments import fill_arguments
from core.agent.coaching.retelling import result_title
from core.agent.planning import findings
from core.agent.planning.parts import with_result
from core.agent.prompting import opening_messages
from core.agent.results import take_result
from core.agent.tool_calls import run_calls
from core.agent.turn import Turn
from core.plugin.tool import Tool
from core.plugin.tool_context import ToolResult
from core.text.escaping import as_data
from core.text.prompts import render
from core.types.events import Evidence
from core.types.llm import ChatMessage, Request, ToolCall
from core.types.plan import Run, Step

_LEAST_RESULT_TOKENS = 250
_HEADER_TOKENS = 25


def room_for_a_result(turn: Turn, run: Run) -> int:
    return max(findings.room(turn) // len(run.steps) - 2 * _HEADER_TOKENS, _LEAST_RESULT_TOKENS)


async def call_tool(turn: Turn, run: Run, step: Step, tool: Tool) -> None:
    if step.arguments is None:
        if not run.spend_call():
            step.status, step.result = "failed", "The limit on tool calls was reached."
            return
        step.arguments = _as_planned(step, tool) or await _filled(turn, run, step, tool)
        await turn.save()
    room = room_for_a_result(turn, run)
    (result,) = await run_calls(turn, [(tool.name, step.arguments)], room)
    attempt = json.dumps(step.arguments, ensure_ascii=False)
    call = ToolCall(id=token_hex(5)[:9], name=tool.name, arguments=attempt)
    shown = await take_result(turn, call, result, room)
    is_new = attempt not in step.tried
    _keep_findings(turn, run, step, tool, result, shown, room)
    step.tried.append(attempt)
    step.arguments = None
    is_weak = not result.ok or (tool.gives == "passages" and step.score < findings.GOOD)
    # A failed side effect may have been refused, or have half happened.
    if is_weak and is_new and not tool.side_effects and len(step.tried) <= run.limits.retries:
        step.status = "pending"
    else:
        step.status = "done" if step.findings else "failed"


async def reason(turn: Turn, run: Run, step: Step) -> None:
    """A last reasoning step is left to the report, which would only repeat it."""
    position = run.steps.index(step)
    if any(position in other.after and other.is_open for other in run.steps):
        prompt = render(
            "reason", goal=run.goal, step=step, earlier=earlier_results(turn, run, step)
        )
        message = ChatMessage(role="user", content=prompt)
        request = Request([message], "reason", "reasoning", priority=run.priority)
        text = (await turn.model.complete(request)).message.content
        step.result = findings.compress(text, step.title, room_for_a_result(turn, run))
    turn.state.steps_taken += 1
    step.status = "done"


def earlier_results(turn: Turn, run: Run, step: Step) -> list[str]:
    needed = [run.steps[at] for at in step.after]
    each = max(findings.room(turn) // max(len(needed), 1), _LEAST_RESULT_TOKENS)
    return [as_data(f"{other.title}: {summary(other, each)}") for other in needed]


def summary(step: Step, tokens: int = _LEAST_RESULT_TOKENS) -> str:
    """What a step came to, short enough to pass on."""
    texts = (f"{one.text} ({one.source})" if one.is_citable else one.text for one in step.findings)
    return findings.compress("\n".join(texts) or step.result, f"{step.title} {step.input}", tokens)


def _as_planned(step: Step, tool: Tool) -> dict[str, Any] | None:
    """The plan's own arguments, unless they failed or were written before what they need."""
    if step.after or step.tried or not step.input:
        return None
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(step.input), dict):
            return parsed
    required = tool.parameters.get("required", [])
    return {required[0]: step.input} if len(required) == 1 and step.input[0] != "{" else None


async def _filled(turn: Turn, run: Run, step: Step, tool: Tool) -> dict[str, Any]:
    earlier, context = (
        earlier_results(turn, run, step),
        opening_messages(turn, with_passages=False)[1:],
    )
    if offer.is_coached(turn):
        # Shown the whole question, a small model mixes up the figures of its parts.
        for at in step.after:
            step.request = with_result(step.request, summary(run.steps[at]))
        earlier, context = [], []
    task = render("step_arguments", step=step, earlier=earlier)
    messages = [*context, ChatMessage(role="user", content=task)]
    return await fill_arguments(turn, tool, messages, run.priority)


def _keep_findings(
    turn: Turn, run: Run, step: Step, tool: Tool, result: ToolResult, shown: str, room: int
) -> None:
    step.result = "" if result.ok else result.error or ""
    if not result.ok:
        return
    citable = [source for source in result.sources if source.is_citable]
    if tool.gives == "passages":
        query = " ".join(map(str, (step.arguments or {}).values()))
        findings.keep(turn, step, query, citable)
        step.result = "" if step.findings else "Nothing relevant was found."
        return
    for piece in citable:
        text = findings.compress(piece.text, f"{run.goal} {step.title}", room // len(citable))
        step.findings.append(piece.model_copy(update={"text": text, "score": 1.0}))
    if not citable:
        title = result_title(tool, step.arguments or {})
        step.findings.append(
            Evidence(kind="tool", source=tool.name, title=title, text=shown, score=1)
        )
