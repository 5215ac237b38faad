"""The handler of a queued turn."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

from core.agent.answering import answer
from core.agent.turn import Turn
from core.chat.deps import ChatDeps
from core.chat.intake.limits import budget_spent
from core.chat.turns.buttons import reply_for
from core.chat.turns.recording import finish, score_afterwards
from core.delivery.posting import Poster
from core.delivery.presenter import Presenter
from core.delivery.sending import KEEP_TRYING_FOR
from core.plugin.feature import Learned
from core.settings import logs
from core.store.database import DatabaseUnavailable
from core.types.events import Answer
from core.types.messages import CHAT_PLATFORMS, Message
from core.types.outlet import Undeliverable
from core.types.turn import TurnRequest
from core.work.job import Job, Later

log = logging.getLogger(__name__)


async def run_turn(deps: ChatDeps, job: Job) -> None:
    turn = await _begin(deps, job)
    poster = _poster(deps, turn)
    if turn.state.answer is None:
        async with _shown(deps, turn, poster):
            turn.state.answer = await _refusal(deps, turn) or await answer(turn)
        for feature in deps.features:
            if feature.note_for and not turn.state.note:
                turn.state.note = feature.note_for(turn.view(turn.state.answer))
        if poster:
            await turn.save()
    await _deliver(deps, turn, turn.state.answer, poster)
    learned = await _learn(deps, turn, turn.state.answer)
    await finish(deps, turn, turn.state.answer, learned)
    await score_afterwards(turn, turn.state.answer)


async def apologise(deps: ChatDeps, job: Job) -> None:
    """End a turn that keeps crashing. This touches as little of it as it can."""
    job.state = {}
    turn = await _begin(deps, job)
    text = f"Sorry, something went wrong each time I tried to answer that (reference {turn.id})."
    apology = Answer(response=text, source="error", error="It crashed.", trace_id=turn.id)
    await _deliver(deps, turn, apology, _poster(deps, turn))
    await finish(deps, turn, apology)


async def _begin(deps: ChatDeps, job: Job) -> Turn:
    request = TurnRequest.model_validate(job.payload)
    logs.trace_id.set(request.turn_id)
    if request.message.scheduled:
        request.message = await _with_current_place(deps, job, request.message)
    caller = await deps.directory.caller_of(request.message)
    return Turn(deps, job, request, caller, await deps.budget.level())


async def _with_current_place(deps: ChatDeps, job: Job, message: Message) -> Message:
    """A channel that cannot be checked is treated as if outsiders read it."""
    if message.place.kind == "dm":
        return message
    now = await deps.directory.live.describe(message.place)
    place = message.place.model_copy(update={"visibility": now.visibility if now else "shared"})
    return message.model_copy(
        update={"address": message.address.model_copy(update={"place": place})}
    )


async def _refusal(deps: ChatDeps, turn: Turn) -> Answer | None:
    """Rights and budgets can change while a turn waits, so they are checked as it starts."""
    reason = turn.caller.refusal or await budget_spent(deps, turn.caller)
    return Answer(response=reason, source="refused", trace_id=turn.id) if reason else None


def _poster(deps: ChatDeps, turn: Turn) -> Poster | None:
    connected = turn.message.place.platform in deps.outlets
    return deps.delivery.poster(turn.message.address, turn.id) if connected else None


@asynccontextmanager
async def _shown(deps: ChatDeps, turn: Turn, poster: Poster | None) -> AsyncIterator[None]:
    address = turn.message.address
    outlet = deps.outlets.get(address.place.platform)
    is_watched = address.place.platform == "dashboard" or not deps.db.is_sqlite
    storing = asyncio.create_task(turn.trace.keep_storing(0.5 if is_watched else 5))
    try:
        if poster and outlet and outlet.can_stream(address) and not turn.message.scheduled:
            # Where answers must pass the grounding check, no draft is shown before it.
            presenter = Presenter(
                poster, outlet.edit_interval_seconds, not turn.caller.in_help_desk
            )
            turn.trace.listeners.append(presenter.see)
            async with presenter.showing():
                yield
        else:
            yield
    finally:
        storing.cancel()


async def _deliver(deps: ChatDeps, turn: Turn, result: Answer, poster: Poster | None) -> None:
    """The answer is saved by now, so waiting out a platform's outage costs no model call."""
    message, now = turn.message, deps.clock.now()
    try:
        if poster:
            await poster.show(reply_for(turn, result))
        elif message.scheduled or message.place.platform in CHAT_PLATFORMS:
            await deps.delivery.send(message.address, reply_for(turn, result), turn.id, [turn.ref])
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


async def _learn(deps: ChatDeps, turn: Turn, result: Answer) -> list[Learned]:
    if turn.options.mode == "summarize" or result.source == "refused":
        return []
    hooks = [feature.after_turn for feature in deps.features if feature.after_turn]
    learned = [kept for hook in hooks if (kept := await hook(turn.view(result)))]
    if learned and not any(kept.has_facts for kept in learned):
        result.memory_extraction = {"facts": 0}
    return learned
