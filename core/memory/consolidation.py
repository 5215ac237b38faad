"""The job that keeps memory tidy. Each step is a transaction of its own, and safe to repeat."""

from typing import Any

from core.llm.types import ModelUnavailable
from core.memory import beacons, cards, contradictions, summaries
from core.memory.background import Group
from core.memory.changes import Trail
from core.store import memories
from core.work.job import Job


async def consolidate(job: Job) -> dict[str, Any]:
    services, trail = job.services, Trail.of(job)
    waiting = {}
    for owner, audience in await services.db.call(memories.groups):
        group = Group(services, owner, audience, trail)
        try:
            await contradictions.reconcile(group)
            await summaries.summarise(group)
        except ModelUnavailable as error:
            waiting = {"waiting": str(error)}  # the next run takes it up
        await cards.merge(group)
        await services.db.call(beacons.arrange, group)
    return {**trail.counts, **waiting}
