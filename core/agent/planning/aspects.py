"""The aspects of a goal, for a model too small to write a plan."""

import re
from contextlib import suppress
from typing import Annotated

from pydantic import BaseModel, Field

from core.agent.turn import Turn
from core.text.prompts import render
from core.text.words import terms
from core.types.llm import ChatMessage, InvalidReply, Request
from core.types.plan import SEARCH, Run, Step

_LIST_START = re.compile(r":\s+|\s(?:covering|including|in terms of|regarding)\s")
_CRITERIA_START = re.compile(rf"{_LIST_START.pattern}|\s(?:on|by)\s")
_SEPARATOR = re.compile(r"\s*[,;]\s*(?:and\s+)?|\s+and\s+")


class Aspects(BaseModel):
    aspects: list[Annotated[str, Field(max_length=60)]] = Field(min_length=1, max_length=4)


async def aspects_of(turn: Turn, run: Run) -> list[Step]:
    """Aspects that the goal lists are required. Those that the model thinks of are not."""
    goal = " ".join(run.goal.split()).rstrip(".?!")
    is_comparison = re.search(r"\b(?:compare|vs|versus)\b", goal, re.IGNORECASE)
    subject, *listed = (_CRITERIA_START if is_comparison else _LIST_START).split(goal, maxsplit=1)
    names = _SEPARATOR.split(listed[0]) if listed else []
    if len(names) > 1 and (steps := _steps(subject, names, required=True)):
        return steps[: run.limits.width]
    overview = Step(title="Overview", tool=SEARCH, input=goal)
    return [overview, *_steps(goal, await _suggested(turn, run), required=False)]


def _steps(subject: str, names: list[str], required: bool) -> list[Step]:
    steps = []
    for name in dict.fromkeys(name.strip() for name in names):
        if marks := [term for term in terms(name) if term not in terms(subject)]:
            title, query = name[0].upper() + name[1:], f"{subject} {name}"
            steps.append(
                Step(title=title, tool=SEARCH, input=query, required=required, marks=marks)
            )
    return steps


async def _suggested(turn: Turn, run: Run) -> list[str]:
    messages = [
        ChatMessage(role="system", content=render("aspects")),
        ChatMessage(role="user", content=run.goal),
    ]
    request = Request(messages, "plan", "reasoning", max_tokens=120, priority=run.priority)
    with suppress(InvalidReply):
        return (await turn.model.structured(request, Aspects)).aspects
    return []
