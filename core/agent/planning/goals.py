"""A goal's steps, each a turn of the loop, and the decision whether the goal is met."""

import re

from pydantic import BaseModel

from core.agent.loop import Bounds, run_loop
from core.agent.planning import findings
from core.agent.planning.drafting import Proposal, accepted, plannable_tools, titled
from core.agent.planning.state import Action, Run, Step
from core.agent.planning.steps import RESULT_TOKENS
from core.agent.prompting import as_data, system_message
from core.agent.prompts import render
from core.agent.tool_calls import run_calls
from core.agent.turn import Turn
from core.events import Answer, Event, ToolFinished
from core.knowledge.citations import as_literal
from core.llm.tokens import clip, clip_middle
from core.llm.types import ChatMessage, InvalidReply, Request

GOAL = "goal"  # the source of a goal's answer, which has an error unless the goal was met

_CALLS_PER_STEP = 10
_ACTIONS_SHOWN = 8
# Failing tests are a finding of the cargo tool, and not a failure of it.
_CARGO_FAILED = re.compile(r"cargo \w+ failed")
_CHECK = re.compile(r"test|\b(?:check|build|clippy|lint|ruff|mypy|tsc|make)\b")
_NOT_A_CHECK = re.compile(
    r"\s*(?:cat|ls|grep|rg|find|sed|head|tail|wc|echo|git|mkdir|cp|mv)\b[^;&]*"
)
_ASKS_FOR_A_CHECK = re.compile(
    r"\btests?\b.*\b(?:pass|green|succeed)|\bfix\b.*\b(?:tests?|build)\b|\bcompiles?\b", re.I
)


class Verdict(BaseModel):
    met: bool
    reason: str
    steps: list[str] = []
    lesson: str = ""


def log_action(run: Run, event: Event) -> None:
    if isinstance(event, ToolFinished):
        output = event.output if event.ok else event.error or ""
        arguments = {name: value for name, value in event.arguments.items() if name != "content"}
        ok = event.ok and not _CARGO_FAILED.match(output)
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
        state.iterations = state.tool_rounds = 0
    calls = min(_CALLS_PER_STEP, run.steps_left)
    completion = await run_loop(turn, Bounds(calls, calls, run.priority))
    step.result = findings.compress(completion.message.content, step.title, RESULT_TOKENS // 2)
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
    if not (checks := _checks(run)):
        if not any(action.ok for action in run.actions):
            return "No tool call has succeeded."
        is_needed = _ASKS_FOR_A_CHECK.search(run.goal)
        return "No test or build was run to show it." if is_needed else ""
    check = ([one for one in checks if "test" in describe(one)] or checks)[-1]
    # All of the tests, on the files as they are now. With no change since, this is not run again.
    arguments = {name: value for name, value in check.arguments.items() if name != "test_name"}
    await turn.save()
    (result,) = await run_calls(turn, [(check.name, arguments)])
    passed = result.ok and not _CARGO_FAILED.match(result.output)
    return "" if passed else f"`{describe(check)}` does not succeed."


def _checks(run: Run) -> list[Action]:
    def is_check(action: Action) -> bool:
        command = str(action.arguments.get("command", ""))
        by_shell = _CHECK.search(command) and not _NOT_A_CHECK.fullmatch(command)
        return action.name == "cargo" or (action.name == "run_shell" and bool(by_shell))

    return list(filter(is_check, run.actions))


async def _verdict(turn: Turn, run: Run, objection: str) -> Verdict:
    done = [as_data(f"{step.title}: {step.result}") for step in run.steps[-5:]]
    latest = _latest(run, _ACTIONS_SHOWN)
    prompt = render("verdict", goal=run.goal, done=done, latest=latest, objection=objection)
    message = ChatMessage(role="user", content=prompt)
    request = Request([message], "reflect", "reflection", temperature=0, priority=run.priority)
    try:
        return await turn.structured(request, Verdict)
    except InvalidReply:
        is_shown = bool(_ASKS_FOR_A_CHECK.search(run.goal)) and not objection
        reason = "Its check passes." if is_shown else objection or "No model could confirm it."
        return Verdict(met=is_shown, reason=reason)


def _latest(run: Run, count: int) -> list[str]:
    return [
        as_data(f"{describe(action)} {'gave' if action.ok else 'FAILED'}: {action.output}")
        for action in run.actions[-count:]
    ]


def describe(action: Action) -> str:
    words = [] if action.name == "run_shell" else [action.name]
    return clip(" ".join([*words, *map(str, action.arguments.values())]).strip(), 40)
