"""Turning the index on and off. An admin's choice is stored at once, and a job carries it out."""

import logging
from typing import Any

from sqlmodel import Session, col, delete, select

from core.access.directory import note_place
from core.base.errors import CorvidError
from core.history import backfill, storing
from core.history.deps import HistoryDeps
from core.history.places import whole_channel
from core.history.rights import is_reading_off
from core.store import audit, chat_index, controls, work
from core.store.audit import AuditEvent
from core.store.chat_index import IndexedChannel, IndexedMessage, PendingRead
from core.store.controls import Control
from core.types.messages import CHAT_PLATFORMS, Address, Place
from core.types.outlet import Reply, Undeliverable
from core.work.job import Job

log = logging.getLogger(__name__)

ALIGN_JOB = "align_chat_index"
_NOTICE = (
    "An admin has turned on my index of this channel. I keep its past and new messages and files "
    "{kept}, to answer only those who can read them here. Edits and deletions follow. "
    "To keep your own messages out, use `{prefix}history out`."
)
_UNANNOUNCED = (
    "I can't post the notice there, so I have not begun. "
    "Let me post, or in a forum use `admin history on` in one of its posts."
)


def switch(
    session: Session,
    deps: HistoryDeps,
    place: Place,
    on: bool,
    whole_server: bool = False,
    actor: str = "",
) -> None:
    """Off stops searches at once, and the erasing follows. Off for a server covers all in it."""
    if place.kind == "dm" or place.platform not in CHAT_PLATFORMS or not place.space:
        raise CorvidError("Use this in the channel or server that it should apply to.")
    if on and is_reading_off(session, deps.settings, place):
        raise CorvidError("Reading is turned off here. Use `admin reading on` first.")
    subject = f"{place.platform}:{place.space if whole_server else place.channel}"
    controls.put(session, subject, "indexing", "on" if on else "off")
    if not on:
        for channel in chat_index.channels(session):
            there = place_of(channel)
            is_in_server = whole_server and there.space == place.space
            if is_in_server or channel.audience == chat_index.audience_of(place):
                channel.state = "erasing"
                if _choices(session, there)[0] == "on":
                    controls.clear(session, f"{there.platform}:{there.channel}", "indexing")
    elif is_wanted(session, deps, place):
        begin(session, deps, place)
    now, action = deps.clock.now(), f"history_{'on' if on else 'off'}"
    audit.record(session, AuditEvent(at=now, action=action, actor=actor, subject=subject))
    align_soon(session, deps)


def is_wanted(session: Session, deps: HistoryDeps, place: Place) -> bool:
    """A channel's own switch outranks its server's. A private thread needs its own."""
    own, servers = _choices(session, place)
    by_default = servers == "on" if servers else deps.settings.history.index_all
    is_on = own == "on" if own or place.parent else by_default
    return is_on and not is_reading_off(session, deps.settings, whole_channel(place))


def begin(session: Session, deps: HistoryDeps, place: Place) -> None:
    audience = chat_index.audience_of(place)
    channel = session.get(IndexedChannel, audience)
    if channel and channel.state in ("followed", "erasing"):  # the job begins after erasing
        return
    if place.name:
        note_place(session, place)
    fields: dict[str, Any] = {
        "place": place.model_dump(),
        "state": "new",
        "since": deps.clock.now(),
        "problem": "",
    }
    if channel:
        channel.sqlmodel_update(fields)
    else:
        session.add(IndexedChannel(audience=audience, platform=place.platform, **fields))


def abandon(session: Session, deps: HistoryDeps, place: Place) -> bool:
    """Of a channel that was deleted. True if it has an index to erase."""
    controls.clear(session, f"{place.platform}:{place.channel}", "indexing")
    if channel := session.get(IndexedChannel, chat_index.audience_of(place)):
        channel.state = "erasing"
        align_soon(session, deps)
    return channel is not None


def align_soon(session: Session, deps: HistoryDeps) -> None:
    if not work.is_queued(session, ALIGN_JOB):
        work.add(session, ALIGN_JOB, {}, deps.clock.now(), order=ALIGN_JOB)


