"""What a person can see and change of their own memories, from chat, the CLI or the dashboard."""

import asyncio
from collections.abc import Collection, Sequence
from typing import Literal

from sqlmodel import Session

from core.base.errors import CorvidError
from core.memory import recording, wording
from core.memory.changes import Trail, supersede
from core.memory.deps import MemoryDeps
from core.memory.importing import IMPORTED
from core.settings.redaction import without_passwords
from core.store import chat_index, derivations, memories, people
from core.store.memories import Memory
from core.store.people import Identity
from core.text.escaping import MASK
from core.text.language import is_foreign
from core.types.audience import Caller, Scope, dm_audience, scope_for
from core.types.messages import Message, Place, Sender

MAX_CHARACTERS = 2000


class HoldsSecret(CorvidError):
    """The text has a password or a key in it."""


async def scope_of(deps: MemoryDeps, identity: str) -> Scope:
    """All of one person's memories, for an operator."""
    linked = await deps.db.call(known_identities, identity)
    platform, _, user_id = identity.partition(":")
    sender = Sender.model_validate({"platform": platform, "user_id": user_id})
    return scope_for(sender, Place(platform=sender.platform), linked=[one.id for one in linked])


def known_identities(session: Session, identity: str) -> list[Identity]:
    if linked := people.linked_identities(session, identity):
        return linked
    if chat_index.has_written(session, identity):  # in an indexed channel, never to Corvid
        return [Identity(id=identity, person=identity)]
    raise CorvidError(f"Corvid has not met {identity}. `corvid people list` shows who it has.")


async def known(deps: MemoryDeps, scope: Scope) -> list[Memory]:
    """The pinned first, and then the newest."""

    def read(session: Session) -> list[Memory]:
        rows = listed(session, scope, memories.of_owners(session, scope.owners))
        return sorted(rows, key=lambda one: (one.pinned, one.at, one.id), reverse=True)

    return await asyncio.to_thread(deps.db.run, read)


def listed(session: Session, scope: Scope, rows: Sequence[Memory]) -> list[Memory]:
    """Of `rows`, the current facts, and the statements for which none of those facts stands."""
    rows = [m for m in rows if m.is_current and scope.admits(m.owner, m.audience, m.shared)]
    distilled = derivations.sources_of(session, [m.ref for m in rows if m.kind == "fact"])

    def is_statement(memory: Memory) -> bool:
        tells = memory.pinned or memory.importance > recording.QUESTION_IMPORTANCE
        return memory.kind == "message" and tells and memory.ref not in distilled

    return [memory for memory in rows if memory.kind == "fact" or is_statement(memory)]


def where_learned(memory: Memory) -> str:
    platform = memory.owner.partition(":")[0]
    if memory.place_name == IMPORTED:
        return "from an import"
    if not memory.audience.startswith("dm:"):
        channel = f"#{memory.place_name.lstrip('#')}" if memory.place_name else "a channel"
        return f"in {channel} on {platform.title()}"
    return {"api": "through the API", "terminal": "in the terminal"}.get(
        platform, f"in private on {platform.title()}"
    )


def own(session: Session, scope: Scope, memory_id: int) -> Memory:
    memory = session.get(Memory, memory_id)
    if memory is None or not scope.admits(memory.owner, memory.audience, memory.shared):
        raise CorvidError(f"You have no memory #{memory_id}. `memory` lists their numbers.")
    return memory


async def remember(deps: MemoryDeps, caller: Caller, message: Message, text: str) -> None:
    """Keep these words until the person says otherwise."""
    if not caller.remembers:
        raise CorvidError("Memory is paused or turned off here, so I did not keep that.")
    memory = recording.memory_of(deps, caller, message, _checked(deps, text))
    memory.pinned, memory.importance = True, 0.5
    await recording.embed(deps, memory)
    await deps.db.call(recording.store, deps, memory)


