"""The handler of a queued turn."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

from core import logs
from core.agent.answering import answer
from core.agent.state import TurnRequest
from core.agent.turn import Turn
from core.delivery import KEEP_TRYING_FOR, send
from core.delivery.posting import Poster
from core.delivery.presenter import Presenter
from core.events import Answer
from core.intake.limits import budget_spent
from core.messages import CHAT_PLATFORMS, Message
from core.outlet import Undeliverable
from core.store.database import DatabaseUnavailable
from core.turns.buttons import reply_for
from core.turns.recording import finish, score_afterwards
from core.work.job import Job, Later

log = logging.getLogger(__name__)


async def run_turn(job: Job) -> None:
    turn = await _begin(job)
    poster = _poster(turn)
    if turn.state.answer is None:
        async with _shown(turn, poster):
            turn.state.answer = await _refusal(turn) or await answer(turn)
        for feature in turn.services.features:
            if feature.before_reply:
                feature.before_reply(turn)
        if poster:
            await turn.save()
    await _deliver(turn, turn.state.answer, poster)
    if turn.options.mode != "summarize" and turn.state.answer.source != "refused":
        await _let_features_see(turn)
    await finish(turn, turn.state.answer)
    await score_afterwards(turn, turn.state.answer)


async def apologise(job: Job) -> None:
    """End a turn that keeps crashing. This touches as little of it as it can."""
    job.state = {}
    turn = await _begin(job)
    text = f"Sorry, something went wrong each time I tried to answer that (reference {turn.id})."
    apology = Answer(response=text, source="error", error="It crashed.", trace_id=turn.id)
    await _deliver(turn, apology, _poster(turn))
    await finish(turn, apology)


async def _begin(job: Job) -> Turn:
    request = TurnRequest.model_validate(job.payload)
    logs.trace_id.set(request.turn_id)
    if request.message.scheduled:
        request.message = await _with_current_place(job, request.message)
    caller = await job.services.directory.caller_of(request.message)
    return Turn(job, request, caller, await job.services.budget.thrift())


async def _with_current_place(job: Job, message: Message) -> Message:
    """A channel that cannot be checked is treated as if outsiders read it."""
    if message.place.kind == "dm":
        return message
    now = await job.services.directory.live.describe(message.place)
    place = message.place.model_copy(update={"visibility": now.visibility if now else "shared"})
    return message.model_copy(
        update={"address": message.address.model_copy(update={"place": place})}
    )


async def _refusal(turn: Turn) -> Answer | None:
    """Rights and budgets can change while a turn waits, so they are checked as it starts."""
    reason = turn.caller.refusal or await budget_spent(turn.services, turn.caller)
    return Answer(response=reason, source="refused", trace_id=turn.id) if reason else None


def _poster(turn: Turn) -> Poster | None:
    connected = turn.message.place.platform in turn.services.outlets
    return Poster(turn.services, turn.message.address, turn.id) if connected else None


@asynccontextmanager
async def _shown(turn: Turn, poster: Poster | None) -> AsyncIterator[None]:
    address = turn.message.address
    outlet = turn.services.outlets.get(address.place.platform)
    storing = asyncio.create_task(turn.keep_storing())
    try:
        if poster and outlet and outlet.can_stream(address) and not turn.message.scheduled:
            # Where answers must pass the grounding check, no draft is shown before it.
            presenter = Presenter(poster, outlet.edit_interval_seconds, not turn.caller.collections)
            turn.listeners.append(presenter.see)
            async with presenter.showing():
                yield
        else:
            yield
    finally:
        storing.cancel()


async def _deliver(turn: Turn, result: Answer, poster: Poster | None) -> None:
    """The answer is saved by now, so waiting out a platform's outage costs no model call."""
    message, now = turn.message, turn.services.clock.now()
    try:
        if poster:
            await poster.show(reply_for(turn, result))
        elif message.scheduled or message.place.platform in CHAT_PLATFORMS:
            await send(turn.services, message.address, reply_for(turn, result), turn.id, [turn.ref])
    except DatabaseUnavailable:
        raise
    except Undeliverable as error:
        log.warning("The reply cannot be delivered. %s", error)
        result.error = f"Not delivered: {error}"
    except Exception as error:
        waited = now - turn.job.created_at
        log.warning("The reply was not delivered (%s).", type(error).__name__)
        if waited < KEEP_TRYING_FOR:
            pause = min(max(waited / 4, timedelta(seconds=1)), timedelta(minutes=1))
            raise Later(now + pause) from error
        result.error = "Not delivered: the platform kept failing for a day."


async def _let_features_see(turn: Turn) -> None:
    for feature in turn.services.features:
        if feature.after_turn:
            await feature.after_turn(turn)
