"""Searching indexed chat and team notes, by the rights of the moment."""

import asyncio
import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from zoneinfo import ZoneInfo

from sqlmodel import Session, col, select

from core.history import backfill, ranking, sources, storing, transcript, units
from core.history.deps import HistoryDeps
from core.history.places import whole_channel
from core.history.ranking import Match
from core.history.rights import Rights
from core.history.sources import Granted, Source
from core.llm.tokens import estimate
from core.search.embeddings import Vectors
from core.search.filters import Filter
from core.store import chat_index
from core.store.chat_index import IndexedMessage, PendingRead
from core.store.chunks import StoredChunk
from core.store.documents import Document
from core.text.times.periods import Period
from core.text.words import words
from core.types.events import Evidence
from core.types.messages import Place

log = logging.getLogger(__name__)

_ROUNDS = 6  # of searching again without the channels that turned out to be closed
_SPARE = 5  # matches beyond the limit, for those that turn out to be shown already
_TOKENS_A_RESULT = 600
_BEHIND_BEST = 0.7  # a result that trails the first by more adds tokens, and seldom the answer
_CHECK_SECONDS = 4


@dataclass(frozen=True)
class Query:
    text: str
    limit: int
    tokens: int  # for all results together
    vector: Vectors | None = None
    period: Period = field(default_factory=Period)
    strict: bool = True  # leave out what does not bear on it
    without: Collection[str] = ()  # the refs of messages that the prompt already holds


@dataclass(frozen=True)
class _Hit:
    chunk: StoredChunk
    score: float
    document: Document
    granted: Granted


async def search(rights: Rights, among: Collection[Source], query: Query) -> list[Evidence]:
    """Threads, stretches of talk, shared files and notes, the best first."""
    found: list[Evidence] = []
    shown, room, zone = set(query.without), query.tokens, ZoneInfo(rights.caller.timezone)
    for hit in await _hits(rights, among, query):
        tokens = min(_TOKENS_A_RESULT, room)
        if len(found) == query.limit or tokens < _TOKENS_A_RESULT // 6:
            break
        if query.strict and found and hit.score < (found[0].score or 0) - _BEHIND_BEST:
            break
        # A file has many passages, and a few hours of talk have many subjects.
        is_whole = hit.document.kind == "note" or hit.chunk.source == units.THREAD
        if (is_whole and hit.document.ref in shown) or not await _is_current(rights, hit):
            continue
        if passage := await rights.deps.db.call(_passage, hit, shown, zone, tokens):
            passage.ref, passage.score = hit.document.ref, round(hit.score, 3)
            passage.quotes += sources.refs_of(hit.granted)
            found.append(passage)
            shown |= passage.refs
            room -= estimate(passage.text)
    return found


async def _hits(rights: Rights, among: Collection[Source], query: Query) -> list[_Hit]:
    deps, wanted = rights.deps, {source.audience: source for source in among}
    if not (wanted and words(query.text)):
        return []
    vector = await deps.index.vector_for(query.text) if query.vector is None else query.vector
    grants: dict[str, Granted | None] = {}
    matches: list[Match] = []
    for _ in range(_ROUNDS):
        allowed = [name for name in wanted if grants.get(name, True)]
        matches = await deps.index.executor.call(_matches, deps, allowed, query, vector)
        unchecked = list({match.chunk.audience for match in matches} - grants.keys())
        checks = await asyncio.gather(*(sources.confirm(rights, wanted[one]) for one in unchecked))
        grants |= dict(zip(unchecked, checks, strict=True))
        if all(checks):
            break
    documents = await deps.db.call(_documents, matches) if matches else {}
    return [
        _Hit(match.chunk, match.score, document, granted)
        for match in matches
        if (document := documents.get(match.chunk.document_id))
        and (granted := grants[match.chunk.audience])
        and _is_within(rights, document, granted)
    ]


def _matches(
    deps: HistoryDeps, audiences: Collection[str], query: Query, vector: Vectors | None
) -> list[Match]:
    only = Filter(since=query.period.since, until=query.period.until)
    if (searchable := deps.index.catalog.searchable(audiences, (), only)) is None:
        return []
    matches = ranking.rank(deps, searchable, query.text, vector, query.limit + _SPARE)
    return [match for match in matches if match.is_relevant or not query.strict]


def _is_within(rights: Rights, document: Document, granted: Granted) -> bool:
    if document.kind == "note":
        return granted.reach != "export" and not rights.caller.in_help_desk
    is_file = document.location.startswith("file:")
    return granted.reach == "everything" or (granted.reach == "export" and not is_file)


def _documents(session: Session, matches: list[Match]) -> dict[int, Document]:
    ids = [match.chunk.document_id for match in matches]
    return {one.id: one for one in session.exec(select(Document).where(col(Document.id).in_(ids)))}


