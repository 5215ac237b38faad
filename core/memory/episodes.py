"""Episodes: what a task tried, and what it taught."""

from collections.abc import Collection

from sqlmodel import Session

from core.memory import recording
from core.memory.changes import derive
from core.memory.deps import MemoryDeps
from core.settings.redaction import without_passwords
from core.store import memories
from core.store.memories import Memory
from core.types.audience import Caller


async def store_episode(
    deps: MemoryDeps, caller: Caller, text: str, sources: Collection[str]
) -> bool:
    """Whether it is stored. Erasing any of `sources` erases it too. Safe to repeat."""
    if not caller.remembers:
        return False
    episode = Memory(
        owner=caller.identity,
        audience=caller.scope.audience,
        kind="episode",
        text=without_passwords(deps.redact(text)),
        at=deps.clock.now(),
        place_name=caller.place.name,
    )
    await recording.embed(deps, episode)
    return await deps.db.call(_store, episode, list(sources))


def _store(session: Session, episode: Memory, sources: list[str]) -> bool:
    known = memories.current(session, episode.owner, episode.audience, "episode")
    return any(old.text == episode.text for old in known) or derive(session, episode, sources)
