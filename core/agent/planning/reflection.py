"""Asking whether a report's aspects are covered, and what else to look for."""

from pydantic import BaseModel

from core.agent.planning import findings
from core.agent.planning.drafting import Proposal, accepted
from core.agent.planning.steps import summary
from core.agent.turn import Turn
from core.text.escaping import as_data
from core.text.prompts import render
from core.types.llm import ChatMessage, ModelUnavailable, Request
from core.types.plan import SEARCH, Run, Step


class Search(BaseModel):
    title: str
    query: str


class Coverage(BaseModel):
    uncovered: list[int]
    searches: list[Search] = []
    lesson: str = ""


async def reflect(turn: Turn, run: Run) -> list[Step]:
    """Mark the aspects that their findings don't cover, and return new steps for the gaps.

    Where no model can judge, an aspect with any relevant finding counts as covered.
    """
    aspects = [step for step in run.steps if step.tool and step.status != "dropped"]
    if not aspects or turn.deps.models.profile("reflection").small:
        return []
    room = findings.room(turn) // 2 // len(aspects)
    lines = [as_data(f"{step.title}: {summary(step, room) or 'nothing found'}") for step in aspects]
    tried = [as_data(query) for step in aspects for query in step.tried]
    prompt = render("coverage", goal=run.goal, aspects=lines, tried=tried)
    message = ChatMessage(role="user", content=prompt)
    request = Request([message], "reflect", "reflection", temperature=0, priority=run.priority)
    try:
        coverage = await turn.model.structured(request, Coverage)
    except ModelUnavailable:
        return []
    for number, step in enumerate(aspects, 1):
        if number in coverage.uncovered:
            step.status = "failed"
        elif step.findings or _replan_found_something(run):
            step.status = "done"
    run.reflections += filter(None, [coverage.lesson.strip()])
    if not any(step.required and step.status == "failed" for step in aspects):
        return []
    searches = [
        Proposal(title=one.title, tool=SEARCH, input=one.query, required=False)
        for one in coverage.searches
    ]
    return accepted(turn, run, searches)


def _replan_found_something(run: Run) -> bool:
    """A model's word that an empty aspect is covered counts only then."""
    return any(step.findings for step in run.steps[run.first_planned :])