async def _is_current(rights: Rights, hit: _Hit) -> bool:
    """Read again what may have changed while Corvid was away. What can't be checked stays out."""
    deps, place = rights.deps, hit.granted.place
    if place is None or hit.document.kind == "note":
        return True
    channel, anchor = whole_channel(place), await deps.db.call(_anchor, hit)
    if anchor is None or (outlet := deps.outlets.get(place.platform)) is None:
        return anchor is not None
    thread = channel.model_copy(update={"kind": "thread", "thread": anchor.thread})
    try:
        async with asyncio.timeout(_CHECK_SECONDS):
            if rights.caller.in_help_desk and anchor.thread:
                is_asked_in = anchor.thread == rights.message.place.thread
                if is_asked_in or await outlet.reader.is_unsolved(thread):
                    return False
            await _read_if_due(rights, channel, anchor)
    except Exception as error:
        log.warning("Leaving out chat that could not be checked (%s).", type(error).__name__)
        return False
    return True


async def _read_if_due(rights: Rights, channel: Place, anchor: IndexedMessage) -> None:
    deps = rights.deps
    while read := await deps.db.call(_read_due_for, anchor):
        if not anchor.thread:
            around = units.SPAN + timedelta(seconds=1)
            await backfill.check_talk(
                deps, channel, anchor.sent_at - around, anchor.sent_at + around
            )
            return
        await backfill.perform(deps, channel, read)


def _read_due_for(session: Session, message: IndexedMessage) -> PendingRead | None:
    reads = select(PendingRead).where(
        PendingRead.audience == message.audience,
        PendingRead.kind == "page",
        PendingRead.thread == message.thread,
    )
    if not storing.is_followed(session, message.audience):
        return None
    due = reads if message.thread else reads.where(PendingRead.at >= message.sent_at - units.SPAN)
    return session.exec(due).first()


def _anchor(session: Session, hit: _Hit) -> IndexedMessage | None:
    """The message that the chunk begins with, or that the file came with."""
    audience, location = hit.document.audience, hit.document.location
    if location.startswith("file:") and hit.granted.place:
        return session.get(IndexedMessage, units.message_of_file(hit.granted.place, location))
    rows = chat_index.of_units(session, audience, [location])
    linked = next((row for row in rows if row.link == hit.chunk.link), None)
    return linked or next(iter(rows if hit.chunk.source == units.THREAD else ()), None)


def _passage(
    session: Session, hit: _Hit, shown: set[str], zone: ZoneInfo, tokens: int
) -> Evidence | None:
    """Made from the messages as they are stored now, which a check may just have changed."""
    chunk, place = hit.chunk, hit.granted.place
    where = transcript.channel_name(whole_channel(place)) if place else ""
    if hit.document.kind == "note":
        source = f"Team note {hit.document.id}{f' in {where}' if where else ''}"
        day = f"{hit.document.updated_at.astimezone(zone):%Y-%m-%d}"
        return Evidence(
            kind="document", text=chunk.text, source=source, author=chunk.author, date=day
        )
    if not (anchor := _anchor(session, hit)):
        return None
    if hit.document.location.startswith("file:"):
        shared = transcript.passage(f"{chunk.source} in {where}", [], anchor, zone, tokens)
        shared.text, shared.title, shared.page = chunk.text, chunk.heading or "", chunk.page
        shared.quotes = [anchor.ref]
        if hit.document.unread:
            shared.text += f"\n(Not read from this file: {'; '.join(hit.document.unread)}.)"
        return shared if session.get(Document, hit.document.id) else None
    rows = chat_index.of_units(session, anchor.audience, [anchor.unit])
    if hit.granted.reach == "export":
        rows = [row for row in rows if row.imported]
    matched = next((run for run in units.stretches(rows) if anchor in run), [])
    if not (matched := [row for row in matched if row.ref not in shown]):
        return None
    chosen = _widened([row for row in rows if row.ref not in shown], matched, tokens)
    passage = transcript.passage(where, chosen, matched[0], zone, tokens // 2)
    passage.quotes = [row.ref for row in chosen]
    if anchor.thread and len(chosen) < len(rows):
        passage.title = f"part of a thread of {len(rows)} messages: {rows[0].link}"
    return passage


def _widened(
    rows: Sequence[IndexedMessage], matched: list[IndexedMessage], tokens: int
) -> list[IndexedMessage]:
    """What matched, then a thread's root and its end, where things are settled, then the rest."""
    first, last = rows.index(matched[0]), rows.index(matched[-1])
    after, before = range(last + 1, len(rows)), range(first - 1, -1, -1)
    if matched[0].thread:
        order = [0, *after[:2], *after[-2:], *after, *before]
    else:
        order = [*_until_pause(rows, after, -1), *_until_pause(rows, before, 1)]
    chosen = set(range(first, last + 1))
    room = tokens - sum(_size(rows[at], tokens) for at in chosen)
    for at in order:
        if at not in chosen and _size(rows[at], tokens) <= room:
            room -= _size(rows[at], tokens)
            chosen.add(at)
    return [rows[at] for at in sorted(chosen)]


def _until_pause(rows: Sequence[IndexedMessage], positions: range, back: int) -> list[int]:
    near = []
    for at in positions:
        if abs(rows[at].sent_at - rows[at + back].sent_at) > units.PAUSE:
            break
        near.append(at)
    return near


def _size(row: IndexedMessage, tokens: int) -> int:
    return min(estimate(row.text), tokens // 2) + transcript.LINE_TOKENS
