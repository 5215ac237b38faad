"""Reading a channel or thread live, replies included. The caller has checked the rights."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from operator import attrgetter

from sqlmodel import Session

from core.history.deps import HistoryDeps
from core.history.transcript import masked
from core.store import derivations, posts
from core.text.times.periods import Period
from core.types.history import ChatReader, HistoryMessage
from core.types.messages import Place, message_ref

_by_time = attrgetter("sent_at", "id")


@dataclass(frozen=True)
class Reading:
    place: Place
    messages: list[HistoryMessage]  # those of the period, oldest first
    roots: dict[str, HistoryMessage]  # of threads, by id, and perhaps older than the period
    refs: dict[str, str]  # by message id
    begins_at: datetime | None  # set if the period has earlier messages than these

    def without_oldest(self) -> "Reading | None":
        """About a tenth shorter. None if all that is left was sent at one moment."""
        times = sorted({one.sent_at for one in self.messages})
        if len(times) < 2:
            return None
        edge = times[max(1, len(times) // 10)]
        kept = [one for one in self.messages if one.sent_at >= edge]
        return replace(self, messages=kept, begins_at=edge)

    def conversations(self) -> list[list[HistoryMessage]]:
        """Each thread with its root first, and each other message alone, oldest first."""
        groups: dict[str, list[HistoryMessage]] = defaultdict(list)
        for message in self.messages:
            thread = message.id if message.id in self.roots else message.thread
            if thread in self.roots and not groups[thread] and message.id != thread:
                groups[thread].append(self.roots[thread])
            groups[thread or message.id].append(message)
        return list(groups.values())


async def read(
    deps: HistoryDeps,
    place: Place,
    period: Period,
    limit: int,
    *,
    without: str = "",
    max_threads: int | None = None,
) -> Reading:
    """The newest `limit` messages, less the one `without` and those that were forgotten.

    Each thread costs a call, so the reading also begins where `max_threads` are used up.
    """
    reader = deps.outlets[place.platform].reader
    found = {one.id: one for one in await newest(reader, place, period, limit)}
    is_channel = not place.thread and place.kind != "dm"
    edge = _edge(found.values(), period, limit)
    threads = await reader.threads(place, edge or period.since, period.until) if is_channel else []
    # Those that go on past the period were counted for a later page, and must not stall this one.
    ends = [thread.last_at for thread in threads if thread.last_at in period]
    floor = _edge_of_times(ends, max_threads) if max_threads else None
    edge = _later(edge, floor)
    for thread in threads:
        if edge and thread.last_at < edge:
            break
        found |= {one.id: one for one in await newest(reader, thread.place, period, limit)}
        edge = _later(_edge(found.values(), period, limit), edge)
    refs = await deps.db.call(unerased_refs, place, list(found.values()))
    # In a channel Corvid's own posts, such as the last digest, are not what happened there.
    kept = [
        masked(deps.redact, one)
        for one in sorted(found.values(), key=_by_time)
        if one.id in refs and one.id != without and not (is_channel and one.is_own)
    ]
    within = [one for one in kept if one.sent_at in Period(edge or period.since, period.until)]
    roots = {one.id: one for one in kept if one.thread == one.id}
    return Reading(place, within, roots, refs, begins_at=edge)


async def newest(
    reader: ChatReader, place: Place, period: Period, limit: int
) -> list[HistoryMessage]:
    """More than `limit` messages if there are, oldest first. A thread's root is among them."""
    found: list[HistoryMessage] = []
    before = ""
    while True:
        page = await reader.page(place, period.since, period.until, before, limit + 1)
        found[:0] = page.messages
        if not (before := page.next):
            return found
        if _edge(found, period, limit):
            break
    if place.thread:
        found[:0] = (await reader.page(place, until=found[0].sent_at, before=place.thread)).messages
    return found


def unerased_refs(session: Session, place: Place, messages: list[HistoryMessage]) -> dict[str, str]:
    """Each message's ref by its id. What was forgotten stays out, though the platform has it."""
    refs = {}
    for message in messages:
        turn_id = posts.reply_key_of(session, message.id) if message.is_own else None
        refs[message.id] = f"turn:{turn_id}" if turn_id else message_ref(place, message.id)
    erased = derivations.erased_among(session, refs.values())
    return {message_id: ref for message_id, ref in refs.items() if ref not in erased}


def _edge(messages: Iterable[HistoryMessage], period: Period, limit: int) -> datetime | None:
    return _edge_of_times([one.sent_at for one in messages if one.sent_at in period], limit)


def _edge_of_times(times: list[datetime], limit: int) -> datetime | None:
    """When the newest `limit` begin, if there are earlier ones. It never parts equal times."""
    if len(times) <= limit:
        return None
    edge = sorted(times)[-limit]
    return edge if min(times) < edge else None


def _later(*edges: datetime | None) -> datetime | None:
    return max(filter(None, edges), default=None)
