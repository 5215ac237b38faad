"""Putting an export's channels in the index, where they are the same as if read live."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from sqlmodel import Session, col

from core.access.directory import note_place
from core.base.batching import batches
from core.history import backfill, storing
from core.history.deps import HistoryDeps
from core.history.transcript import channel_name
from core.search.reindex import embed_soon
from core.store import chat_index, controls
from core.store.chat_index import IndexedChannel, IndexedMessage
from core.types.history import HistoryMessage
from core.types.messages import Place

_AT_ONCE = 2000  # messages in one transaction, which a running Corvid's replies wait for


@dataclass(frozen=True)
class ExportedChannel:
    place: Place
    read: Callable[[], list[HistoryMessage]]  # blocks


@dataclass
class Imported:
    channels: int = 0
    messages: int = 0  # that were not there yet
    skipped: list[str] = field(default_factory=list)  # each names a channel, and why


async def import_channels(
    deps: HistoryDeps,
    export: str,
    channels: Iterable[ExportedChannel],
    progress: Callable[[str, float, int], None] = lambda *_: None,
) -> Imported:
    """`export` is the file's name. Safe to interrupt and to repeat."""
    result, wanted = Imported(), list(channels)
    live: dict[str, Place] = {}
    for platform in {one.place.platform for one in wanted} & deps.outlets.keys():
        live |= {one.channel: one for one in await deps.outlets[platform].reader.channels("")}
    for done, channel in enumerate(wanted):
        name, now = channel_name(channel.place), live.get(channel.place.channel)
        progress(name, done, len(wanted))
        if channel.place.visibility != "open" and not now:
            result.skipped.append(f"{name} is not open, and I can't check who is in it now")
        elif not await deps.db.call(_admit, deps, export, channel.place, now):
            result.skipped.append(f"{name} has had its index turned off by an admin")
        else:
            result.messages += await asyncio.to_thread(_store, deps, channel)
            result.channels += 1
    await deps.erasure.scrub()
    await embed_soon(deps.work)
    return result


async def remove_export(deps: HistoryDeps, export: str) -> int:
    """Returns how many channels came from it. Those that are also followed are read again."""
    theirs = [one for one in await deps.db.call(chat_index.channels) if one.export == export]
    for channel in theirs:
        is_imported = col(IndexedMessage.imported)
        await storing.withdraw_all(
            deps, is_imported & (IndexedMessage.audience == channel.audience)
        )
        await deps.db.call(_forget_export, deps, channel.audience)
    await deps.erasure.scrub()
    return len(theirs)


def _admit(
    session: Session, deps: HistoryDeps, export: str, exported: Place, now: Place | None
) -> bool:
    audience, place = chat_index.audience_of(exported), now or exported
    channel = session.get(IndexedChannel, audience)
    choice = controls.read(session, [f"{place.platform}:{place.channel}"]).get("indexing")
    if choice == "off" or (channel and channel.state == "erasing"):
        return False
    if now:
        note_place(session, now)
    channel = channel or IndexedChannel(
        audience=audience,
        platform=place.platform,
        place=place.model_dump(),
        state="imported",
        since=deps.clock.now(),
    )
    channel.export, channel.exported_open = export, exported.visibility == "open"
    session.add(channel)
    return True


def _store(deps: HistoryDeps, channel: ExportedChannel) -> int:
    added = 0
    for some in _by_thread(channel.read()):
        added += deps.db.run(storing.store, deps, channel.place, some, None).added
    deps.db.run(_check_if_followed, deps, chat_index.audience_of(channel.place))
    return added


def _by_thread(messages: list[HistoryMessage]) -> Iterator[list[HistoryMessage]]:
    """Batches that keep a thread together, so that its document is written once."""
    ordered = sorted(messages, key=lambda one: (one.thread, one.sent_at))
    yield from map(list, batches(ordered, _AT_ONCE))


def _check_if_followed(session: Session, deps: HistoryDeps, audience: str) -> None:
    """The export may hold what has been deleted since."""
    if (channel := session.get(IndexedChannel, audience)) and channel.state == "followed":
        backfill.read_again(session, deps, [channel])


def _forget_export(session: Session, deps: HistoryDeps, audience: str) -> None:
    channel = session.get(IndexedChannel, audience)
    if channel and channel.state == "imported":
        session.delete(channel)
    elif channel:
        channel.export, channel.exported_open = "", False
        _check_if_followed(session, deps, audience)
