"""The aspects of a goal, for a model too small to write a plan."""

import re
from contextlib import suppress
from typing import Annotated

from pydantic import BaseModel, Field

from core.agent.planning.state import Run
from core.agent.prompts import render
from core.agent.turn import Turn
from core.llm.types import ChatMessage, InvalidReply, Request

_LIST_START = re.compile(r":\s+|\s(?:covering|including|in terms of|regarding)\s")
_SEPARATOR = re.compile(r"\s*[,;]\s*(?:and\s+)?|\s+and\s+")


class Aspects(BaseModel):
    aspects: list[Annotated[str, Field(max_length=60)]] = Field(min_length=1, max_length=4)


async def aspects_of(turn: Turn, run: Run) -> list[tuple[str, str]]:
    """A heading and a query for each. Those that the goal lists itself need no model."""
    subject, *listed = _LIST_START.split(run.goal.strip().rstrip(".?!"), maxsplit=1)
    names = _SEPARATOR.split(listed[0]) if listed else []
    if len(names) < 2:
        subject, names = run.goal, await _suggested(turn, run)
    headings = [name[0].upper() + name[1:] for name in map(str.strip, names) if name]
    return [(heading, f"{subject} {heading}") for heading in headings]


async def _suggested(turn: Turn, run: Run) -> list[str]:
    messages = [
        ChatMessage(role="system", content=render("aspects")),
        ChatMessage(role="user", content=run.goal),
    ]
    request = Request(messages, "plan", "reasoning", max_tokens=120, priority=run.priority)
    with suppress(InvalidReply):
        return (await turn.structured(request, Aspects)).aspects
    return []
