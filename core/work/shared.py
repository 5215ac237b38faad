"""Running the work table on PostgreSQL, in any number of processes on any number of machines."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from typing import TYPE_CHECKING

from sqlmodel import Session

from core.store import work
from core.store.database import DatabaseUnavailable
from core.store.postgresql import connect_arguments
from core.store.work import Work
from core.work import lease
from core.work.dispatcher import MAX_AWAITED, MAX_BACKGROUND, MAX_PER_OWNER, Dispatcher, Takes
from core.work.lease import Lease, LeaseLost

if TYPE_CHECKING:
    from core.services import Services
    from core.work.tickets import Tickets

log = logging.getLogger(__name__)

_RECONNECT_SECONDS = 0.5
# After the database restarts nobody holds a lease, and the living need a moment to take theirs.
_GRACE_SECONDS = 2


class SharedDispatcher(Dispatcher):
    """Issues a ticket for each piece of ready work, and runs the work whose tickets it draws."""

    poll_seconds = 0.5

    def __init__(self, services: "Services", takes: Takes) -> None:
        super().__init__(services, takes)
        self._arguments = connect_arguments(services.db.engine)
        self._tickets: Tickets | None = None
        self._drawn: dict[int, asyncio.Future[asyncio.Task[None] | None]] = {}
        self._missing_since: dict[str, float] = {}

    async def run(self) -> None:
        try:
            while True:
                try:
                    await self._serve_a_lease()
                except* (LeaseLost, DatabaseUnavailable):
                    self._services.health.report("work", False, "Waiting for the database.")
                await asyncio.sleep(_RECONNECT_SECONDS)
        finally:
            await self._shut_down()

    async def _serve_a_lease(self) -> None:
        held = await Lease.take(self._arguments, self.name)
        try:
            pin = self._services.work.pinned_to
            # What the last lease left unfinished did not crash.
            await self._services.db.call(work.requeue, self.name, crashed=False, pin=pin)
            self._missing_since = {}
            self._services.work.hear_all()  # announcements were missed meanwhile
            async with asyncio.TaskGroup() as group:
                dispatching = group.create_task(self._dispatch())
                try:
                    await held.keep(self._services.work.hear)
                finally:
                    dispatching.cancel()
                    await self._cancel_running()
        finally:
            await held.give_up()

    async def _dispatch(self) -> None:
        if self._takes == "own":
            return await super()._dispatch()
        from core.work.tickets import Tickets

        self._tickets = tickets = Tickets(self._arguments, self._redeem)
        async with tickets.opened(), asyncio.TaskGroup() as group:
            if self._takes == "all":
                group.create_task(tickets.keep_drawing("awaited", MAX_AWAITED))
                group.create_task(tickets.keep_drawing("background", MAX_BACKGROUND))
                group.create_task(tickets.keep_sweeping())
            self._services.health.report("work", True)
            return await super()._dispatch()

    async def _redeem(self, work_id: int) -> None:
        """The next step claims the work, so that tickets drawn together take one transaction."""
        if work_id in self._drawn:
            return
        started = self._drawn[work_id] = asyncio.get_running_loop().create_future()
        self._services.work.wake()
        try:
            running = await started
        finally:
            del self._drawn[work_id]
        if running:
            await asyncio.wait([running])

    async def _start_ready(self) -> None:
        if self._tickets is None:
            return await super()._start_ready()
        drawn = {work_id: started for work_id, started in self._drawn.items() if not started.done()}
        claimed, unclaimed = await self._services.db.call(self._claim_drawn, set(drawn))
        running = {row.id: self._start(row) for row in claimed}
        for work_id, started in drawn.items():
            with suppress(asyncio.InvalidStateError):
                started.set_result(running.get(work_id))
        if unclaimed:
            await self._tickets.issue(unclaimed)
        return None

    def _claim_drawn(
        self, session: Session, drawn: Collection[int]
    ) -> tuple[list[Work], dict[int, str]]:
        """Also returns the lane of each other piece of work that may start now."""
        kinds, now = self._services.work.kinds, self._services.clock.now()
        ready = work.ready(session, now)
        shares = Counter(work.running_by_owner(session) if ready else {})
        lanes = {}
        for work_id, kind, owner, pinned_to in ready:
            # Work that has no owner is nobody's flood.
            has_room = not owner or shares[owner, kind] < MAX_PER_OWNER
            if kind in kinds and has_room and not pinned_to:
                shares[owner, kind] += 1
                lanes[work_id] = "background" if kinds[kind].background else "awaited"
        mine = [work_id for work_id in drawn if lanes.pop(work_id, None)]
        return work.claim(session, mine, self.name, now) if mine else [], lanes

    def _dead_among(self, session: Session, workers: Collection[str]) -> list[str]:
        now, before = time.monotonic(), self._missing_since
        missing = {name: before.get(name, now) for name in lease.unheld(session, workers)}
        self._missing_since = missing
        return [name for name, since in missing.items() if now - since >= _GRACE_SECONDS]
