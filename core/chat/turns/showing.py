"""Showing a turn to its asker: progress and a draft while it runs, and then the reply."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import timedelta

from core.agent.turn import Turn
from core.chat.deps import ChatDeps
from core.chat.turns.buttons import reply_for
from core.delivery.dashboard import DRAFT_INTERVAL_SECONDS
from core.delivery.files import listed
from core.delivery.pacing import EditPace
from core.delivery.presenter import Presenter, ShowsReplies
from core.delivery.sending import KEEP_TRYING_FOR
from core.store import returned_files
from core.store.database import DatabaseUnavailable
from core.types.events import Answer
from core.types.messages import CHAT_PLATFORMS, Address
from core.types.outlet import File, Undeliverable
from core.work.job import Later

log = logging.getLogger(__name__)


def poster_for(deps: ChatDeps, turn: Turn) -> ShowsReplies | None:
    platform = turn.message.place.platform
    if platform == "dashboard" and not turn.message.scheduled:
        return deps.delivery.chat_poster(turn.id)
    return deps.delivery.poster(turn.message.address, turn.id) if platform in deps.outlets else None


@asynccontextmanager
async def work_shown(deps: ChatDeps, address: Address) -> AsyncIterator[None]:
    """The platform's sign of work. The answer does not wait for it to show."""
    outlet = deps.outlets.get(address.place.platform)
    if outlet is None:
        yield
        return
    starting = asyncio.create_task(outlet.show_working(address, True))
    try:
        yield
    finally:
        await starting
        await outlet.show_working(address, False)


@asynccontextmanager
async def progress_shown(
    deps: ChatDeps, turn: Turn, poster: ShowsReplies | None
) -> AsyncIterator[None]:
    address = turn.message.address
    outlet, in_dashboard = (
        deps.outlets.get(address.place.platform),
        address.place.platform == "dashboard",
    )
    is_watched = in_dashboard or not deps.db.is_sqlite
    storing = asyncio.create_task(turn.trace.keep_storing(0.5 if is_watched else 5))
    try:
        can_stream = outlet.can_stream(address) if outlet else in_dashboard
        if poster and can_stream and not turn.message.scheduled:
            pace = deps.delivery.edit_pace(address) if outlet else EditPace(DRAFT_INTERVAL_SECONDS)
            # Where answers must pass the grounding check, no draft is shown before it.
            presenter = Presenter(poster, pace, not turn.caller.in_help_desk)
            turn.trace.listeners.append(presenter.see)
            async with presenter.showing():
                yield
        else:
            yield
    finally:
        storing.cancel()


async def _files_of(deps: ChatDeps, turn: Turn) -> tuple[File, ...]:
    is_declined = turn.caller.in_help_desk and turn.state.unanswered
    if is_declined or not turn.state.steps_taken:
        return ()
    return await deps.db.call(returned_files.of_turn, turn.id)


async def deliver(deps: ChatDeps, turn: Turn, result: Answer, poster: ShowsReplies | None) -> None:
    """The answer is saved by now, so waiting out a platform's outage costs no model call."""
    message, now = turn.message, deps.clock.now()
    files = await _files_of(deps, turn)
    result.files = list(map(listed, files))
    try:
        if poster:
            await poster.show(replace(reply_for(turn, result), files=files))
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
