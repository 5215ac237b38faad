"""Running a periodic job on request, in the process that asks."""

import asyncio
from typing import TYPE_CHECKING

from core.errors import CorvidError
from core.store import work
from core.store.work import Work
from core.work.dispatcher import dispatcher_for

if TYPE_CHECKING:
    from core.services import Services

_POLL_SECONDS = 0.05


async def run_now(services: "Services", name: str) -> Work:
    """The job's row after one attempt. If this process dies, a running bot takes the job over."""
    periodic = sorted(kind.name for kind in services.work.kinds.values() if kind.every)
    if name not in periodic:
        raise CorvidError(f"There is no job {name!r}. The jobs are: {', '.join(periodic)}.")
    dispatcher = dispatcher_for(services, "own")
    dispatching = asyncio.create_task(dispatcher.run())
    try:
        await asyncio.sleep(0)  # it takes its lock, so that others know it to be alive
        now = services.clock.now()
        work_id = await services.db.call(work.add, name, {}, now, worker=dispatcher.name)
        services.work.wake()
        while not dispatching.done():
            await asyncio.sleep(_POLL_SECONDS)
            row = await services.db.call(work.get, work_id or 0)
            if row and row.started_at and row.status != "running":
                return row if row.status != "queued" else await _give_up(services, row)
        await dispatching
        raise CorvidError(f"The job {name} was interrupted.")
    finally:
        dispatching.cancel()
        await asyncio.gather(dispatching, return_exceptions=True)


async def _give_up(services: "Services", row: Work) -> Work:
    row.error = row.error or "It cannot run yet. Try again later."
    await services.db.call(work.finish, row.id, services.clock.now(), error=row.error)
    return row
