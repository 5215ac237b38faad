"""A turn's events: shown to whoever watches, and stored as its trace."""

import asyncio
from collections.abc import Callable
from datetime import datetime

from sqlmodel import Session

from core.agent.deps import AgentDeps
from core.store import derivations, erasure, turns
from core.store.engine import skip_sync
from core.store.erasure.loss import Loss
from core.store.sharing import announce
from core.text.erased_words import ErasedWords
from core.types.events import Done, Event, TextDelta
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
        self._has_ended = False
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

        `keep` is false once the turn itself is erased: it may store no text. If only something
        that it read is, the text is redacted before the transaction ends.
        """
        events, self._unsaved = self._unsaved, []
        sources = set(self._state.sources)

        def transaction(session: Session) -> None:
            if not sync:
                skip_sync(session)
            lost = derivations.link_and_check(session, self._ref, sources)
            if self._has_ended:  # a late score is kept, and its prompt is not worth redacting
                keep, lost = not derivations.erased_among(session, [self._ref, *sources]), set()
            else:
                keep = self._ref not in lost
            if keep:
                stored = [self._deps.redact.tree(e.model_dump(mode="json")) for e in events]
                turns.add_events(session, self._id, stored)
            if write:
                write(session, keep)
            if lost:
                self._forget(session, lost)
            announce(session, self._ref)

        # Starting the turn again after an outage would pay for its model calls again.
        async with self._storing:
            await self._deps.db.call_with_retry(transaction)
        self._has_ended |= any(isinstance(event, Done) for event in events)

    def _forget(self, session: Session, lost: set[str]) -> None:
        """The erased words are in the database no more, so what the turn read stands for them."""
        self.is_erased, state, erasers = True, self._state, self._deps.erasure.erasers
        if self._ref in lost:
            erasure.erase(session, [self._ref], erasers)
            return
        read = tuple(one for one in (*state.evidence, *state.quoted) if one.refs & lost)
        said = [*state.remarks, *(message.content for message in state.history)]
        is_all_evidence = not lost.difference(*(one.refs for one in read))
        words = ErasedWords.of([one.text for one in read] + said * (not is_all_evidence))
        erasure.redact(
            session, self._ref, Loss(frozenset(lost), words=words, evidence=read), erasers
        )

    async def keep_storing(self, every_seconds: float) -> None:
        """Run beside a slow turn, so that other processes see its trace grow."""
        while True:
            await asyncio.sleep(every_seconds)
            if self._unsaved:
                await asyncio.shield(self.store())
