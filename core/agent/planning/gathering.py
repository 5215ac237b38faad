"""One attempt at an aspect of a report: the documents and the web, searched together."""

import asyncio
from contextlib import suppress
from functools import partial

from pydantic import BaseModel

from core.agent.planning import findings
from core.agent.tool_calls import run_calls
from core.agent.turn import Turn
from core.knowledge.search import search
from core.text.prompts import render
from core.text.words import terms
from core.types.events import Recalled
from core.types.llm import ChatMessage, ModelUnavailable, Request
from core.types.plan import Run, Step

_WEB_TOOLS = ("web_search", "wikipedia")
_PASSAGES = 3
_QUERY_CHARACTERS = 300


class Query(BaseModel):
    query: str


def search_tools(turn: Turn) -> set[str]:
    """In a report, one search step stands for them all."""
    return {*turn.deps.tools.giving("passages"), "ask_rag"}


async def gather(turn: Turn, run: Run, step: Step) -> None:
    """Search once. A step that is still weak goes back to pending while it has retries."""
    if step.arguments is None:
        query = await _other_query(turn, run, step) if step.tried else step.input
        step.arguments = {"query": query[:_QUERY_CHARACTERS], "tools": _tools(turn, run, step)}
        await turn.save()
    query, tools = step.arguments["query"], step.arguments["tools"]
    turn.state.steps_taken += not tools
    await asyncio.gather(
        _search_documents(turn, step, query),
        *(_search_with(turn, run, step, tool, query) for tool in tools),
    )
    if run.kind == "research":
        await _read_best_page(turn, run, step, query)
    step.tried.append(query)
    step.arguments = None
    if step.score < findings.GOOD and len(step.tried) <= run.limits.retries:
        step.status = "pending"
    else:
        step.status = "done" if step.findings else "failed"


def _tools(turn: Turn, run: Run, step: Step) -> list[str]:
    """The first web tool that works, and for a last try the other one."""
    web = [name for name in _WEB_TOOLS if name in turn.tools]
    if len(step.tried) == run.limits.retries:
        web.reverse()
    web.sort(key=lambda name: name in run.broken)
    server = ["retrieve_chunks"] if "retrieve_chunks" in turn.tools else []
    return [name for name in (*server, *web[:1]) if run.spend_call()]


async def _search_documents(turn: Turn, step: Step, query: str) -> None:
    scope, sets = turn.caller.scope, turn.caller.collections
    limit = 2 * _PASSAGES if step.marks else _PASSAGES  # The marks will rule many out.
    look = partial(search, turn.deps, scope, query, limit=limit, collections=sets)
    if found := await turn.recheck.current(look):
        turn.add_evidence(found)
        turn.trace.emit(Recalled(evidence=found))
        findings.keep(turn, step, query, found)


async def _search_with(turn: Turn, run: Run, step: Step, tool: str, query: str) -> None:
    field = "question" if tool == "retrieve_chunks" else "query"
    (result,) = await run_calls(turn, [(tool, {field: query})])
    if result.ok:
        run.broken.pop(tool, None)
        findings.keep(turn, step, query, result.sources)
    else:
        run.broken[tool] = result.error or ""


async def _read_best_page(turn: Turn, run: Run, step: Step, query: str) -> None:
    """A search result is only two lines of its page."""
    page = next((one.source for one in step.findings if one.kind == "web"), None)
    waiting = sum(not other.tried and other.status == "pending" for other in run.steps)
    can_read = page and "web_reader" in turn.tools and run.calls_left > waiting
    if can_read and step.score >= findings.GOOD and run.spend_call():
        (result,) = await run_calls(turn, [("web_reader", {"url": page, "find": query})])
        findings.keep(turn, step, query, result.sources)


async def _other_query(turn: Turn, run: Run, step: Step) -> str:
    """The model's rewording, or else one made from the step's own words."""
    candidates = [step.title, f"{run.goal} {step.title}"]
    if not turn.deps.models.profile("action").small:
        prompt = render("other_query", goal=run.goal[:600], step=step)
        request = Request([ChatMessage(role="user", content=prompt)], "query", priority="long")
        with suppress(ModelUnavailable):
            reworded = (await turn.model.structured(request, Query)).query.strip()
            candidates = [reworded, *candidates] if len(terms(reworded)) > 1 else candidates
    fresh = (
        candidate
        for candidate in candidates
        if terms(candidate) and not any(findings.is_same_query(candidate, q) for q in step.tried)
    )
    return next(fresh, f"{step.title} {'overview' if len(step.tried) == 1 else 'explained'}")
