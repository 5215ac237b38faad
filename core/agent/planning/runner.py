"""The one plan runner. Each function leaves the run saved, so a restart goes on from there."""

from contextlib import suppress
from functools import partial

from core.access.budget import BudgetLevel
from core.agent.planning import drafting, episodes, goals, reflection, replying, report
from core.agent.planning.execution import close_open_steps, execute
from core.agent.planning.parts import is_one_request
from core.agent.turn import Stopped, Turn
from core.base.errors import CorvidError
from core.types.events import Answer, Route
from core.types.llm import ModelUnavailable
from core.types.plan import SEARCH, Kind, Limits, Run, Step

_DECLINED = "Today's token budget is nearly used up, so long runs must wait until midnight UTC."
_REDUCED = "Today's token budget is low, so this is a short answer and not a researched one."


async def run_plan(turn: Turn) -> Answer | None:
    """The answer of a turn that runs under a plan. None leaves the turn to the plain loop."""
    state = turn.state
    if state.plan is None and not state.messages and (kind := _kind_for(turn)):
        state.plan = await turn.unless_stopped(_plan(turn, kind))
    if (run := state.plan) is None:
        return None
    if run.kind == "goal":
        turn.trace.listeners.append(partial(goals.log_action, run))
    try:
        await turn.unless_stopped(_work(turn, run))
        answer = await turn.unless_stopped(_report(turn, run))
    except Stopped:
        answer = _stopped(turn, run)
    await episodes.record(turn, run)
    answer.plan = [step.title for step in run.steps]
    answer.early_stopped = run.early_stopped
    return answer


def _kind_for(turn: Turn) -> Kind | None:
    mode, is_short_of_tokens = turn.options.mode, turn.budget_level >= BudgetLevel.NO_BACKGROUND
    if mode == "research" or mode == "goal":
        if is_short_of_tokens:
            raise CorvidError(_DECLINED)
        if not turn.question.strip():
            raise CorvidError("Say what to look into.")
        turn.state.route = Route(decision="autonomous_task", tools=turn.route.tools, sure=False)
        return mode
    # A plan of searches adds nothing where there are only documents, or the files are at hand.
    is_at_hand = turn.caller.in_help_desk or (turn.state.at_hand and not turn.has_small_model)
    is_task = turn.route.decision == "autonomous_task" and not is_at_hand
    if is_short_of_tokens or turn.state.images:
        turn.state.note = _REDUCED if is_task and is_short_of_tokens else ""
        return None
    # Each step of work in an app or on files rests on the last one's result, as a loop's do.
    groups = {turn.tools[name].group for name in turn.route.tools if name in turn.tools}
    if not (turn.has_small_model or is_task or groups.isdisjoint({"mcp", "workspace"})):
        return None
    has_parts = turn.route.several_parts and not is_one_request(turn.question)
    return "task" if is_task else "parts" if has_parts else None


def _limits(turn: Turn, kind: Kind) -> Limits:
    settings, iterations = turn.deps.settings.research, turn.options.max_iterations
    if kind == "parts":
        return Limits(width=10, steps=15, tool_calls=15, retries=1, replans=0)
    if kind == "goal":
        return Limits(width=5, steps=iterations, tool_calls=0, retries=0, replans=iterations)
    steps, calls = settings.task_steps, settings.task_tool_calls
    if kind == "research":
        steps, calls = settings.max_steps, settings.max_tool_calls
    return Limits(width=7, steps=steps, tool_calls=calls, retries=2, replans=3)


async def _plan(turn: Turn, kind: Kind) -> Run | None:
    run = Run(
        kind=kind, goal=turn.question, limits=_limits(turn, kind), recalled=len(turn.evidence)
    )
    if kind != "parts":
        await turn.job.release_order()
    with suppress(ModelUnavailable):
        run.steps = await drafting.first_steps(turn, run, await episodes.lessons_for(turn, run))
    if not run.steps:
        if kind in ("parts", "task"):
            return None
        # What was asked for by name keeps its promises, with the whole goal as its one step.
        tool = SEARCH if kind == "research" else None
        run.steps = [Step(title=drafting.titled(run.goal), tool=tool, input=run.goal)]
    run.first_planned = len(run.steps)
    return run


async def _work(turn: Turn, run: Run) -> None:
    while not run.ended:
        await execute(turn, run)
        more = await _reflect(turn, run)
        if more and run.steps_left > 0 and run.replans < run.limits.replans:
            run.steps += more
            run.replans += 1
        else:
            run.ended = True
        turn.trace.emit(run.progress())
        await turn.save()


async def _reflect(turn: Turn, run: Run) -> list[Step]:
    if run.kind == "goal":
        return await goals.reflect(turn, run)
    return await reflection.reflect(turn, run) if run.is_report else []


async def _report(turn: Turn, run: Run) -> Answer:
    if run.kind == "goal":
        return goals.outcome(run, stopped=False)
    return await (report.write_report if run.is_report else replying.reply)(turn, run)


def _stopped(turn: Turn, run: Run) -> Answer:
    """What the run has, at once: waiting for a model is what the person asked to end."""
    close_open_steps(run)
    run.early_stopped = True
    turn.trace.emit(run.progress())
    if run.kind == "goal":
        return goals.outcome(run, stopped=True)
    if not any(step.findings for step in run.steps):
        return Answer(response="Stopped before I had found anything.", source="stopped")
    if run.is_report:
        answer = report.excerpts(turn, run, "Stopped. This is what I had found.")
        return answer.model_copy(update={"source": "stopped"})
    turn.state.note = "Stopped."
    return Answer(response=turn.shown_draft or replying.so_far(run), source="stopped")
