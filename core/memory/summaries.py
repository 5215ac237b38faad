"""Summaries of long conversations, from the person's own side of them."""

import asyncio
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import groupby
from operator import attrgetter

from pydantic import BaseModel
from sqlmodel import Session

from core.base.batching import sql_batches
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
    """A message is looked at until its sitting has ended, and then no more."""
    waiting = await group.read(partial(memories.undigested, kind="message"))
    wanted = await asyncio.to_thread(group.deps.db.run, _worth_summarising, waiting, group)
    settled = {message.id for message in waiting} - {message.id for message in wanted}
    for sitting in _ended_sittings(wanted, group.trail.now):
        for start in range(0, len(sitting) - _LONG_MESSAGES + 1, _MOST_MESSAGES):
            await _summarise(group, sitting[start : start + _MOST_MESSAGES])
        settled |= {message.id for message in sitting}
    for some in sql_batches(settled):
        await group.deps.db.call(memories.set_awaits_digest, some, False)


def _worth_summarising(session: Session, messages: Sequence[Memory], group: Group) -> list[Memory]:
    # An import may be huge, and may have been made with --no-model. A summary of old messages
    # would be pruned at once.
    since = group.trail.now - UNUSED_AFTER
    said = [m for m in messages if m.is_current and m.at > since and _was_sent(m)]
    edges = derivations.edges_from(session, [message.ref for message in said])
    derived = memories.by_id(session, memories.ids_in(child for _, child in edges)).values()
    summaries = {memory.ref for memory in derived if memory.kind == "summary"}
    covered = {source for source, child in edges if child in summaries}
    return [message for message in said if message.ref not in covered]


def _was_sent(message: Memory) -> bool:
    return str(message.external_id).startswith("message:")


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
    await group.deps.db.call(_store, group, summary, messages)


def _store(session: Session, group: Group, summary: Memory, messages: Sequence[Memory]) -> None:
    derivations.lock(session)
    stored = memories.by_id(session, [message.id for message in messages]).values()
    still_open = {(m.id, m.text) for m in _worth_summarising(session, list(stored), group)}
    is_unchanged = still_open == {(message.id, message.text) for message in messages}
    if is_unchanged and derive(session, summary, [message.ref for message in messages]):
        group.trail.note(session, "summarised", summary)
