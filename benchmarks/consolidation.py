"""What consolidation costs for 300 facts and for 3,000: all new, none new, and one new.

    OPENBLAS_NUM_THREADS=1 python -m benchmarks.consolidation

The facts are checked for contradictions by vectors alone: they share one time, so no pair goes
to a model. The wait is the longest that a query from another person's turn spent queued.
"""

import asyncio
import time
from datetime import datetime

from sqlmodel import Session

from benchmarks.recall import THINGS, remark
from core.app.scratch import scratch_services
from core.app.services import Services
from core.memory.consolidation import consolidate
from core.memory.recording import set_vector
from core.settings import load_settings
from core.store import memories, work
from core.store.memories import Memory
from core.work.job import Job

SIZES = (300, 3000)
OWNER = "slack:ana"


async def add_facts(services: Services, count: int, at: datetime) -> None:
    texts = [remark() for _ in range(count)]
    facts = []
    for text, vector in zip(texts, await services.embedder.embed(texts), strict=True):
        key = next(thing for thing in THINGS if thing in text)
        fields = {"key": key, "value": text, "tags": [key], "awaits_consolidation": True}
        fact = Memory(owner=OWNER, audience=f"dm:{OWNER}", kind="fact", text=text, at=at, **fields)
        set_vector(services, fact, vector)
        facts.append(fact)
    await services.db.call(memories.save, facts)


async def run(services: Services) -> str:
    def queued(session: Session) -> Job:
        row = work.get(session, work.add(session, "consolidate", {}, services.clock.now()) or 0)
        assert row is not None
        return Job(services.work, row)

    job, started, wait = await services.db.call(queued), time.process_time(), 0.0
    running = asyncio.create_task(consolidate(services, job))
    while not running.done():
        asked = time.perf_counter()
        await services.db.call(work.get, job.id)
        wait = max(wait, time.perf_counter() - asked)
        await asyncio.wait([running], timeout=0.05)
    await running
    return f"{time.process_time() - started:7.3f} s of CPU, wait {wait * 1000:4.0f} ms"


async def main() -> None:
    for size in SIZES:
        async with scratch_services(load_settings()) as services:
            at = services.clock.now()
            await add_facts(services, size, at)
            print(f"{size:5} facts, all new: {await run(services)}")
            print(f"{size:5} facts, no new:  {await run(services)}")
            await add_facts(services, 1, at)
            print(f"{size:5} facts, one new: {await run(services)}")


if __name__ == "__main__":
    asyncio.run(main())
