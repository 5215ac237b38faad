"""Working through a plan in waves: all the steps that wait for nothing run together."""

import asyncio

from core.agent.planning import findings, gathering, goals, steps
from core.agent.turn import Turn
from core.text.words import terms
from core.types.llm import ModelUnavailable
from core.types.plan import SEARCH, Run, Step

_TERMS_OF_A_SPECIFIC_QUERY = 3


async def execute(turn: Turn, run: Run) -> None:
    while wave := [step for step in run.steps if step.status == "running"] or _next_wave(turn, run):
        turn.trace.emit(run.progress())
        await turn.save()
        attempts = (_attempt(turn, run, step) for step in wave)
        # No step may be left running behind another's failure, or its wait for an approval.
        for outcome in await asyncio.gather(*attempts, return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome
        if run.kind != "parts" and await turn.deps.budget.is_spent(turn.caller):
            run.limits.steps = run.steps_used
        if run.kind != "goal":
            _drop_needless(turn, run)
    close_open_steps(run)


def close_open_steps(run: Run) -> None:
    for step in run.steps:
        if step.is_open:
            step.status = "done" if step.findings else "failed" if step.tried else "dropped"


def _next_wave(turn: Turn, run: Run) -> list[Step]:
    """Required steps go first. A side effect goes alone, and so does each step of a goal."""
    ready = [
        step
        for step in run.steps
        if step.status == "pending" and not any(run.steps[at].is_open for at in step.after)
    ]
    if run.kind == "goal":
        wave = ready[:1] if run.steps_left > 0 else []
    else:
        ready = [step for step in ready if step.required] or ready
        ready.sort(key=lambda step: len(step.tried))
        together = [step for step in ready if not _acts(turn, step)]
        wave = (together or ready[:1])[: max(run.steps_left, 0)]
        run.steps_used += len(wave)
    for step in wave:
        step.status = "running"
    return wave


def _acts(turn: Turn, step: Step) -> bool:
    tool = turn.deps.tools.get(step.tool or "")
    return bool(tool and (tool.side_effects or tool.needs_approval))


async def _attempt(turn: Turn, run: Run, step: Step) -> None:
    if run.kind == "goal":
        await goals.work_on(turn, run, step)
    else:
        try:
            await _look_up(turn, run, step)
        except ModelUnavailable as error:
            step.status, step.result = "done" if step.findings else "failed", str(error)
    turn.trace.emit(run.progress())
    await turn.save()


async def _look_up(turn: Turn, run: Run, step: Step) -> None:
    needed = [run.steps[at] for at in step.after]
    if step.tool == SEARCH:
        await gathering.gather(turn, run, step)
    elif step.tool is None:
        await steps.reason(turn, run, step)
    elif failed := next((other for other in needed if other.status == "failed"), None):
        step.status, step.result = "failed", f"It needed “{failed.title}”, which failed."
    elif tool := turn.deps.tools.get(step.tool):
        await steps.call_tool(turn, run, step, tool)
    else:
        step.status, step.result = "failed", f"The tool {step.tool} is no longer there."


def _drop_needless(turn: Turn, run: Run) -> None:
    """Stop early once the required steps are strong, and skip searches already answered."""
    required = [step for step in run.steps if step.required and step.tool]
    is_enough = run.kind != "research" and bool(required)
    is_enough &= all(step.status == "done" and step.score >= findings.STRONG for step in required)
    found = [finding for step in run.steps for finding in step.findings]
    for step in run.steps:
        if step.status != "pending" or step.tried:
            continue
        is_search = step.tool in (SEARCH, *gathering.search_tools(turn)) and not step.after
        if is_search and len(set(terms(step.input))) >= _TERMS_OF_A_SPECIFIC_QUERY:
            answers = [one for one in found if findings.coverage(step.input, one) == 1]
            findings.keep(turn, step, step.input, answers)
        if step.findings or (is_enough and not step.required):
            step.status, run.early_stopped = "dropped", True
