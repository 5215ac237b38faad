"""Memory's part in a turn: storing the message, saying so once, and offering to forget."""

import logging
from contextlib import suppress

from core.base.errors import CorvidError
from core.memory import consent, forgetting, recording, wording
from core.memory.deps import MemoryDeps
from core.plugin.feature import Learned, TurnView
from core.store import people
from core.text.small_talk import is_small_talk
from core.types.messages import CHAT_PLATFORMS, Address
from core.types.outlet import Reply, Undeliverable
from core.types.platforms import command_prefix
from core.work.job import Job

log = logging.getLogger(__name__)

INTRODUCE_JOB = "introduce"
NOTICE = (
    "I remember what you tell me, only for answering you; what you say in private stays out of "
    "channels. Use {command} to see it, pause it or erase it."
)


def note_for(turn: TurnView) -> str:
    """In a DM the notice is the quiet line under an answer, where it can't pass for a reply."""
    is_due = _needs_notice(turn) and turn.caller.place.kind == "dm"
    return _notice(turn.message.address) if is_due else ""


async def postscript_for(deps: MemoryDeps, turn: TurnView) -> Reply | None:
    """What a request to forget would take. Only a DM may show it, or even that there is any."""
    caller, request = turn.caller, wording.what_to_forget(turn.question)
    if turn.message.scheduled or not _asks_to_forget(turn):
        return None
    question = await consent.opened_by(deps, caller, turn.message)
    if request and not question:  # a model may say "forgotten", and call no tool
        with suppress(CorvidError):
            found = await forgetting.find(deps, caller.scope, request, turn.asked_at)
            question = await consent.ask(deps, caller, turn.message, found) if found.named else None
    if caller.scope.private:
        return question or Reply(forgetting.NOTHING_FOUND)
    try:
        private, key = _privately(turn.message.address), turn.message.ref
        await deps.delivery.send(private, question or Reply(forgetting.NOTHING_FOUND), key)
    except Undeliverable:
        return Reply("Nothing is erased. To have something forgotten, ask me in a DM.")
    return Reply("Nothing is erased yet: I have answered that part privately.")


async def after_turn(deps: MemoryDeps, turn: TurnView) -> Learned | None:
    if turn.message.scheduled:
        return None
    # Stored, a request to forget would teach the very thing that it names.
    was_request = _asks_to_forget(turn)
    if _needs_notice(turn):
        await _give_notice(deps, turn)
    is_kept = turn.caller.remembers and not (was_request or is_small_talk(turn.question))
    return await _as_memory(deps, turn) if is_kept else None


async def introduce(deps: MemoryDeps, job: Job) -> None:
    address = Address.model_validate(job.payload["address"])
    try:
        await deps.delivery.send(address, Reply(_notice(address)), f"introduce:{job.owner}")
    except Undeliverable as error:
        log.info("A first-use notice waits for a DM. %s", error)
        return
    await deps.db.call(people.change, [job.owner], {"introduced_at": job.created_at})


async def _as_memory(deps: MemoryDeps, turn: TurnView) -> Learned:
    memory = recording.memory_of(deps, turn.caller, turn.message, turn.question)
    memory.at = turn.asked_at
    if turn.vector is not None and memory.text == turn.question:
        recording.set_vector(deps, memory, turn.vector)
    else:  # such as a turn that resumed after a crash
        await recording.embed(deps, memory)
    return Learned(lambda session: recording.store(session, deps, memory), memory.awaits_extraction)


def _asks_to_forget(turn: TurnView) -> bool:
    by_tool = "forget" in turn.tools_used and wording.asks_to_forget(turn.question)
    return by_tool or bool(wording.what_to_forget(turn.question))


def _needs_notice(turn: TurnView) -> bool:
    caller = turn.caller
    in_chat = caller.sender.platform in CHAT_PLATFORMS and not turn.message.scheduled
    return in_chat and turn.was_answered and caller.remembers and not caller.was_introduced


async def _give_notice(deps: MemoryDeps, turn: TurnView) -> None:
    identity, address = turn.caller.identity, turn.message.address
    if turn.note == _notice(address):
        await deps.db.call(people.change, [identity], {"introduced_at": deps.clock.now()})
    elif turn.caller.place.kind != "dm":
        payload, key = {"address": _privately(address).model_dump()}, f"{INTRODUCE_JOB}:{identity}"
        await deps.work.enqueue(INTRODUCE_JOB, payload, key=key, owner=identity)


def _privately(address: Address) -> Address:
    return Address(place=address.place, user_id=address.user_id, private=True)


def _notice(address: Address) -> str:
    return NOTICE.format(command=f"{command_prefix(address.place.platform)}memory")
