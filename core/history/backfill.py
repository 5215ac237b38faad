"""Reading indexed channels in the background, the newest first, within the platforms' limits.

The same pass reads a channel's past, and finds what changed while Corvid heard nothing.
"""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlmodel import Session, col, func, select, update

from core.history import shared_files, storing, units
from core.history.deps import HistoryDeps
from core.history.places import whole_channel
from core.search.reindex import embed_soon
from core.store import chat_index, work
from core.store.chat_index import IndexedChannel, IndexedMessage, PendingRead
from core.store.database import DatabaseUnavailable
from core.types.history import Page, Thread
from core.types.messages import Place, message_ref
from core.types.outlet import Undeliverable
from core.work.job import Job, Later

log = logging.getLogger(__name__)

READ_JOB = "read_chat_history"
_PAGE = 500
_MINUTE = timedelta(minutes=1)
_SLICE = timedelta(seconds=10)  # then other background work gets its turn
_MAX_FAILURES = 8


def read_again(session: Session, deps: HistoryDeps, channels: Sequence[IndexedChannel]) -> None:
    """Queue a whole pass. It covers the stored threads too, which may be gone from the platform."""
    now = deps.clock.now()
    for channel in channels:
        channel.problem = ""
        stored = select(IndexedMessage.thread, func.max(IndexedMessage.sent_at)).where(
            IndexedMessage.audience == channel.audience,
            IndexedMessage.thread != "",
            ~col(IndexedMessage.imported),
        )
        threads = [("", now), *session.exec(stored.group_by(IndexedMessage.thread))]
        reads = [
            PendingRead(audience=channel.audience, kind="page", thread=thread, at=at)
            for thread, at in threads
        ]
        chat_index.queue(session, reads)
        read_soon(session, deps, channel.platform)


def read_soon(session: Session, deps: HistoryDeps, platform: str) -> None:
    """One job for each platform, so that all its channels share one allowance."""
    if not work.is_queued(session, order := f"{READ_JOB}:{platform}"):
        work.add(session, READ_JOB, {"platform": platform}, deps.clock.now(), order=order)


async def read_pending(deps: HistoryDeps, job: Job) -> None:
    platform, began = job.payload["platform"], deps.clock.now()
    if not (outlet := deps.outlets.get(platform)):
        raise Later(began + _MINUTE)  # This process lacks its tokens, and another may not.
    minute_from = datetime.fromisoformat(job.state.get("minute_from", began.isoformat()))
    reads = job.state.get("reads", 0)
    if began - minute_from >= _MINUTE:
        minute_from, reads = began, 0
    while pending := await deps.db.call(_next_read, platform):
        if reads >= outlet.reader.reads_per_minute:
            raise Later(minute_from + _MINUTE)
        if deps.clock.now() - began > _SLICE:
            raise Later(deps.clock.now() + timedelta(seconds=1))
        reads += 1
        await job.save({"minute_from": minute_from.isoformat(), "reads": reads})
        try:
            await perform(deps, *pending)
        except DatabaseUnavailable:
            raise
        except Undeliverable as refusal:
            await _give_up(deps, *pending, str(refusal))
        except Exception as error:
            log.warning("Reading a channel's history waits after %s.", type(error).__name__)
            await deps.db.call(_note_failure, pending[1])
            wait = timedelta(seconds=5 * 2 ** pending[1].failures)
            raise Later(deps.clock.now() + wait) from error


async def perform(deps: HistoryDeps, channel: Place, read: PendingRead) -> None:
    reader, read_at = deps.outlets[channel.platform].reader, deps.clock.now()
    oldest = storing.oldest_kept(deps)
    if read.kind == "file":
        await shared_files.take_in(deps, channel, read)
    elif read.kind == "threads":
        await deps.db.call(_queue_threads, read, await reader.threads(channel, oldest))
    else:
        place = channel.model_copy(update={"kind": "thread", "thread": read.thread})
        page = await reader.page(
            place if read.thread else channel, oldest, None, read.cursor, _PAGE
        )
        edges = [reader.time_of(id) if id else None for id in (page.next, read.cursor)]
        stored = await deps.db.call(_take_page, deps, channel, read, page, edges, read_at)
        await settle(deps, stored)


async def check_talk(deps: HistoryDeps, channel: Place, since: datetime, until: datetime) -> None:
    """Read again, out of turn, the messages outside threads between these times."""
    reader, read_at = deps.outlets[channel.platform].reader, deps.clock.now()
    page = await reader.page(channel, since, until, limit=_PAGE)
    edges = [reader.time_of(page.next) if page.next else since, until]
    stored = await deps.db.call(_reconcile, deps, channel, "", page, edges, read_at)
    await settle(deps, stored)


