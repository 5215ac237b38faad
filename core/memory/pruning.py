"""The job that sets aside what is no longer of use, and deletes it 30 days later."""

import asyncio
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlmodel import Session

from core.base.batching import batches
from core.memory.changes import Trail
from core.memory.deps import MemoryDeps
from core.store import memories, people
from core.store.memories import SHORT_LIVED, Memory
from core.work.job import Job

REVERSIBLE_FOR = timedelta(days=30)
UNUSED_AFTER = timedelta(days=90)
_EXPIRES_AFTER = timedelta(days=14)  # seven half-lives: under 1% is left
_UNIMPORTANT_BELOW = 0.4
_ROWS_A_TRANSACTION = 50  # turns wait behind each one


async def prune(deps: MemoryDeps, job: Job) -> dict[str, Any]:
    trail = Trail.of(job)
    cap = deps.settings.memory.max_per_person
    owners = {owner for owner, _ in await deps.db.call(memories.groups)}
    while owners:
        linked = await deps.db.call(people.linked_identities, owner := owners.pop())
        person = {owner, *(identity.id for identity in linked)}
        owners -= person
        chosen = await asyncio.to_thread(deps.db.run, _choose, person, cap, trail.now)
        for some in batches(chosen, _ROWS_A_TRANSACTION):
            await deps.db.call(_apply, some, trail)
    if trail.counts["purged"]:
        await deps.erasure.scrub()
    return dict(trail.counts)


def _choose(session: Session, owners: Collection[str], cap: int, now: datetime) -> list[Memory]:
    """Those that were pruned long enough ago to be deleted, and those to prune now."""
    # Cards follow their facts, so they are neither counted nor pruned.
    rows = memories.of_owners(session, owners, ["message", "fact", "summary", "episode"])
    due = [m for m in rows if m.pruned_at and now - m.pruned_at > REVERSIBLE_FOR]
    return due + _unwanted([m for m in rows if m.pruned_at is None], cap, now)


def _apply(session: Session, chosen: Sequence[Memory], trail: Trail) -> None:
    # One that changed since it was chosen may have been pinned, used or restored.
    stored = memories.by_id(session, [memory.id for memory in chosen])
    rows = [m for m in chosen if m.id in stored and stored[m.id].revision == m.revision]
    for memory in rows:
        trail.note(session, "purged" if memory.pruned_at else "pruned", memory)
    unwanted = [memory for memory in rows if memory.pruned_at is None]
    memories.retire(session, [memory.id for memory in rows if memory.pruned_at])
    memories.change(session, [memory.id for memory in unwanted], {"pruned_at": trail.now})
    memories.retire_digests_of(session, [m.ref for m in unwanted if m.kind == "fact"])


def _unwanted(rows: Sequence[Memory], cap: int, now: datetime) -> list[Memory]:
    loose = [memory for memory in rows if not (memory.pinned or memory.awaits_extraction)]
    spent = [memory for memory in loose if _is_spent(memory, now)]
    rest = sorted((memory for memory in loose if not _is_spent(memory, now)), key=_worth)
    return spent + rest[: max(0, len(rows) - len(spent) - cap)]


def _is_spent(memory: Memory, now: datetime) -> bool:
    idle = now - memory.touched_at
    if memory.category in SHORT_LIVED:
        return idle > _EXPIRES_AFTER
    return idle > UNUSED_AFTER and memory.importance < _UNIMPORTANT_BELOW


def _worth(memory: Memory) -> tuple[bool, bool, float, datetime]:
    use = min(memory.use_count, 5) / 10
    return memory.is_current, memory.kind == "fact", memory.importance + use, memory.touched_at
