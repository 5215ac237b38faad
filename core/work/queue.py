"""Putting work in the table."""

import asyncio
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from core.base.clock import Clock
from core.store import work
from core.store.database import Database

if TYPE_CHECKING:
    from core.work.job import JobKind


class WorkQueue:
    def __init__(
        self, db: Database, clock: Clock, kinds: Callable[[], Iterable["JobKind"]]
    ) -> None:
        self.db = db
        self.clock = clock
        self._list_kinds = kinds
        self.changed = asyncio.Event()
        # A short command sets this to its dispatcher's name, and so runs its own turns.
        self.pinned_to: str | None = None
        self.listeners: dict[str, Callable[[], None]] = {}  # by topic: see `sharing.announce`

    @cached_property
    def kinds(self) -> dict[str, "JobKind"]:
        return {kind.name: kind for kind in self._list_kinds()}

    async def enqueue(
        self,
        kind: str,
        payload: dict[str, Any],
        *,
        key: str | None = None,
        order: str | None = None,
        owner: str = "",
        due: datetime | None = None,
    ) -> int | None:
        """Commit work and return its id, or None if work with this key exists."""
        now = self.clock.now()
        work_id = await self.db.call(
            work.add, kind, payload, now, key=key, order=order, owner=owner, due=due
        )
        self.wake()
        return work_id

    def wake(self) -> None:
        """Tell this process's dispatcher to look now. Other processes find out by polling."""
        self.changed.set()

    def hear(self, topic: str) -> None:
        if listener := self.listeners.get(topic):
            listener()

    def hear_all(self) -> None:
        for listener in self.listeners.values():
            listener()