async def settle(deps: HistoryDeps, stored: storing.Stored) -> None:
    if stored.rewritten:
        await storing.scrub_soon(deps)
    if stored.is_news:
        await embed_soon(deps.work)


def _next_read(session: Session, platform: str) -> tuple[Place, PendingRead] | None:
    rows = select(IndexedChannel, PendingRead).where(
        IndexedChannel.audience == PendingRead.audience,
        IndexedChannel.platform == platform,
        IndexedChannel.state == "followed",
        IndexedChannel.problem == "",
    )
    is_file = col(PendingRead.kind) == "file"  # last, since OCR is slow
    first = rows.order_by(col(PendingRead.failures), is_file, col(PendingRead.at).desc()).limit(1)
    found = session.exec(first).first()
    return (whole_channel(Place.model_validate(found[0].place)), found[1]) if found else None


def _take_page(
    session: Session,
    deps: HistoryDeps,
    channel: Place,
    read: PendingRead,
    page: Page,
    edges: Sequence[datetime | None],
    read_at: datetime,
) -> storing.Stored:
    if not storing.is_followed(session, read.audience):
        return storing.Stored()
    stored = _reconcile(session, deps, channel, read.thread, page, edges, read_at)
    _queue_threads(session, read, page.threads or [])
    if edges[0]:
        older = read.model_dump() | {"cursor": page.next, "at": edges[0], "failures": 0}
        chat_index.queue(session, [PendingRead.model_validate(older)])
    if page.threads is None and not (read.thread or read.cursor):
        chat_index.queue(session, [PendingRead(audience=read.audience, kind="threads", at=read.at)])
    return stored


def _reconcile(
    session: Session,
    deps: HistoryDeps,
    channel: Place,
    thread: str,
    page: Page,
    edges: Sequence[datetime | None],
    read_at: datetime,
) -> storing.Stored:
    """Store a page, and erase the stored messages between its edges that it no longer has."""
    audience, (after, before) = chat_index.audience_of(channel), edges
    if not storing.is_followed(session, audience):
        return storing.Stored()
    stored = storing.store(session, deps, channel, page.messages, read_at)
    if stored.has_files:
        read_soon(session, deps, channel.platform)
    sent_at = col(IndexedMessage.sent_at)
    rows = select(IndexedMessage.ref, IndexedMessage.imported, sent_at).where(
        IndexedMessage.audience == audience,
        IndexedMessage.unit == units.unit_of(thread, read_at)
        if thread
        else IndexedMessage.thread == "",
        IndexedMessage.changed_at < read_at,  # or an event brought it while the page was on its way
        *([sent_at > after] if after else []),
        *([sent_at < before] if before else []),
    )
    present = {message_ref(channel, one.id) for one in page.messages}
    # An export may reach further back than the platform now shows.
    shown_from = page.messages[0].sent_at if page.messages else read_at
    gone = [
        ref
        for ref, imported, at in session.exec(rows)
        if ref not in present and not (imported and at < shown_from)
    ]
    storing.forget_old_words(session, deps, stored.rewritten)
    if gone:
        deps.erasure.apply(session, gone)
    stored.rewritten += gone
    return stored


def _queue_threads(session: Session, read: PendingRead, threads: Sequence[Thread]) -> None:
    if storing.is_followed(session, read.audience):
        chat_index.finish(session, read)
        reads = [
            PendingRead(
                audience=read.audience, kind="page", thread=one.place.thread, at=one.last_at
            )
            for one in threads
        ]
        chat_index.queue(session, reads)


async def _give_up(deps: HistoryDeps, channel: Place, read: PendingRead, problem: str) -> None:
    """A thread or a file is skipped. A channel waits, and is emptied if it is gone or hidden."""
    if read.kind != "page" or read.thread:
        await deps.db.call(chat_index.finish, read)
        return
    if await deps.outlets[channel.platform].describe(channel) is None:
        read_live = ~col(IndexedMessage.imported) & (col(IndexedMessage.audience) == read.audience)
        if await storing.withdraw_all(deps, read_live):
            await deps.erasure.scrub()
    theirs = update(IndexedChannel).where(col(IndexedChannel.audience) == read.audience)
    await deps.db.call(lambda session: session.exec(theirs.values(problem=problem)))


def _note_failure(session: Session, read: PendingRead) -> None:
    """Only a file is given up on: it may be one that always fails."""
    key = (read.audience, read.kind, read.thread, read.cursor)
    if read.kind == "file" and read.failures >= _MAX_FAILURES:
        chat_index.finish(session, read)
    elif row := session.get(PendingRead, key):
        row.failures = min(row.failures + 1, _MAX_FAILURES)
