"""The job that keeps memory tidy. Each step is a transaction of its own, and safe to repeat."""

from typing import Any

from core.memory import beacons, cards, contradictions, summaries
from core.memory.background import Group
from core.memory.changes import Trail
from core.memory.deps import MemoryDeps
from core.store import memories
from core.types.llm import ModelUnavailable
from core.work.job import Job


async def consolidate(deps: MemoryDeps, job: Job) -> dict[str, Any]:
    trail = Trail.of(job)
    waiting = {}
    for owner, audience in await deps.db.call(memories.groups):
        group = Group(deps, owner, audience, trail)
        try:
            await contradictions.reconcile(group)
            await summaries.summarise(group)
        except ModelUnavailable as error:
            waiting = {"waiting": str(error)}  # the next run takes it up
        await cards.merge(group)
        await deps.db.call(beacons.arrange, group)
    return {**trail.counts, **waiting}
