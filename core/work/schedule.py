"""Periodic jobs. APScheduler only enqueues them; the work table runs them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from core.store.database import DatabaseUnavailable
from core.work.queue import WorkQueue

log = logging.getLogger(__name__)

_FIRST_TICK = timedelta(minutes=1)  # a start is busy enough
_LONGEST_TICK = timedelta(minutes=10)


async def enqueue_periodic(queue: WorkQueue, kind: str, every: timedelta) -> None:
    """The key names the period, so restarts and other machines neither skip nor repeat one."""
    period = int(queue.clock.now().timestamp() // every.total_seconds())
    try:
        await queue.enqueue(kind, {}, key=f"{kind}:{period}", order=f"periodic:{kind}")
    except DatabaseUnavailable as error:
        log.warning("The job %s waits for its next tick. %s", kind, error)


@contextmanager
def scheduling(queue: WorkQueue) -> Iterator[AsyncIOScheduler]:
    scheduler = AsyncIOScheduler(timezone=UTC)
    for kind in queue.kinds.values():
        if kind.every:
            scheduler.add_job(
                enqueue_periodic,
                "interval",
                args=(queue, kind.name, kind.every),
                id=kind.name,
                seconds=min(kind.every, _LONGEST_TICK).total_seconds(),
                next_run_time=datetime.now(UTC) + _FIRST_TICK,
                misfire_grace_time=None,
            )
    scheduler.start()
    try:
        yield scheduler
    finally:
        scheduler.shutdown(wait=False)
