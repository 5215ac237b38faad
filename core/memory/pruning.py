"""The job that sets aside what is no longer of use, and deletes it 30 days later."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlmodel import Session

from core.memory.changes import Trail
from core.store import memories, people
from core.store.memories import SHORT_LIVED, Memory
from core.work.job import Job

REVERSIBLE_FOR = timedelta(days=30)
_EXPIRES_AFTER = timedelta(days=14)  # seven half-lives: under 1% is left
_UNUSED_AFTER = timedelta(days=90)
_UNIMPORTANT_BELOW = 0.4


async def prune(job: Job) -> dict[str, Any]:
    services, trail = job.services, Trail.of(job)
    cap = services.settings.memory.max_per_person
    owners = {owner for owner, _ in await services.db.call(memories.groups)}
    while owners:
        linked = await services.db.call(people.linked_identities, owner := owners.pop())
        person = {owner, *(identity.id for identity in linked)}
        owners -= person
        await services.db.call(_prune_person, person, cap, trail)
    if trail.counts["purged"]:
        await services.scrub()
    return dict(trail.counts)


def _prune_person(session: Session, owners: Collection[str], cap: int, trail: Trail) -> None:
    # Cards follow their facts, so they are neither counted nor pruned.
    rows = memories.of_owners(session, owners, ["message", "fact", "summary", "episode"])
    due = [m for m in rows if m.pruned_at and trail.now - m.pruned_at > REVERSIBLE_FOR]
    unwanted = _unwanted([m for m in rows if m.pruned_at is None], cap, trail.now)
    for action, some in (("purged", due), ("pruned", unwanted)):
        for memory in some:
            trail.note(session, action, memory)
    memories.retire(session, [memory.id for memory in due])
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
    return idle > _UNUSED_AFTER and memory.importance < _UNIMPORTANT_BELOW


def _worth(memory: Memory) -> tuple[bool, bool, float, datetime]:
    use = min(memory.use_count, 5) / 10
    return memory.is_current, memory.kind == "fact", memory.importance + use, memory.touched_at
