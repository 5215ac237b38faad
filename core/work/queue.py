"""Putting work in the table."""

import asyncio
from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from core.features import JobKind
from core.messages import Message
from core.store import work

if TYPE_CHECKING:
    from core.agent.state import TurnOptions
    from core.services import Services


class WorkQueue:
    def __init__(self, services: "Services") -> None:
        self._services = services
        self.changed = asyncio.Event()
        # A short command sets this to its dispatcher's name, and so runs its own turns.
        self.pinned_to: str | None = None
        self.listeners: dict[str, Callable[[], None]] = {}  # by topic: see `sharing.announce`

    @cached_property
    def kinds(self) -> dict[str, JobKind]:
        return {kind.name: kind for feature in self._services.features for kind in feature.jobs}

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
        now = self._services.clock.now()
        work_id = await self._services.db.call(
            work.add, kind, payload, now, key=key, order=order, owner=owner, due=due
        )
        self.wake()
        return work_id

    async def enqueue_turn(
        self, message: Message, options: "TurnOptions | None" = None
    ) -> str | None:
        """Commit a turn and return its trace id, or None if the message is a duplicate."""
        from core.intake.admission import queue_turn

        return await queue_turn(self._services, message, options)

    def wake(self) -> None:
        """Tell this process's dispatcher to look now. Other processes find out by polling."""
        self.changed.set()

    def hear(self, topic: str) -> None:
        if listener := self.listeners.get(topic):
            listener()

    def hear_all(self) -> None:
        for listener in self.listeners.values():
            listener()
