"""Keeping the index in step with what happens on the platforms."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from datetime import datetime

from sqlmodel import Session, col

from core.history import backfill, storing, switching, units
from core.history.deps import HistoryDeps
from core.history.places import whole_channel
from core.store import chat_index, work
from core.store.chat_index import IndexedChannel, IndexedMessage
from core.types.history import HistoryMessage
from core.types.messages import Place
from core.work.job import Job

ACCESS_JOB = "check_chat_access"


async def message_seen(
    deps: HistoryDeps, place: Place, translate: Callable[[], Awaitable[Sequence[HistoryMessage]]]
) -> None:
    """A new or edited message, of a person or an app. Most are in no indexed channel."""
    seen_at = deps.clock.now()
    if place.kind == "dm":
        return
    if await deps.db.call(is_followed, place):
        stored = await deps.db.call(_store, deps, place, await translate(), seen_at)
        await backfill.settle(deps, stored)
    elif place.name:
        await switching.begin_if_wanted(deps, place)


async def messages_deleted(deps: HistoryDeps, place: Place, refs: Collection[str]) -> None:
    """Also those not stored yet: their tombstones stop a page that is already on its way."""

    def erase(session: Session) -> bool:
        is_indexed = session.get(IndexedChannel, chat_index.audience_of(place)) is not None
        if is_indexed:
            deps.erasure.apply(session, refs)
        return is_indexed

    if await deps.db.call(erase):
        await storing.scrub_soon(deps)


async def events_missed(deps: HistoryDeps, platform: str) -> None:
    """After a start or a lost session. Until its turn comes, a search checks what it finds."""

    def queue_passes(session: Session) -> None:
        followed = chat_index.channels(session, "followed")
        backfill.read_again(session, deps, [one for one in followed if one.platform == platform])
        if followed or deps.settings.history.index_all:  # there may be new channels
            switching.align_soon(session, deps)

    await deps.db.call_with_retry(queue_passes)
    deps.work.wake()


async def place_changed(deps: HistoryDeps, place: Place) -> None:
    """Corvid may have been removed from the channel, or let back in."""

    def check_soon(session: Session) -> None:
        if is_followed(session, place) and not work.is_queued(session, ACCESS_JOB):
            work.add(session, ACCESS_JOB, {}, deps.clock.now(), order=ACCESS_JOB)

    await deps.db.call(check_soon)


async def check_access(deps: HistoryDeps, job: Job) -> None:
    """No event comes from a channel that Corvid cannot read, so its index would go stale."""
    followed = await deps.db.call(chat_index.channels, "followed")
    for platform in {channel.platform for channel in followed} & deps.outlets.keys():
        listed = await deps.outlets[platform].reader.channels("", joined=True)
        readable = {chat_index.audience_of(place) for place in listed}
        for channel in (one for one in followed if one.platform == platform):
            place = switching.place_of(channel)
            if channel.problem or not (place.parent or channel.audience in readable):
                await deps.db.call(_read_again, deps, channel.audience)
        await deps.db.call(backfill.read_soon, deps, platform)  # in case crashes set it aside


async def place_deleted(deps: HistoryDeps, place: Place) -> None:
    audience = chat_index.audience_of(place)
    theirs = col(IndexedMessage.audience) == audience
    if place.thread and place.thread != place.channel:
        # The message that a thread was started from outlives it, and the next pass finds it.
        unit = units.unit_of(place.thread, deps.clock.now())
        if await storing.withdraw_all(deps, theirs & (col(IndexedMessage.unit) == unit)):
            await deps.erasure.scrub()
    elif await deps.db.call(switching.abandon, deps, place):
        await switching.erase_unwanted(deps)


def is_followed(session: Session, place: Place) -> bool:
    return storing.is_followed(session, chat_index.audience_of(place))


def _store(
    session: Session,
    deps: HistoryDeps,
    place: Place,
    messages: Sequence[HistoryMessage],
    seen_at: datetime,
) -> storing.Stored:
    if not is_followed(session, place):
        return storing.Stored()
    stored = storing.store(session, deps, whole_channel(place), messages, seen_at)
    storing.forget_old_words(session, deps, stored.rewritten)
    if stored.has_files:
        backfill.read_soon(session, deps, place.platform)
    return stored


def _read_again(session: Session, deps: HistoryDeps, audience: str) -> None:
    if channel := session.get(IndexedChannel, audience):
        backfill.read_again(session, deps, [channel])
