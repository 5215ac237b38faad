"""Running a periodic job on request, in the process that asks."""

import asyncio

from core.base.errors import CorvidError
from core.store import work
from core.store.work import Work
from core.work.dispatcher import Dispatcher
from core.work.queue import WorkQueue

_POLL_SECONDS = 0.05


async def run_now(queue: WorkQueue, dispatcher: Dispatcher, name: str) -> Work:
    """The job's row after one attempt. If this process dies, a running bot takes the job over."""
    periodic = sorted(kind.name for kind in queue.kinds.values() if kind.every)
    if name not in periodic:
        raise CorvidError(f"There is no job {name!r}. The jobs are: {', '.join(periodic)}.")
    dispatching = asyncio.create_task(dispatcher.run())
    try:
        await asyncio.sleep(0)  # it takes its lock, so that others know it to be alive
        now = queue.clock.now()
        work_id = await queue.db.call(work.add, name, {}, now, worker=dispatcher.name)
        queue.wake()
        while not dispatching.done():
            await asyncio.sleep(_POLL_SECONDS)
            row = await queue.db.call(work.get, work_id or 0)
            if row and row.started_at and row.status != "running":
                return row if row.status != "queued" else await _give_up(queue, row)
        await dispatching
        raise CorvidError(f"The job {name} was interrupted.")
    finally:
        dispatching.cancel()
        await asyncio.gather(dispatching, return_exceptions=True)


async def _give_up(queue: WorkQueue, row: Work) -> Work:
    row.error = row.error or "It cannot run yet. Try again later."
    await queue.db.call(work.finish, row.id, queue.clock.now(), error=row.error)
    return row
