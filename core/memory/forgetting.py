"""Forgetting one thing: finding what a request means, and erasing that and no more."""

import asyncio
import re
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from sqlmodel import Session

from core.base.errors import CorvidError
from core.llm.tokens import clip
from core.memory import erasure_plan, managing, recording, wording
from core.memory.changes import Trail
from core.memory.deps import MemoryDeps
from core.memory.erasing import Forgotten, erase_planned
from core.memory.erasure_plan import ErasurePlan, Item
from core.memory.recall import search
from core.memory.subject import Subject
from core.store import derivations, erasure, memories, work
from core.store.memories import Memory
from core.text.escaping import as_literal
from core.types.audience import Scope
from core.types.messages import Message

NOTHING_FOUND = "I found nothing that is clearly about that, so I erased nothing."

_NUMBER = re.compile(r"#?(\d{1,9})")
_EVERYTHING = re.compile(r"\b(?:everything|all|memories|memory|about me|^me)\b", re.IGNORECASE)
_THE_LAST_THING = re.compile(r"\b(?:that|this|it|just|last)\b", re.IGNORECASE)
_AN_EXCHANGE = re.compile(r"\b(?:ask|question|message|said)", re.IGNORECASE)
_JUST_NOW = timedelta(minutes=30)
_SUGGESTIONS = 3
_MOST_LISTED = 30
_TOKENS_A_LINE = 40
_LABELS = {
    "turn": "Exchange:",
    "reminder": "Reminder:",
    "attachment": "In a file of yours:",
    "message": "Indexed message:",
    "document": "Team note:",
}


class Unclear(CorvidError):
    """The request names no one thing."""


class MeansEverything(Unclear):
    """That takes a confirmation, which only the `memory erase` command asks for."""


async def find(deps: MemoryDeps, scope: Scope, request: str, asked_at: datetime) -> ErasurePlan:
    """`request` is a memory's number, words that describe it, or "that" for the last thing said.

    It reaches all the person's memories, wherever it was asked, so show it to them alone.
    """
    if number := _NUMBER.fullmatch(request.strip()):
        owned = (await deps.db.call(memories.by_id, [int(number[1])])).get(int(number[1]))
        if request.strip().startswith("#") or (owned and owned.owner in scope.owners):
            return await find_one(deps, scope, int(number[1]))
    if "." in request:
        files = await deps.db.call(erasure_plan.of_files_named, scope.owners, request)
        if files.named:
            return files
    if (subject := Subject.of(request)).wanted:
        return await asyncio.to_thread(
            deps.db.run, erasure_plan.of_subject, scope.owners, subject, asked_at
        )
    if _EVERYTHING.search(request):
        raise MeansEverything("To erase everything, use the `memory erase` command.")
    if not (_THE_LAST_THING.search(request) or _AN_EXCHANGE.search(request)):
        raise Unclear("Say what to forget, in words or by its number in `memory`.")
    found = await asyncio.to_thread(deps.db.run, _last_thing, scope, request, asked_at)
    found.is_clear = bool(_THE_LAST_THING.search(request))
    return found


async def find_one(deps: MemoryDeps, scope: Scope, memory_id: int) -> ErasurePlan:
    await deps.db.call(managing.own, scope, memory_id)
    return await asyncio.to_thread(deps.db.run, erasure_plan.of_memory, scope.owners, memory_id)


async def erase(
    deps: MemoryDeps,
    scope: Scope,
    found: ErasurePlan,
    with_related: bool = False,
    actor: str = "",
    request_turns: Collection[str] = (),
) -> Forgotten:
    now = deps.clock.now()
    items = [*found.named, *found.learned, *found.related * with_related]

    def write(session: Session) -> Forgotten:
        done = erase_planned(session, deps.erasure, scope.owners, found, items, now, request_turns)
        trail = Trail(actor or scope.identity, now)
        trail.note_about(session, "forgotten", scope.identity, f"{done.records} records")
        return done

    done = await deps.db.call(write)
    await deps.erasure.scrub()
    if done.is_in_flight:
        await deps.work.enqueue("scrub", {}, due=now + timedelta(minutes=2))
    await recording.embed_again(deps, done.rewritten)
    return done


async def forget_one(
    deps: MemoryDeps, scope: Scope, memory_id: int, actor: str, with_related: bool = False
) -> None:
    """For an operator, who has been shown what `find_one` finds."""
    await erase(deps, scope, await find_one(deps, scope, memory_id), with_related, actor)


def listing(items: Sequence[Item]) -> str:
    """As Markdown, with each thing once."""
    shown = [item for item in items if not item.is_copy]
    lines = [f"- {label(i)} {as_literal(clip(i.text, _TOKENS_A_LINE))}" for i in shown]
    more = [f"- and {len(lines) - _MOST_LISTED} more"] * (len(lines) > _MOST_LISTED)
    return "\n".join([*lines[:_MOST_LISTED], *more])


def label(item: Item) -> str:
    kind, _, number = item.ref.partition(":")
    if kind == "memory":
        return f"`#{number}`"
    return "Your file:" if item.is_whole_file else _LABELS[kind]


def outcome(done: Forgotten) -> str:
    """It quotes nothing, so it may be stored."""
    exchanges = f"{done.exchanges} stored exchange{'s' * (done.exchanges > 1)}"
    return "Forgotten for good" + f", with its words in {exchanges}" * bool(done.exchanges)


async def nearest(deps: MemoryDeps, scope: Scope, request: str) -> list[Memory]:
    """What a request that matched nothing may have meant."""
    found = await search(deps, scope, f"my {request}", 3 * _SUGGESTIONS)
    near = [item.memory for item in found if item.is_relevant]
    return (await deps.db.call(managing.listed, scope, near))[:_SUGGESTIONS]


async def erase_request(deps: MemoryDeps, message: Message, notice: str) -> None:
    """A command names the thing too. Its work stays, blank, so a crash still ends in a reply."""
    await deps.db.call(_blank_request, deps, message, notice)
    await deps.erasure.scrub()


def _blank_request(session: Session, deps: MemoryDeps, message: Message, notice: str) -> None:
    erasers = {
        kind: e for kind, e in deps.erasure.erasers.items() if kind not in ("message", "work")
    }
    erasure.erase(session, [message.ref], erasers)
    derivations.mark(session, [f"turn:{message.ref}"])  # so its reply is not read back either
    if (row := work.by_key(session, message.ref)) and row.payload:
        blank = {**row.payload["message"], "text": "", "replied_to": None}
        work.change(
            session, row.id, {"payload": {**row.payload, "message": blank, "notice": notice}}
        )


def _last_thing(session: Session, scope: Scope, request: str, asked_at: datetime) -> ErasurePlan:
    def is_recent(at: datetime, audience: str) -> bool:
        return at > asked_at - _JUST_NOW and (scope.private or audience == scope.audience)

    if _AN_EXCHANGE.search(request):
        for turn in reversed(erasure_plan.turns_of(session, scope.owners, asked_at)):
            is_other = turn.status != "running" and not wording.what_to_forget(turn.question)
            if is_other and is_recent(turn.created_at, turn.audience):
                return erasure_plan.of_last_exchange(session, scope.owners, turn)
    for said in reversed(memories.of_owners(session, scope.owners, ["message"])):
        if is_recent(said.at, said.audience) and not wording.only_asks(said.text):
            return erasure_plan.of_memory(session, scope.owners, said.id)
    return ErasurePlan()
