"""The job that keeps memory tidy. Each step costs what changed, and is safe to repeat."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from sqlmodel import Session

from core.memory import beacons, cards, contradictions, summaries
from core.memory.background import Group
from core.memory.changes import Trail
from core.memory.deps import MemoryDeps
from core.store import memories
from core.types.llm import ModelUnavailable
from core.work.job import Job

Step = Callable[[Group], Awaitable[None]]


async def consolidate(deps: MemoryDeps, job: Job) -> dict[str, Any]:
    trail, waiting = Trail.of(job), {}

    async def run(step: Step, groups: Callable[[Session], list[tuple[str, str]]]) -> None:
        for owner, audience in await asyncio.to_thread(deps.db.run, groups):
            try:
                await step(Group(deps, owner, audience, trail))
            except ModelUnavailable as error:
                waiting["waiting"] = str(error)  # the next run takes it up

    # A small model takes a husband's job for the person's new one. The facts wait for a better.
    if not deps.models.profile("reflection").small:
        await run(contradictions.reconcile, memories.unreconciled_groups)
    await run(summaries.summarise, partial(memories.changed_groups, kind="message"))
    await run(cards.merge, partial(memories.changed_groups, kind="fact"))
    await beacons.prune(deps, trail)
    await run(beacons.arrange, partial(memories.changed_groups, kind="card"))
    return {**trail.counts, **waiting}
