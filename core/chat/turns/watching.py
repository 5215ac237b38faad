"""Following a turn's events, whichever process runs it."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from sqlmodel import Session

from core.chat.deps import ChatDeps
from core.store import posts, turns, work
from core.store.database import DatabaseUnavailable
from core.types.events import Answer, Done, Event

_POLL_SECONDS = 5.0  # only in case the turn is cancelled, or news of it is missed
_POLLS_OF_AN_OUTAGE = 3  # a restart of the server is over sooner


@contextmanager
def watching(deps: ChatDeps, turn_id: str) -> Iterator[AsyncIterator[Event]]:
    """Enter before the turn is queued, so that no event is missed. The events end with `Done`."""
    live: asyncio.Queue[Event | None] = asyncio.Queue()  # None: there is more in the database
    deps.watchers[turn_id] = live.put_nowait
    deps.work.listeners[f"turn:{turn_id}"] = partial(live.put_nowait, None)
    try:
        yield _follow(deps, turn_id, live)
    finally:
        del deps.watchers[turn_id], deps.work.listeners[f"turn:{turn_id}"]


async def _follow(
    deps: ChatDeps, turn_id: str, live: "asyncio.Queue[Event | None]"
) -> AsyncIterator[Event]:
    runs_here, seen = deps.db.is_sqlite, 0  # only PostgreSQL has workers elsewhere
    outage = _Outage(deps)
    while True:
        if event := await _next(live):
            events, runs_here = [event], True
        else:
            stored = await _read(deps, turn_id, seen)
            if not live.empty():
                continue
            seen += len(stored)
            events = [event for event in stored if not runs_here or isinstance(event, Done)]
            await _add_notices(deps, turn_id, events)
            if not events:
                outage.check()
        for event in events:
            yield event
            if isinstance(event, Done):
                return


class _Outage:
    """A turn waits for the database for as long as it takes, but its caller should be told."""

    def __init__(self, deps: ChatDeps) -> None:
        self._db = deps.db
        self._known = self._db.last_fault
        self._polls = 0

    def check(self) -> None:
        fault = self._db.last_fault
        self._polls, self._known = 0 if fault is self._known else self._polls + 1, fault
        if self._polls >= _POLLS_OF_AN_OUTAGE:
            raise DatabaseUnavailable(str(fault))


async def _next(live: "asyncio.Queue[Event | None]") -> Event | None:
    if not live.empty():
        return live.get_nowait()
    with suppress(TimeoutError):
        async with asyncio.timeout(_POLL_SECONDS):
            return await live.get()
    return None


async def _read(deps: ChatDeps, turn_id: str, skip: int) -> list[Event]:
    """The turn was accepted, so it is answered once the database is back."""
    try:
        return await deps.db.call(_stored_events, turn_id, skip)
    except DatabaseUnavailable:
        return []


async def _add_notices(deps: ChatDeps, turn_id: str, events: list[Event]) -> None:
    for event in events:
        if isinstance(event, Done) and (turn := await deps.db.call(turns.get, turn_id)):
            event.answer.notices = await deps.db.call(posts.take_notices, turn.identity)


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
