"""A goal's steps, each a turn of the loop, and the decision whether the goal is met."""

from pydantic import BaseModel

from core.agent.loop import Bounds, run_loop
from core.agent.planning import findings, proof
from core.agent.planning.drafting import Proposal, accepted, plannable_tools, titled
from core.agent.planning.steps import room_for_a_result
from core.agent.prompting import system_message
from core.agent.tool_calls import run_calls
from core.agent.turn import Turn
from core.llm.tokens import clip, clip_middle
from core.text.escaping import as_data, as_literal
from core.text.prompts import render
from core.types.events import Answer, Event, ToolFinished
from core.types.llm import ChatMessage, InvalidReply, Request
from core.types.plan import Action, Run, Step

GOAL = "goal"  # the source of a goal's answer, which has an error unless the goal was met

_CALLS_PER_STEP = 10
_ACTIONS_SHOWN = 8


class Verdict(BaseModel):
    met: bool
    reason: str
    steps: list[str] = []
    lesson: str = ""


def log_action(run: Run, event: Event) -> None:
    if isinstance(event, ToolFinished):
        output = event.output if event.ok else event.error or ""
        arguments = {name: value for name, value in event.arguments.items() if name != "content"}
        ok = proof.succeeded(event.ok, output)
        action = Action(
            name=event.name, arguments=arguments, ok=ok, output=clip_middle(output, 200)
        )
        if not (event.cached and action in run.actions):
            run.actions.append(action)


async def work_on(turn: Turn, run: Run, step: Step) -> None:
    """Each step starts a fresh prompt, so a long run's requests stay small."""
    state = turn.state
    if not state.messages:
        done = [as_data(f"{old.title}: {old.result}") for old in run.steps if old.result]
        task = render("goal_step", goal=run.goal, step=step, done=done[-5:], latest=_latest(run, 2))
        state.messages = [system_message(turn), ChatMessage(role="user", content=task)]
        state.offered = [tool.name for tool in plannable_tools(turn, run)]
        state.iterations = state.tool_rounds = state.idle_rounds = 0
        state.call_keys, state.kept.calls = set(), []
    calls = min(_CALLS_PER_STEP, run.steps_left)
    completion = await run_loop(turn, Bounds(calls, calls, run.priority))
    room = room_for_a_result(turn, run) // 2
    step.result = findings.compress(completion.message.content, step.title, room)
    step.status = "done"
    run.steps_used += state.iterations
    state.messages, state.evidence = [], []


async def reflect(turn: Turn, run: Run) -> list[Step]:
    """Set `met`, which takes both the model's verdict and no objection from the record."""
    objection = await _objection(turn, run)
    verdict = await _verdict(turn, run, objection)
    run.met = verdict.met and not objection
    run.verdict = objection if objection and verdict.met else verdict.reason.strip() or objection
    run.reflections += filter(None, [verdict.lesson.strip()])
    has_acted = len(run.actions) > run.actions_reflected_on
    run.actions_reflected_on = len(run.actions)
    if run.met or (run.replans and not has_acted):
        return []
    proposals = [Proposal(title=title, kind="reasoning", input=title) for title in verdict.steps]
    mend = [Step(title=titled(f"Mend this: {objection}"))] if objection else []
    return accepted(turn, run, proposals) or mend


def outcome(run: Run, stopped: bool) -> Answer:
    """Written by code from the record, so it can't claim more than happened."""
    written = (
        one.arguments.get("path") for one in run.actions if one.ok and one.name == "write_file"
    )
    files = ", ".join(as_literal(str(path)) for path in dict.fromkeys(written))
    results = [step.result for step in run.steps if step.result]
    ending = "The goal was met." if run.met else "The goal was not met."
    cause = "It was stopped." if stopped else ""
    if not (run.met or stopped) and run.steps_left <= 0:
        cause = f"The limit of {run.limits.steps} iterations was reached."
    parts = [
        " ".join(filter(None, (f"**{ending}**", cause, run.verdict))),
        results[-1] if run.met and results else "",
        f"Files written: {files}" if files else "",
    ]
    text = "\n\n".join(filter(None, parts))
    return Answer(response=text, source=GOAL, error=None if run.met else ending)


async def _objection(turn: Turn, run: Run) -> str:
    """Why the record shows that the goal is not met, whatever a model says."""
    if (check := proof.last_check(run.actions)) is None:
        if not any(action.ok for action in run.actions):
            return "No tool call has succeeded."
        return "No test or build was run to show it." if proof.is_asked_for(run.goal) else ""
    await turn.save()
    # On the files as they are now. The same call is not run again if nothing has changed since.
    (result,) = await run_calls(turn, [(check.name, proof.strict_arguments(check))])
    passed = proof.succeeded(result.ok, result.output)
    return "" if passed else f"`{_describe(check)}` does not succeed."


async def _verdict(turn: Turn, run: Run, objection: str) -> Verdict:
    done = [as_data(f"{step.title}: {step.result}") for step in run.steps[-5:]]
    latest = _latest(run, _ACTIONS_SHOWN)
    prompt = render("verdict", goal=run.goal, done=done, latest=latest, objection=objection)
    message = ChatMessage(role="user", content=prompt)
    request = Request([message], "reflect", "reflection", temperature=0, priority=run.priority)
    try:
        return await turn.model.structured(request, Verdict)
    except InvalidReply:
        is_shown = proof.is_asked_for(run.goal) and not objection
        reason = "Its check passes." if is_shown else objection or "No model could confirm it."
        return Verdict(met=is_shown, reason=reason)


def _latest(run: Run, count: int) -> list[str]:
    return [
        as_data(f"{_describe(action)} {'gave' if action.ok else 'FAILED'}: {action.output}")
        for action in run.actions[-count:]
    ]


def _describe(action: Action) -> str:
    words = [] if action.name == "run_shell" else [action.name]
    return clip(" ".join([*words, *map(str, action.arguments.values())]).strip(), 40)
