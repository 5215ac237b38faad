"""Episodes: what a task tried, and what it taught."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from sqlmodel import Session

from core.audience import Caller
from core.memory import listening
from core.memory.changes import derive
from core.redaction import without_passwords
from core.store import memories
from core.store.memories import Memory

if TYPE_CHECKING:
    from core.services import Services


async def store_episode(
    services: "Services", caller: Caller, text: str, sources: Collection[str]
) -> bool:
    """Whether it is stored. Erasing any of `sources` erases it too. Safe to repeat."""
    if not caller.remembers:
        return False
    episode = Memory(
        owner=caller.identity,
        audience=caller.scope.audience,
        kind="episode",
        text=without_passwords(services.redact(text)),
        at=services.clock.now(),
        place_name=caller.place.name,
    )
    await listening.embed(services, episode)
    return await services.db.call(_store, episode, list(sources))


def _store(session: Session, episode: Memory, sources: list[str]) -> bool:
    known = memories.current(session, episode.owner, episode.audience, "episode")
    return any(old.text == episode.text for old in known) or derive(session, episode, sources)
