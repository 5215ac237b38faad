"""Running the work table with asyncio tasks, on one machine."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Literal
from uuid import uuid4

from filelock import FileLock, Timeout
from sqlmodel import Session

from core.settings.redaction import Redactor
from core.store import work
from core.store.database import DatabaseUnavailable
from core.store.engine import skip_sync
from core.store.work import Claimed
from core.work.crash_attempts import excuse_bystanders
from core.work.health import Health
from core.work.job import Job, run_job
from core.work.queue import WorkQueue

log = logging.getLogger(__name__)

MAX_AWAITED = 256  # at once, of the work that someone waits for
MAX_BACKGROUND = 2
MAX_PER_OWNER = 4  # of one kind, so that a flood leaves room for others
# A crowd starts in waves, so that the first wait for the model while the rest are prepared.
_STARTS_A_STEP = 16

# What a process runs: all work, just the turns that it queues itself, or none.
Takes = Literal["all", "own", "none"]


def dispatcher_for(
    queue: WorkQueue, health: Health, redact: Redactor, home: Path, takes: Takes
) -> "Dispatcher":
    if queue.db.is_sqlite:
        return Dispatcher(queue, health, redact, home, takes)
    from core.work.shared import SharedDispatcher

    return SharedDispatcher(queue, health, redact, home, takes)


class Dispatcher:
    poll_seconds = 0.2

    def __init__(
        self, queue: WorkQueue, health: Health, redact: Redactor, home: Path, takes: Takes
    ) -> None:
        self.name = uuid4().hex
        self._queue = queue
        self._health = health
        self._redact = redact
        self._home = home
        self._takes = takes
        self._running: dict[asyncio.Task[None], Job] = {}
        self._tidied_at = 0.0
        if takes == "own":
            queue.pinned_to = self.name

    async def run(self) -> None:
        """Dispatch until cancelled. Work cut short by that is queued again."""
        # The system frees this lock when the process dies, which is how others know at once.
        with FileLock(self._lock_file(self.name)):
            try:
                await self._dispatch()
            finally:
                await self._shut_down()
                self._lock_file(self.name).unlink(missing_ok=True)

    async def _dispatch(self) -> None:
        while True:
            await self._step()

    async def _step(self) -> None:
        changed = self._queue.changed
        changed.clear()
        try:
            if time.monotonic() - self._tidied_at >= self.poll_seconds:
                await self._tidy()
            await self._start_ready()
        except DatabaseUnavailable as error:
            self._health.report("database", False, str(error))
            await asyncio.sleep(1)
        except Exception:
            log.exception("Dispatching failed.")  # ending here would leave every message waiting
            await asyncio.sleep(1)
        with suppress(TimeoutError):
            async with asyncio.timeout(self.poll_seconds):
                await changed.wait()

    async def _start_ready(self) -> None:
        claimed = await self._queue.db.call(self._claim, list(self._running.values()))
        for row in claimed:
            self._start(row)
        if len(claimed) == _STARTS_A_STEP:
            self._queue.wake()

    def _claim(self, session: Session, running: Collection[Job]) -> list[Claimed]:
        kinds, now = self._queue.kinds, self._queue.clock.now()
        lanes = Counter(kinds[job.kind].background for job in running)
        shares = Counter((job.owner, job.kind) for job in running)
        takers = (self.name,) if self._takes == "own" else (self.name, None)
        chosen = []
        for work_id, kind, owner, worker, _ in work.ready(session, now):
            if kind not in kinds or worker not in takers:
                continue
            background = kinds[kind].background
            room = MAX_BACKGROUND if background else MAX_AWAITED
            if lanes[background] < room and shares[owner, kind] < MAX_PER_OWNER:
                lanes[background] += 1
                shares[owner, kind] += 1
                chosen.append(work_id)
            if len(chosen) == _STARTS_A_STEP:
                break
        skip_sync(session)  # work whose claim is lost is claimed again
        return work.claim(session, chosen, self.name, now)

    def _start(self, row: Claimed) -> asyncio.Task[None]:
        job = Job(self._queue, row)
        task = asyncio.create_task(run_job(job, self._queue.kinds[row.kind], self._redact))
        self._running[task] = job
        task.add_done_callback(self._on_done)
        return task

    def _on_done(self, task: asyncio.Task[None]) -> None:
        del self._running[task]
        self._queue.wake()

    async def _tidy(self) -> None:
        """Take over from dead processes, and pass on requests to stop."""
        self._tidied_at = time.monotonic()
        held = {job.id for job in self._running.values()}
        stopping = await self._queue.db.call(self._recover, held)
        for job in self._running.values():
            if job.id in stopping:
                job.stopping.set()

    def _recover(self, session: Session, held: set[int]) -> list[int]:
        workers = work.workers(session, now := self._queue.clock.now())
        for worker in self._dead_among(session, set(workers) - {self.name}):
            log.info("Taking over the work of a process that died.")
            excuse_bystanders(session, worker, now)
            work.release(session, worker, crashed=True)
        # A claim can be committed though its connection broke before it said so.
        if self.name in workers and work.running(session, self.name) - held:
            work.requeue(session, self.name, True, self._queue.pinned_to, but=held)
        return work.stopping(session, held) if held else []

    def _dead_among(self, session: Session, workers: Collection[str]) -> list[str]:
        return [worker for worker in workers if self._is_dead(worker)]

    def _is_dead(self, worker: str) -> bool:
        file = self._lock_file(worker)
        try:
            with FileLock(file, timeout=0):
                file.unlink(missing_ok=True)
        except Timeout:
            return False
        return True

    def _lock_file(self, worker: str) -> Path:
        return self._home / "workers" / f"{worker}.lock"

    async def _cancel_running(self) -> None:
        tasks = list(self._running)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _shut_down(self) -> None:
        await self._cancel_running()
        with suppress(DatabaseUnavailable):
            await self._queue.db.call(work.release, self.name, crashed=False)
