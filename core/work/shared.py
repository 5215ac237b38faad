"""Running the work table on PostgreSQL, in any number of processes on any number of machines."""

import asyncio
import time
from collections import Counter
from collections.abc import Collection
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from sqlmodel import Session

from core.settings.redaction import Redactor
from core.store import work
from core.store.database import DatabaseUnavailable
from core.store.postgresql import connect_arguments
from core.store.work import Claimed
from core.work import lease, tickets
from core.work.dispatcher import MAX_AWAITED, MAX_BACKGROUND, MAX_PER_OWNER, Dispatcher, Takes
from core.work.health import Health
from core.work.lease import Lease, LeaseLost
from core.work.queue import WorkQueue

_ROOM = {"awaited": MAX_AWAITED, "background": MAX_BACKGROUND}
_RECONNECT_SECONDS = 0.5
# After the database restarts nobody holds a lease, and the living need a moment to take theirs.
_GRACE_SECONDS = 2


class SharedDispatcher(Dispatcher):
    """Issues a ticket for each piece of ready work, and runs the work whose tickets it draws."""

    poll_seconds = 0.5

    def __init__(
        self, queue: WorkQueue, health: Health, redact: Redactor, home: Path, takes: Takes
    ) -> None:
        super().__init__(queue, health, redact, home, takes)
        self._arguments = connect_arguments(queue.db.engine)
        self._drawn: dict[int, asyncio.Future[asyncio.Task[None] | None]] = {}
        self._missing_since: dict[str, float] = {}
        if takes != "own":
            queue.db.run(tickets.create_schema)
        health.report("work", False, "Starting.")

    async def run(self) -> None:
        async with AsyncExitStack() as stack:
            if self._takes == "all":
                drawing = tickets.drawing(self._arguments, _ROOM, self._redeem)
                await stack.enter_async_context(drawing)
            stack.push_async_callback(self._shut_down)
            while True:
                with suppress(LeaseLost, DatabaseUnavailable):
                    await self._serve_a_lease()
                self._health.report("work", False, "Waiting for the database.")
                await asyncio.sleep(_RECONNECT_SECONDS)

    async def _serve_a_lease(self) -> None:
        queue = self._queue
        async with Lease(self._arguments, self.name, queue.hear) as held:
            # What the last lease left unfinished did not crash.
            pin = queue.pinned_to
            await queue.db.call(work.requeue, self.name, crashed=False, pin=pin)
            self._missing_since = {}
            queue.hear_all()  # announcements may have been missed
            self._health.report("work", True)
            parts = [asyncio.create_task(held.keep()), asyncio.create_task(self._dispatch())]
            try:
                ended, _ = await asyncio.wait(parts, return_when=asyncio.FIRST_COMPLETED)
                ended.pop().result()
            finally:
                for part in parts:
                    part.cancel()
                await asyncio.gather(self._cancel_running(), *parts, return_exceptions=True)

    async def _redeem(self, work_id: int) -> None:
        """The next step claims the work, so that tickets drawn together take one transaction."""
        if work_id in self._drawn:
            return
        started = self._drawn[work_id] = asyncio.get_running_loop().create_future()
        self._queue.wake()
        try:
            running = await started
        finally:
            del self._drawn[work_id]
        if running:
            await asyncio.wait([running])

    async def _start_ready(self) -> None:
        if self._takes == "own":
            await super()._start_ready()
            return
        drawn = dict(self._drawn)
        claimed, unclaimed = await self._queue.db.call(self._claim_drawn, drawn.keys())
        running = {row.id: self._start(row) for row in claimed}
        for work_id, started in drawn.items():
            if not started.done():
                started.set_result(running.get(work_id))
        if unclaimed:
            await self._queue.db.call(tickets.issue, unclaimed)

    def _claim_drawn(
        self, session: Session, drawn: Collection[int]
    ) -> tuple[list[Claimed], dict[int, str]]:
        """Also returns the lane of each other piece of work that may start now."""
        kinds, now = self._queue.kinds, self._queue.clock.now()
        ready = work.ready(session, now)
        shares = Counter(work.running_by_owner(session) if ready else {})
        lanes = {}
        for work_id, kind, owner, pinned_to, _ in ready:
            has_room = not owner or shares[owner, kind] < MAX_PER_OWNER
            if kind in kinds and has_room and not pinned_to:
                shares[owner, kind] += 1
                lanes[work_id] = "background" if kinds[kind].background else "awaited"
        mine = [work_id for work_id in drawn if lanes.pop(work_id, None)]
        return work.claim(session, mine, self.name, now), lanes

    def _dead_among(self, session: Session, workers: Collection[str]) -> list[str]:
        now, before = time.monotonic(), self._missing_since
        missing = {name: before.get(name, now) for name in lease.unheld(session, workers)}
        self._missing_since = missing
        return [name for name, since in missing.items() if now - since >= _GRACE_SECONDS]
