"""Storing what a person says, so that it is searchable at once. No model is called."""

from collections.abc import Collection
from datetime import timedelta

from sqlmodel import Session

from core.memory import wording
from core.memory.changes import link_or_drop
from core.memory.clauses import clauses
from core.memory.deps import MemoryDeps
from core.search.embeddings import Vectors, to_bytes
from core.settings.redaction import without_passwords
from core.store import derivations, memories, work
from core.store.memories import Memory
from core.text.small_talk import is_small_talk
from core.types.audience import Caller
from core.types.messages import Message, conversation_of

EXTRACT_JOB = "extract"
QUESTION_IMPORTANCE = 0.2


def memory_of(deps: MemoryDeps, caller: Caller, message: Message, text: str) -> Memory:
    text = without_passwords(text)
    return Memory(
        owner=caller.identity,
        audience=caller.scope.audience,
        kind="message",
        text=text,
        external_id=message.ref,
        conversation=conversation_of(message),
        at=deps.clock.now(),
        place_name=caller.place.name if caller.place.kind != "dm" else "",
        importance=QUESTION_IMPORTANCE if wording.only_asks(text) else 0.5,
        pinned=wording.asks_to_keep(text),
        awaits_extraction=bool(wording.statements(text)),
    )


async def embed(deps: MemoryDeps, memory: Memory) -> None:
    set_vector(deps, memory, await deps.index.vector_for(memory.text))


async def embed_again(deps: MemoryDeps, ids: Collection[int]) -> None:
    """For memories whose text was rewritten."""
    for memory in (await deps.db.call(memories.by_id, ids)).values():
        await embed(deps, memory)
        await deps.db.call(_store_embedding, memory)


def _store_embedding(session: Session, memory: Memory) -> None:
    stored = session.get(Memory, memory.id)
    if stored and stored.text == memory.text:
        vector = memory.model_dump(include={"embedding", "embedding_model"})
        memories.change(session, [memory.id], vector)


def set_vector(deps: MemoryDeps, memory: Memory, vector: Vectors | None) -> None:
    """Without one, the memory is found by keywords until the `index` job embeds it."""
    if vector is not None:
        memory.embedding, memory.embedding_model = to_bytes(vector), deps.embedder.name


def store(session: Session, deps: MemoryDeps, memory: Memory) -> None:
    """Store a message once, unless it was erased meanwhile."""
    if (memory_id := memories.add_once(session, memory)) is None:
        return
    if link_or_drop(session, memory_id, [str(memory.external_id)]) and memory.awaits_extraction:
        queue_extraction(session, deps, memory.owner, memory.audience)


def outlives_edit(session: Session, old: Memory, message: Message) -> bool:
    """Whether an edit leaves all that is left of a message that was forgotten in part.

    Its new text is never stored, since that may still hold what was forgotten.
    """
    is_kept = all(part.rstrip(".") in message.text for part in clauses(old.text))
    return is_kept and bool(derivations.erased_among(session, [message.ref]))


async def store_edit(deps: MemoryDeps, old: Memory, message: Message) -> None:
    """Remember an edited message in place of `old`, which has been erased."""
    caller = await deps.directory.screen(message)
    if caller.remembers and not is_small_talk(message.text):
        new = memory_of(deps, caller, message, message.text)
        new.audience, new.conversation, new.at = old.audience, old.conversation, old.at
        await embed(deps, new)
        await deps.db.call(store, deps, new)


def queue_extraction(session: Session, deps: MemoryDeps, owner: str, audience: str) -> None:
    """One job waits for each owner and audience, and takes all that arrives before it is due."""
    order = f"{EXTRACT_JOB}:{owner}:{audience}"
    if not work.is_queued(session, order):
        now = deps.clock.now()
        due = now + timedelta(seconds=deps.settings.memory.extraction_delay_seconds)
        work.add(
            session, EXTRACT_JOB, {"audience": audience}, now, order=order, owner=owner, due=due
        )