async def align(deps: HistoryDeps, job: Job) -> dict[str, Any]:
    """Erase what is switched off or too old, and begin what is switched on."""
    erased = await erase_unwanted(deps)
    for platform in CHAT_PLATFORMS:
        if platform in deps.outlets:
            await _find_channels(deps, platform)
    await announce_new(deps)
    return {"messages_erased": erased}


async def begin_if_wanted(deps: HistoryDeps, place: Place) -> None:
    """For a channel that is new, or newly open to Corvid, where the whole server is indexed."""

    def is_due(session: Session) -> bool:
        channel = session.get(IndexedChannel, chat_index.audience_of(place))
        return (not channel or channel.state == "imported") and is_wanted(session, deps, place)

    def write(session: Session) -> None:
        if is_due(session):
            begin(session, deps, whole_channel(place))
            align_soon(session, deps)

    if await deps.db.call(is_due) and await deps.directory.servers.serves(place):
        await deps.db.call(write)


async def erase_unwanted(deps: HistoryDeps) -> int:
    erased, oldest = 0, storing.oldest_kept(deps)
    for channel in await deps.db.call(chat_index.channels):
        theirs = col(IndexedMessage.audience) == channel.audience
        if channel.state == "erasing":
            erased += await storing.withdraw_all(deps, theirs)
            await deps.db.call(_drop, deps, channel.audience)
        elif oldest:
            erased += await storing.withdraw_all(
                deps, theirs & (col(IndexedMessage.sent_at) < oldest)
            )
    if erased:
        await deps.erasure.scrub()
    return erased


async def announce_new(deps: HistoryDeps) -> None:
    """No channel is read before its people have been told."""
    for channel in await deps.db.call(chat_index.channels, "new"):
        if channel.platform in deps.outlets:
            was_told = await _announce(deps, channel)
            await deps.db.call(_follow, deps, channel.audience, was_told)
            deps.work.wake()


def place_of(channel: IndexedChannel) -> Place:
    return Place.model_validate(channel.place)


def _choices(session: Session, place: Place) -> tuple[str, str]:
    """The channel's switch and the server's."""
    own, servers = (
        controls.read(session, [f"{place.platform}:{subject}"]).get("indexing", "")
        for subject in (place.channel, place.space)
    )
    return own, servers


def _drop(session: Session, deps: HistoryDeps, audience: str) -> None:
    channel = session.get(IndexedChannel, audience)
    if channel is None or channel.state != "erasing":
        return
    session.exec(delete(PendingRead).where(col(PendingRead.audience) == audience))
    session.delete(channel)
    session.flush()
    if _choices(session, place := place_of(channel))[0] == "on":  # again, while it was erased
        begin(session, deps, place)


async def _find_channels(deps: HistoryDeps, platform: str) -> None:
    def is_any_on(session: Session) -> bool:
        on = select(Control.subject).where(Control.name == "indexing", Control.value == "on")
        return any(subject.startswith(f"{platform}:") for subject in session.exec(on))

    if deps.settings.history.index_all or await deps.db.call(is_any_on):
        for place in await deps.outlets[platform].reader.channels("", joined=True):
            await begin_if_wanted(deps, place)


async def _announce(deps: HistoryDeps, channel: IndexedChannel) -> bool:
    place, days = place_of(channel), deps.settings.history.retention_days
    text = _NOTICE.format(
        kept=f"for {days:,} days" if days else "until an admin turns it off",
        prefix="/corvid " if place.platform == "slack" else "/",
    )
    key = f"{channel.audience}:{channel.since.timestamp():.3f}"
    # A forum takes no messages, but its posts do.
    for where in dict.fromkeys([whole_channel(place), place]):
        try:
            await deps.delivery.send(Address(place=where, user_id=""), Reply(text), key)
        except Undeliverable as error:
            log.info("The notice of indexing was not posted. %s", error)
        else:
            return True
    return False


def _follow(session: Session, deps: HistoryDeps, audience: str, was_told: bool) -> None:
    channel = session.get(IndexedChannel, audience)
    if channel is None or channel.state != "new":
        return
    channel.problem = "" if was_told else _UNANNOUNCED
    if was_told:
        channel.state = "followed"
        backfill.read_again(session, deps, [channel])
