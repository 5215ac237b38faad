"""A turn's events: shown to whoever watches, and stored as its trace."""

import asyncio
from collections.abc import Callable
from datetime import datetime

from sqlmodel import Session

from core.agent.deps import AgentDeps
from core.store import derivations, turns
from core.store.engine import skip_sync
from core.store.sharing import announce
from core.types.events import Event, TextDelta
from core.types.turn import TurnState


class Trace:
    def __init__(self, deps: AgentDeps, turn_id: str, began: datetime, state: TurnState) -> None:
        self.draft = ""  # the text streamed so far
        self.is_erased = False
        self.events: list[Event] = []  # all that this process has recorded
        self.listeners: list[Callable[[Event], None]] = []
        self._deps = deps
        self._id = turn_id
        self._ref = f"turn:{turn_id}"
        self._began = began
        self._state = state
        self._unsaved: list[Event] = []
        self._storing = asyncio.Lock()  # keeps the trace in order while the database is away

    @property
    def elapsed_ms(self) -> float:
        return round((self._deps.clock.now() - self._began).total_seconds() * 1000, 1)

    def emit(self, event: Event) -> None:
        """Add an event to the trace, and show it to whoever is watching."""
        self.record(event)
        self.announce(event)

    def record(self, event: Event) -> None:
        event.at_ms = self.elapsed_ms
        if isinstance(event, TextDelta):
            self.draft = event.text if event.restart else self.draft + event.text
        else:
            self.events.append(event)
            self._unsaved.append(event)

    def announce(self, event: Event) -> None:
        for listener in (*self.listeners, self._deps.watchers.get(self._id)):
            if listener:
                listener(event)

    async def store(
        self, write: Callable[[Session, bool], object] | None = None, sync: bool = True
    ) -> None:
        """Store the trace so far, with `write(session, keep)` in the same transaction.

        `keep` is false once something that the turn drew on was forgotten: it may store no text.
        """
        events, self._unsaved = self._unsaved, []
        sources = set(self._state.sources)

        def transaction(session: Session) -> None:
            if not sync:
                skip_sync(session)
            if keep := derivations.link(session, self._ref, sources):
                stored = [self._deps.redact.tree(e.model_dump(mode="json")) for e in events]
                turns.add_events(session, self._id, stored)
            else:
                self.is_erased = True
                derivations.erase(session, [self._ref], self._deps.erasure.erasers)
            if write:
                write(session, keep)
            announce(session, self._ref)

        # Starting the turn again after an outage would pay for its model calls again.
        async with self._storing:
            await self._deps.db.call_with_retry(transaction)

    async def keep_storing(self, every_seconds: float) -> None:
        """Run beside a slow turn, so that other processes see its trace grow."""
        while True:
            await asyncio.sleep(every_seconds)
            if self._unsaved:
                await asyncio.shield(self.store())