async def correct(
    deps: MemoryDeps, scope: Scope, memory_id: int, text: str, actor: str = ""
) -> Memory:
    """The new words were given in private, so they stay private wherever the old were said."""
    text, old = _checked(deps, text), await deps.db.call(own, scope, memory_id)
    if old.key and not (
        wording.is_personal(text) or is_foreign(text)
    ):  # a bare value, such as "Ghent"
        text = f"My {old.key.replace('_', ' ')}: {text}"
    new = Memory(
        owner=scope.identity,
        audience=dm_audience(scope.identity),
        kind="message",
        text=text,
        at=deps.clock.now(),
        pinned=True,
        awaits_extraction=bool(wording.statements(text)),
    )
    await recording.embed(deps, new)

    def write(session: Session) -> None:
        trail = Trail(actor or scope.identity, new.at)
        memories.save(session, [new])
        for wrong in (old, *_facts_from(session, old)):
            # What was never true is no history either, so it is set aside as well.
            memories.change(session, supersede(session, wrong, new, new.at), {"pruned_at": new.at})
        trail.note(session, "corrected", new, new)
        if new.awaits_extraction:
            recording.queue_extraction(session, deps, new.owner, new.audience)

    await deps.db.call(write)
    return new


async def set_flag(
    deps: MemoryDeps,
    scope: Scope,
    memory_id: int,
    flag: Literal["pinned", "shared"],
    value: bool,
    actor: str = "",
) -> None:
    """A fact is shared alone, since its message may hold more than the person means to share."""

    def write(session: Session) -> None:
        memory = own(session, scope, memory_id)
        if memory.kind not in ("fact", "message"):
            raise CorvidError(f"#{memory_id} is a {memory.kind}. Choose a number from `memory`.")
        if memory.pruned_at and value:
            raise CorvidError(f"#{memory_id} was set aside. `memory` lists what is in use.")
        ids = [memory.id, *(fact.id for fact in _facts_from(session, memory))]
        if not value:  # taking it back covers the message that the fact came from
            ids += memories.ids_in(derivations.sources_of(session, [memory.ref]))
        memories.change(session, ids, {flag: value})
        trail = Trail(actor or scope.identity, deps.clock.now())
        trail.note(session, flag if value else f"un{flag}", memory)

    await deps.db.call(write)


async def restore(
    deps: MemoryDeps, scope: Scope, only: Collection[int] | None = None, actor: str = ""
) -> int:
    """Bring back what was pruned in the last 30 days, and say how much that is."""
    trail = Trail(actor or scope.identity, deps.clock.now())

    def write(session: Session) -> int:
        rows = memories.of_owners(session, scope.owners)
        pruned = [
            m
            for m in rows
            if m.pruned_at and not m.superseded_at and (only is None or m.id in only)
        ]
        memories.change(
            session,
            [m.id for m in pruned],
            {"pruned_at": None, "last_used_at": trail.now, "awaits_digest": True},
        )
        for memory in pruned:
            trail.note(session, "restored", memory)
        return len(pruned)

    return await deps.db.call(write)


async def pause(deps: MemoryDeps, scope: Scope, paused: bool) -> None:
    def write(session: Session) -> None:
        linked = people.linked_identities(session, scope.identity)
        people.change(session, [identity.id for identity in linked], {"memory_paused": paused})

    await deps.db.call(write)


def _facts_from(session: Session, memory: Memory) -> list[Memory]:
    derived = memories.ids_in(derivations.children_of(session, [memory.ref]))
    return [one for one in memories.by_id(session, derived).values() if one.kind == "fact"]


def _checked(deps: MemoryDeps, text: str) -> str:
    if not text.strip():
        raise CorvidError("Say what I should remember.")
    if len(text) > MAX_CHARACTERS:
        raise CorvidError(f"A memory holds up to {MAX_CHARACTERS:,} characters. Shorten it.")
    if MASK in without_passwords(deps.redact(text)):
        raise HoldsSecret("I don't store passwords or keys, so I did not keep that.")
    return text.strip()
