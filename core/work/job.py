"""One piece of work as its handler sees it, and the one way to run it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlmodel import Session

from core.base.errors import CorvidError
from core.settings.redaction import Redactor
from core.store import counters, work
from core.store.database import DatabaseUnavailable
from core.store.work import MAX_ATTEMPTS, Claimed, Work
from core.work.queue import WorkQueue

log = logging.getLogger(__name__)


class Later(Exception):
    """Raised by a handler to run again at `due`, without using up an attempt.

    With no `due`, the work keeps the due time that it has in the table.
    """

    def __init__(self, due: datetime | None = None) -> None:
        self.due = due


class Job:
    def __init__(self, queue: WorkQueue, row: Claimed | Work) -> None:
        self.queue = queue
        self.id = row.id
        self.kind = row.kind
        self.owner = row.owner
        self.worker = row.worker
        self.payload = row.payload
        self.state = row.state
        self.attempts = row.attempts
        self.created_at = row.created_at
        self.due_at = row.due_at
        self.has_ended = False  # its handler recorded that, in a transaction of its own
        self.stopping = asyncio.Event()  # set when its owner says `stop`
        if row.stop_asked:
            self.stopping.set()

    async def save(self, state: dict[str, Any]) -> None:
        """Keep progress, which the next attempt finds in `state`."""
        await self.queue.db.call(self.write, state)

    def write(self, session: Session, state: dict[str, Any]) -> None:
        """`save`, as part of a larger transaction."""
        # Progress shows that this work is not what keeps crashing.
        attempts = {"attempts": 1} if state and state != self.state else {}
        work.change(session, self.id, {"state": state, **attempts})
        self.state = state

    async def release_order(self) -> None:
        """Let the work behind this go ahead."""
        await self.queue.db.call(work.change, self.id, {"order_key": None})
        self.queue.wake()


@dataclass(frozen=True)
class JobKind:
    """One kind of work. It may run again after a crash, so it must be safe to repeat."""

    name: str
    run: Callable[[Job], Awaitable[dict[str, Any] | None]]  # the result is stored
    every: timedelta | None = None  # also enqueue it, with no payload, this often
    background: bool = True  # false when someone is waiting for it
    max_attempts: int = MAX_ATTEMPTS
    give_up: Callable[[Job], Awaitable[None]] | None = None


async def run_job(job: Job, kind: JobKind, redact: Redactor) -> None:
    """Run claimed work and record how it ended. Cancelled, it stays claimed, for recovery."""
    ending = await _attempt(job, kind, redact)
    while not job.has_ended:
        try:
            await job.queue.db.call(_record, job, ending)
            return
        except DatabaseUnavailable as error:
            log.warning("Waiting to record work %s. %s", job.id, error)
            await asyncio.sleep(2)


async def _attempt(job: Job, kind: JobKind, redact: Redactor) -> dict[str, Any]:
    """The columns to set afterwards."""
    now = job.queue.clock.now
    again = {"status": "queued", "attempts": job.attempts - 1}
    try:
        if job.attempts <= kind.max_attempts:
            return {"result": await kind.run(job)}
        if kind.give_up:
            await kind.give_up(job)
        return {"error": f"Set aside after {kind.max_attempts} attempts."}
    except Later as later:
        return again | ({"due_at": later.due} if later.due else {})
    except DatabaseUnavailable as error:
        log.warning("Work %s (%s) waits. %s", job.id, job.kind, error)
        return again | {"due_at": now() + timedelta(seconds=2)}
    except Exception as error:
        log.exception("Work %s (%s) failed on attempt %s.", job.id, job.kind, job.attempts)
        cause = str(error) if isinstance(error, CorvidError) else type(error).__name__
        cause = redact(cause)
        if job.attempts >= kind.max_attempts + bool(kind.give_up):
            return {"error": cause}
        wait = timedelta(seconds=30 * 4 ** (job.attempts - 1) if kind.background else 0.25)
        return {"status": "queued", "error": cause, "due_at": now() + wait}


def _record(session: Session, job: Job, ending: dict[str, Any]) -> None:
    if not (job.queue.db.is_sqlite or work.is_held(session, job.id, job.worker)):
        return  # this process was taken for dead, and the work is another's now
    if ending.get("error"):
        counters.add(session, [counters.Count("job_failures", (job.kind,))])
    if ending.get("status") == "queued":
        work.change(session, job.id, ending | {"worker": job.queue.pinned_to})
    else:
        work.finish(session, job.id, job.queue.clock.now(), **ending)
