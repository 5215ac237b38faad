"""The job that learns facts from stored messages, several to a model call."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from sqlmodel import Session

from core.llm.tokens import clip, estimate
from core.memory import wording
from core.memory.background import Group
from core.memory.changes import Trail
from core.memory.deps import MemoryDeps
from core.memory.gates import Facts, Proposal, as_fact, from_small_model
from core.memory.learning import Lesson, learn
from core.store import memories
from core.store.memories import Memory
from core.text.escaping import as_data
from core.types.llm import ModelUnavailable
from core.work.job import Job, Later

_MESSAGES_A_CALL = 12
_MESSAGES_A_SMALL_CALL = 4  # more facts would not fit in the embedded model's answer
_TOKENS_A_CALL = 900
_TOKENS_A_MESSAGE = 400
_KEYS_SHOWN = 20
_SHORTEST_WAIT = timedelta(seconds=30)
_LONGEST_WAIT = timedelta(minutes=30)


async def extract(deps: MemoryDeps, job: Job) -> dict[str, Any]:
    """With a payload, for one owner and audience. With none, for all that is unread."""
    trail = Trail.of(job)
    if job.payload:
        groups = [(job.owner, job.payload["audience"])]
    else:
        groups = await deps.db.call(memories.groups, only_unread=True)
    waiting = {}
    for owner, audience in groups:
        try:
            await _read_all(Group(deps, owner, audience, trail))
        except ModelUnavailable as error:
            waiting = {"waiting": str(error)}
    if waiting and job.payload:
        now = deps.clock.now()
        raise Later(now + min(max((now - job.created_at) / 4, _SHORTEST_WAIT), _LONGEST_WAIT))
    return {**trail.counts, **waiting}


async def _read_all(group: Group) -> None:
    db = group.deps.db
    is_small = group.deps.models.profile("reflection").small
    most = _MESSAGES_A_SMALL_CALL if is_small else _MESSAGES_A_CALL
    while unread := await db.call(memories.unread, group.owner, group.audience, most):
        if await group.deps.recheck([message.ref for message in unread]):
            raise ModelUnavailable("Some of these messages may have changed.")
        batch = _fitting(unread)
        lessons = await _propose(group, batch)
        await group.embed([lesson.fact for lesson in lessons])
        await db.call(_store, group, batch, lessons)


def _fitting(messages: Sequence[Memory]) -> list[Memory]:
    room = _TOKENS_A_CALL
    batch: list[Memory] = []
    for message in messages:
        room -= estimate(_shown(message))
        if room < 0 and batch:
            break
        batch.append(message)
    return batch


def _shown(message: Memory) -> str:
    """Quotations and code never reach the model. Of a long text, what is personal comes first."""
    parts = wording.statements(message.text)
    if estimate(" ".join(parts)) > _TOKENS_A_MESSAGE:
        parts.sort(key=wording.is_personal, reverse=True)
    return as_data(clip(" ".join(parts), _TOKENS_A_MESSAGE))


async def _propose(group: Group, batch: Sequence[Memory]) -> list[Lesson]:
    # Known keys are shown, so that a new value comes back under the key of the old one.
    keys = list(dict.fromkeys(fact.key for fact in reversed(await group.current("fact"))))
    reply = await group.ask(
        "extract_facts",
        Facts,
        lines=[f"[{number}] {_shown(message)}" for number, message in enumerate(batch, 1)],
        keys="".join(f", {key}" for key in keys[:_KEYS_SHOWN]),
    )
    lessons = []
    for proposal in sorted(reply.facts, key=lambda proposal: proposal.message):
        source = _source_of(proposal, batch)
        if source and group.deps.models.profile("reflection").small:
            proposal = from_small_model(proposal, source)
        if source and (fact := as_fact(proposal, source)):
            lessons.append(Lesson(fact, source, proposal.only_one))
        else:
            group.trail.counts["rejected"] += 1
    return lessons


def _source_of(proposal: Proposal, batch: Sequence[Memory]) -> Memory | None:
    """A model miscounts, so the one message that has the value counts for more than the number."""
    holding = [message for message in batch if wording.is_backed(proposal.value, message.text)]
    if len(holding) == 1:
        return holding[0]
    return batch[proposal.message - 1] if 1 <= proposal.message <= len(batch) else None


def _store(session: Session, group: Group, batch: list[Memory], lessons: list[Lesson]) -> None:
    """One transaction, so that a message is either unread or has all its facts."""
    read = memories.mark_read(session, [message.id for message in batch])
    group.trail.counts["messages_read"] += len(read)
    learn(session, group, [lesson for lesson in lessons if lesson.source.id in read])
