"""Following a turn's events, whichever process runs it."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from sqlmodel import Session

from core.events import Answer, Done, Event
from core.store import turns, work

if TYPE_CHECKING:
    from core.services import Services

_REMOTE_POLL_SECONDS = 0.2
_LOCAL_POLL_SECONDS = 5.0  # only in case the turn moves to another process, or is cancelled


@contextmanager
def watching(services: "Services", turn_id: str) -> Iterator[AsyncIterator[Event]]:
    """Enter before the turn is queued, so that no event is missed. The events end with `Done`."""
    live: asyncio.Queue[Event] = asyncio.Queue()
    services.watchers[turn_id] = live.put_nowait
    try:
        yield _follow(services, turn_id, live)
    finally:
        del services.watchers[turn_id]


async def _follow(
    services: "Services", turn_id: str, live: "asyncio.Queue[Event]"
) -> AsyncIterator[Event]:
    runs_here, seen = services.db.is_sqlite, 0  # only PostgreSQL has workers elsewhere
    while True:
        try:
            async with asyncio.timeout(_LOCAL_POLL_SECONDS if runs_here else _REMOTE_POLL_SECONDS):
                events, runs_here = [await live.get()], True
        except TimeoutError:
            stored = await services.db.call(_stored_events, turn_id, seen)
            if not live.empty():
                continue
            seen += len(stored)
            events = [event for event in stored if not runs_here or isinstance(event, Done)]
        for event in events:
            yield event
            if isinstance(event, Done):
                return


def _stored_events(session: Session, turn_id: str, skip: int) -> list[Event]:
    turn = turns.get(session, turn_id)
    row = work.get(session, turn.work_id) if turn and turn.work_id else None
    has_ended = row is None or row.status not in work.UNFINISHED
    events = turns.events(session, turn_id, skip)
    if has_ended and not any(isinstance(event, Done) for event in events):
        forgotten = turn is not None and turn.erased
        text = "That is forgotten." if forgotten else f"Something went wrong (reference {turn_id})."
        events.append(Done(answer=Answer(response=text, source="error", trace_id=turn_id)))
    return events
