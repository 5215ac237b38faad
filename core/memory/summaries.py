"""Summaries of long conversations, from the person's own side of them."""

import asyncio
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import groupby
from operator import attrgetter

from pydantic import BaseModel
from sqlmodel import Session

from core.llm.tokens import clip
from core.memory import wording
from core.memory.background import Group
from core.memory.changes import derive
from core.memory.pruning import UNUSED_AFTER
from core.store import derivations, memories
from core.store.memories import Memory
from core.text.escaping import as_data

_LONG_MESSAGES = 20
_MOST_MESSAGES = 60
_PAUSE = timedelta(hours=2)
_TOKENS_A_MESSAGE = 40
_SUMMARY_TOKENS = 120
_BACKED_SHARE = 0.5


class Summary(BaseModel):
    summary: str = ""


async def summarise(group: Group) -> None:
    messages = await asyncio.to_thread(group.deps.db.run, _unsummarised, group)
    for sitting in _ended_sittings(messages, group.trail.now):
        for start in range(0, len(sitting) - _LONG_MESSAGES + 1, _MOST_MESSAGES):
            await _summarise(group, sitting[start : start + _MOST_MESSAGES])


def _unsummarised(session: Session, group: Group) -> list[Memory]:
    # A summary that was pruned, or would be at once, is not worth writing again.
    summaries = memories.of_owners(session, [group.owner], ["summary"])
    covered = derivations.sources_of(session, [summary.ref for summary in summaries])
    since = group.trail.now - UNUSED_AFTER
    # An import may be huge, and may have been made with --no-model.
    said = memories.said_since(session, group.owner, group.audience, since)
    return [message for message in said if message.ref not in covered]


def _ended_sittings(messages: Sequence[Memory], now: datetime) -> Iterator[list[Memory]]:
    conversation = attrgetter("conversation")
    for _, said in groupby(sorted(messages, key=conversation), conversation):
        sitting: list[Memory] = []
        for message in said:
            if sitting and message.at - sitting[-1].at > _PAUSE:
                yield sitting
                sitting = []
            sitting.append(message)
        if now - sitting[-1].at > _PAUSE:
            yield sitting


async def _summarise(group: Group, messages: Sequence[Memory]) -> None:
    lines = [clip(" ".join(message.text.split()), _TOKENS_A_MESSAGE) for message in messages]
    text = (await group.ask("summarize_sitting", Summary, lines=map(as_data, lines))).summary
    if not wording.is_backed(text, " ".join(lines), _BACKED_SHARE):
        # Asking again would cost as much at every run, so their own words stand in.
        text = " ".join(lines[:: len(lines) // 4])
    summary = Memory(
        **messages[-1].model_dump(
            include={"owner", "audience", "conversation", "at", "place_name"}
        ),
        kind="summary",
        text=f"From a long conversation: {clip(text, _SUMMARY_TOKENS)}",
        importance=0.3,
    )
    await group.embed([summary])
    await group.deps.db.call(_store, group, summary, [message.ref for message in messages])


def _store(session: Session, group: Group, summary: Memory, sources: list[str]) -> None:
    still_open = {message.ref for message in _unsummarised(session, group)}
    if still_open.issuperset(sources) and derive(session, summary, sources):
        group.trail.note(session, "summarised", summary)
