"""Memory's part in a turn: storing the message, and saying once that it does."""

import logging
from contextlib import suppress

from core.agent.turn import Turn
from core.delivery import send
from core.memory import forgetting, listening, wording
from core.messages import CHAT_PLATFORMS, Address
from core.outlet import Reply, Undeliverable
from core.small_talk import is_small_talk
from core.store import derivations, people
from core.work.job import Job

log = logging.getLogger(__name__)

INTRODUCE_JOB = "introduce"
NOTICE = (
    "I remember what you tell me, only for answering you; what you say in private stays out of "
    "channels. Use {command} to see it, pause it or erase it."
)


def before_reply(turn: Turn) -> None:
    """In a DM the notice is the quiet line under an answer, where it can't pass for a reply."""
    if _needs_notice(turn) and turn.caller.place.kind == "dm" and not turn.state.note:
        turn.state.note = _notice(turn.message.address)


async def after_turn(turn: Turn) -> None:
    if turn.message.scheduled:
        return
    was_request = await _finish_forgetting(turn)
    if turn.caller.remembers and not (was_request or is_small_talk(turn.question)):
        await _store(turn)
    if _needs_notice(turn):
        await _give_notice(turn)


async def introduce(job: Job) -> None:
    address = Address.model_validate(job.payload["address"])
    try:
        await send(job.services, address, Reply(_notice(address)), f"introduce:{job.owner}")
    except Undeliverable as error:
        log.info("A first-use notice waits for a DM. %s", error)
        return
    await job.services.db.call(people.change, [job.owner], {"introduced_at": job.created_at})


async def _store(turn: Turn) -> None:
    services = turn.services
    memory = listening.memory_of(services, turn.caller, turn.message, turn.question)
    memory.at = turn.job.created_at
    if turn.vector is not None and memory.text == turn.question:
        listening.set_vector(services, memory, turn.vector)
    else:  # such as a turn that resumed after a crash
        await listening.embed(services, memory)
    turn.closing_writes.append(lambda session: listening.store(session, services, memory))
    if turn.state.answer and not memory.awaits_extraction:
        turn.state.answer.memory_extraction = {"facts": 0}


async def _finish_forgetting(turn: Turn) -> bool:
    """Whether the message was a request to forget."""
    services, request = turn.services, wording.what_to_forget(turn.question)
    by_tool = "forget" in turn.state.tools_used and bool(
        await services.db.call(derivations.erased_among, [turn.message.ref])
    )
    if request and not by_tool:
        # A model may say "forgotten" and call no tool. A plain request is honoured regardless.
        with suppress(forgetting.Unclear):
            await forgetting.forget(services, turn.caller.scope, request, turn.job.created_at)
    if request or by_tool:
        # The reply was stored on its way out, and may have named the thing.
        await forgetting.erase_request(services, turn.message, "Done.")
    return bool(request or by_tool)


def _needs_notice(turn: Turn) -> bool:
    caller, answer = turn.caller, turn.state.answer
    in_chat = caller.sender.platform in CHAT_PLATFORMS and not turn.message.scheduled
    was_answered = answer is not None and answer.source not in ("refused", "error", "stopped")
    return in_chat and was_answered and caller.remembers and not caller.was_introduced


async def _give_notice(turn: Turn) -> None:
    services, identity, address = turn.services, turn.caller.identity, turn.message.address
    if turn.state.note == _notice(address):
        await services.db.call(people.change, [identity], {"introduced_at": services.clock.now()})
    elif turn.caller.place.kind != "dm":
        private = Address(place=address.place, user_id=address.user_id, private=True)
        payload, key = {"address": private.model_dump()}, f"{INTRODUCE_JOB}:{identity}"
        await services.work.enqueue(INTRODUCE_JOB, payload, key=key, owner=identity)


def _notice(address: Address) -> str:
    return NOTICE.format(
        command="/corvid memory" if address.place.platform == "slack" else "/memory"
    )
