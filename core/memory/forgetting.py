"""Forgetting one thing completely, along with the request that named it."""

import asyncio
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlmodel import Session

from core.base.errors import CorvidError
from core.memory import managing, wording
from core.memory.changes import Trail
from core.memory.deps import MemoryDeps
from core.memory.footprint import Footprint, trace
from core.memory.recall import search
from core.memory.subject import Subject
from core.store import derivations, memories, work
from core.store.memories import Memory
from core.types.audience import Scope
from core.types.messages import Message

_NUMBER = re.compile(r"#?(\d{1,9})")
_EVERYTHING = re.compile(r"\b(?:everything|all|memories|memory|about me|^me)\b", re.IGNORECASE)
_THE_LAST_THING = re.compile(r"\b(?:that|this|it|just|last)\b", re.IGNORECASE)
_JUST_NOW = timedelta(minutes=30)
_SUGGESTIONS = 3
_NOTHING = Subject(frozenset(), is_attribute=False)


class Unclear(CorvidError):
    """The request names no one thing."""


class MeansEverything(Unclear):
    """That takes a confirmation, which only the `memory erase` command asks for."""


@dataclass(frozen=True)
class Forgotten:
    facts: int
    messages: int
    turns: int
    bystanders: int  # of the facts, those that went only because they shared a message
    others: list[Memory]  # kept, though they may be what was meant

    @property
    def found_memories(self) -> bool:
        return bool(self.facts or self.messages)

    def in_words(self) -> str:
        """It never repeats what was forgotten, since a reply is stored until it is delivered."""
        if not self.found_memories and self.turns:
            return "I had no memory of that, and I erased my record of the talks that mention it."
        if not self.found_memories:
            return "I found nothing that is clearly about that, so I erased nothing."
        counts = {"fact": self.facts, "message": self.messages}
        what = " and ".join(f"{n} {noun}{'s' * (n > 1)}" for noun, n in counts.items() if n)
        warning = " That includes other things from the same message: tell me again what to keep."
        return f"Forgotten for good: {what}, with every trace.{warning * bool(self.bystanders)}"


async def forget(
    deps: MemoryDeps, scope: Scope, request: str, asked_at: datetime | None = None
) -> Forgotten:
    """`request` is a memory's number, words that describe it, or "that" for the last thing said.

    It reaches all the person's memories, wherever it was asked. Only `others` is for their eyes
    alone, so it follows the scope.
    """
    subject = Subject.of(request)
    if number := _NUMBER.fullmatch(request.strip()):
        owned = (await deps.db.call(memories.by_id, [int(number[1])])).get(int(number[1]))
        if request.strip().startswith("#") or (owned and owned.owner in scope.owners):
            return await forget_one(deps, scope, int(number[1]))
    chosen = [] if subject.wanted else await _implied(deps, scope, request)
    forgotten = await _erase(deps, scope, subject, chosen, scope.identity, asked_at)
    if not (forgotten.found_memories or forgotten.others):
        forgotten.others.extend(await _nearest(deps, scope, request))
    return forgotten


async def forget_one(deps: MemoryDeps, scope: Scope, memory_id: int, actor: str = "") -> Forgotten:
    memory = await deps.db.call(managing.own, scope, memory_id)
    return await _erase(deps, scope, _NOTHING, [memory], actor or scope.identity, None)


def told(forgotten: Forgotten, scope: Scope) -> str:
    """The outcome, for a reply. In a channel, even a count would tell what was known."""
    if not scope.private:
        return "Whatever clearly matched is forgotten. The `memory` command shows what is left."
    advice = " Related memories are kept: the `memory` command lists them." * bool(forgotten.others)
    return forgotten.in_words() + advice


async def erase_request(deps: MemoryDeps, message: Message, outcome: str) -> None:
    """The request names the thing too. Its work stays, blank, so a crash still ends in a reply."""
    await deps.db.call(_blank_request, deps, message, outcome)
    await deps.erasure.scrub()


def _blank_request(session: Session, deps: MemoryDeps, message: Message, outcome: str) -> None:
    erasers = {
        kind: e for kind, e in deps.erasure.erasers.items() if kind not in ("message", "work")
    }
    derivations.erase(session, [message.ref], erasers)
    if (row := work.by_key(session, message.ref)) and row.payload:
        text = f"Tell me this: {outcome}" if row.kind == "turn" else ""
        blank = {**row.payload["message"], "text": text, "replied_to": None}
        work.change(
            session, row.id, {"payload": {**row.payload, "message": blank, "notice": outcome}}
        )


async def _implied(deps: MemoryDeps, scope: Scope, request: str) -> list[Memory]:
    if _THE_LAST_THING.search(request) and not _EVERYTHING.search(request):
        said = await asyncio.to_thread(deps.db.run, memories.of_owners, scope.owners)
        since = deps.clock.now() - _JUST_NOW
        here = [m for m in said if scope.private or m.audience == scope.audience]
        recent = [m for m in here if m.kind == "message" and m.at > since]
        return [memory for memory in recent if not wording.only_asks(memory.text)][-1:]
    if _EVERYTHING.search(request):
        raise MeansEverything("To erase everything, use the `memory erase` command.")
    raise Unclear("Say what to forget, in words or by its number in `memory`.")


async def _erase(
    deps: MemoryDeps,
    scope: Scope,
    subject: Subject,
    chosen: Sequence[Memory],
    actor: str,
    asked_at: datetime | None,
) -> Forgotten:
    now = deps.clock.now()
    footprint = await asyncio.to_thread(
        deps.db.run, trace, scope.owners, subject, chosen, asked_at or now
    )
    kinds = await deps.db.call(_erase_rows, deps, footprint, scope, Trail(actor, now))
    await deps.erasure.scrub()
    if footprint.is_in_flight:
        await deps.work.enqueue("scrub", {}, due=now + timedelta(minutes=2))
    stored = await deps.db.call(memories.by_id, [memory.id for memory in footprint.spared])
    others = await deps.db.call(managing.listed, scope, list(stored.values()))
    bystanders = max(0, kinds["fact"] - footprint.facts)
    return Forgotten(
        kinds["fact"], kinds["message"], kinds["turn"], bystanders, others[:_SUGGESTIONS]
    )


def _erase_rows(
    session: Session, deps: MemoryDeps, footprint: Footprint, scope: Scope, trail: Trail
) -> Counter[str]:
    before = {m.ref: m.kind for m in memories.of_owners(session, scope.owners)}
    gone = derivations.erase(session, footprint.refs, deps.erasure.erasers)
    kinds: Counter[str] = Counter(before[ref] for ref in gone if ref in before)
    kinds["turn"] = sum(ref.startswith("turn:") for ref in gone)
    if gone:
        trail.note_about(session, "forgotten", scope.identity, f"{len(gone)} records")
    return kinds


async def _nearest(deps: MemoryDeps, scope: Scope, request: str) -> list[Memory]:
    found = await search(deps, scope, f"my {request}", 3 * _SUGGESTIONS)
    near = [item.memory for item in found if item.is_relevant]
    return (await deps.db.call(managing.listed, scope, near))[:_SUGGESTIONS]
