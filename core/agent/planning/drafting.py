"""Asking a model for steps, and keeping only those that can be carried out."""

from collections.abc import Sequence
from textwrap import shorten
from typing import Literal

from pydantic import BaseModel

from core.agent import offer
from core.agent.planning.aspects import aspects_of
from core.agent.planning.findings import is_same_query
from core.agent.planning.gathering import search_tools
from core.agent.planning.parts import routed_parts
from core.agent.prompting import opening_messages
from core.agent.turn import Turn
from core.llm.tokens import estimate
from core.plugin.tool import Tool
from core.text.escaping import as_data
from core.text.prompts import render
from core.text.words import terms
from core.types.llm import ChatMessage, Request
from core.types.plan import SEARCH, Run, Step
from core.web.urls import urls_in

_FILLER = frozenset(
    terms(
        "analyse analyze answer approach aspect background complete consider context continue data "
        "details do everything example explore find fix gather general handle info information "
        "investigate issue look more necessary needed next overview plan problem proceed process "
        "query question relevant request research results review search something start step "
        "string stuff subject task text things think title topic understand user various web work"
    )
)
_TITLE_CHARACTERS = 100


class Proposal(BaseModel):
    title: str
    kind: Literal["tool", "reasoning"] = "tool"
    tool: str = ""
    input: str = ""
    after: list[int] = []
    required: bool = True


class Plan(BaseModel):
    steps: list[Proposal]


async def first_steps(turn: Turn, run: Run, lessons: Sequence[str]) -> list[Step]:
    """The plan; empty if the model made no usable one."""
    is_small = turn.deps.models.profile("reasoning").small
    if is_small and run.is_report:
        return [*await aspects_of(turn, run), *_reading_steps(turn)]
    if is_small:
        proposals = await _proposed_by_code(turn, run)
    else:
        rules = render(
            "plan",
            kind=run.kind,
            most=run.limits.width,
            tools=tool_lines(turn, run),
            lessons=list(map(as_data, lessons)),
        )
        system, *rest = opening_messages(turn)
        messages = [ChatMessage(role="system", content=f"{system.content}\n\n{rules}"), *rest]
        request = Request(messages, "plan", "reasoning", temperature=0, priority=run.priority)
        proposals = (await turn.model.structured(request, Plan)).steps
    steps = accepted(turn, run, proposals)
    if not any(step.tool for step in steps):
        return []
    return [*steps, *_reading_steps(turn)] if run.is_report else steps


def accepted(turn: Turn, run: Run, proposals: Sequence[Proposal]) -> list[Step]:
    """The proposals that are concrete, new and possible, ready to follow the run's steps."""
    usable = {tool.name for tool in plannable_tools(turn, run)}
    usable |= {SEARCH} if run.is_report else set()
    steps: list[Step] = []
    positions: dict[int, int] = {}  # by the model's own numbering
    for number, proposal in enumerate(proposals, 1):
        step = _as_step(turn, run, proposal)
        # Work on files does repeat itself, as when the tests are run again.
        earlier = steps if run.kind == "goal" else [*run.steps, *steps]
        if any(_repeats(step, other) for other in earlier):
            continue
        has_tool = step.tool is None or step.tool in usable
        if is_vague(step) or not has_tool or len(steps) == run.limits.width:
            run.rejected += 1
            continue
        step.after = [positions[needed] for needed in proposal.after if needed in positions]
        positions[number] = len(run.steps) + len(steps)
        steps.append(step)
    return steps


def is_vague(step: Step) -> bool:
    """Whether it names nothing in particular, as in "Gather more information"."""
    text = f"{step.title} {step.input}"
    specific = set(terms(text)) - _FILLER
    return not specific or not step.title or len(set(text.lower().split())) < 2


def plannable_tools(turn: Turn, run: Run) -> list[Tool]:
    """The likeliest first. `research` only reads, and one search step stands for its searches."""
    available = turn.tools.values()
    if run.kind == "goal":
        own = [tool for tool in available if tool.group == "workspace"]
        return own or [tool for tool in available if tool.group != "memory"]
    likely = offer.with_companions(turn, turn.route.tools)
    tools = [tool for tool in available if tool.group != "memory" or tool.name in likely]
    if run.is_report:
        tools = [tool for tool in tools if tool.name not in (*search_tools(turn), "web_reader")]
    if run.kind == "research":
        tools = [tool for tool in tools if not tool.side_effects]
    return sorted(tools, key=lambda tool: tool.name not in likely)


def tool_lines(turn: Turn, run: Run) -> list[str]:
    """Far cheaper than schemas. A call that gets them wrong is made again under its schema."""
    lines, room = [], turn.budget.total // 6
    for tool in plannable_tools(turn, run):
        required = tool.parameters.get("required", ())
        names = (
            name + "?" * (name not in required) for name in tool.parameters.get("properties", {})
        )
        line = f"{tool.name}({', '.join(names)}): {shorten(tool.description, 160)}"
        room -= estimate(line)
        lines.append(line if room > 0 else tool.name)
    return lines


def titled(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _TITLE_CHARACTERS else f"{line[: _TITLE_CHARACTERS - 1]}…"


async def _proposed_by_code(turn: Turn, run: Run) -> list[Proposal]:
    """A small model plans badly, so the router splits a question, and a goal stays whole."""
    if run.kind == "goal":
        return []
    parts = await routed_parts(turn)
    if len(parts) < 2:
        return []
    return [
        Proposal(title=part.text, tool=part.tool, after=[number - 1] if part.refers_back else [])
        for number, part in enumerate(parts, 1)
    ]


def _as_step(turn: Turn, run: Run, proposal: Proposal) -> Step:
    tool = proposal.tool.strip() if proposal.kind == "tool" else None
    if run.is_report and tool in (*search_tools(turn), ""):
        tool = SEARCH
    given = proposal.input.strip() or (proposal.title if tool == SEARCH else "")
    request = proposal.title.strip()
    return Step(
        title=titled(request), request=request, tool=tool, input=given, required=proposal.required
    )


def _repeats(step: Step, other: Step) -> bool:
    if step.tool != other.tool:
        return False
    if step.tool == SEARCH:
        return any(is_same_query(step.input, query) for query in (other.input, *other.tried))
    return (step.input or step.title) == (other.input or other.title)


def _reading_steps(turn: Turn) -> list[Step]:
    """A page that the person named is read, whether or not the model thought of it."""
    if "web_reader" not in turn.tools:
        return []
    urls = list(dict.fromkeys(urls_in(turn.question)))[:3]
    return [Step(title=titled(f"Read {url}"), tool="web_reader", input=url) for url in urls]
