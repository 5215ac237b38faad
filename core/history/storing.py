"""Putting messages in the index and taking them out, each in one transaction."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import groupby
from operator import attrgetter
from typing import Any

from sqlalchemy import ColumnElement
from sqlmodel import Session, col, delete, insert, select

from core.base.batching import sql_batches
from core.history import units
from core.history.deps import HistoryDeps
from core.history.transcript import masked
from core.store import chat_index, derivations, documents, turns, work
from core.store.chat_index import IndexedChannel, IndexedMessage, PendingRead
from core.store.controls import Control
from core.store.sharing import advisory_lock
from core.types.history import HistoryMessage
from core.types.messages import Place, message_ref

_ERASED_AT_ONCE = 500  # replies wait for the database no longer than one batch takes
_LARGE = 20_000  # messages
_SCRUB_WITHIN = timedelta(minutes=10)
_EVER = datetime.min.replace(tzinfo=UTC)


@dataclass
class Stored:
    added: int = 0
    rewritten: list[str] = field(default_factory=list)  # refs of those whose old words are gone
    has_files: bool = False  # that wait to be read

    @property
    def is_news(self) -> bool:
        return bool(self.added or self.rewritten)


def store(
    session: Session,
    deps: HistoryDeps,
    place: Place,
    messages: Sequence[HistoryMessage],
    read_at: datetime | None,
) -> Stored:
    """Add or update messages as they were at `read_at`. With None, they are from an export."""
    audience = chat_index.audience_of(place)
    lock(session, audience)
    wanted = _wanted(session, deps, place, messages)
    roots = {message_ref(place, one.thread): one.thread for one in wanted.values() if one.thread}
    result, changed, new = Stored(), set(), []
    if read_at:  # such as one that was edited into a question to Corvid
        unwanted = by_ref(session, {message_ref(place, one.id) for one in messages} - wanted.keys())
        result.rewritten += [row.ref for row in unwanted]
        remove(session, unwanted)
    known = {row.ref: row for row in by_ref(session, wanted.keys() | roots.keys())}
    for ref, thread in roots.items():
        # A message learns from its first reply that it is a thread's root.
        if (root := known.get(ref)) and not root.thread:
            changed |= {root.unit, units.unit_of(thread, root.sent_at)}
            root.thread, root.unit = thread, units.unit_of(thread, root.sent_at)
    for ref, message in wanted.items():
        values = _values(place, message, roots.get(ref, message.thread), read_at)
        row = known.get(ref)
        if row is None:
            new.append(values)
            changed.add(values["unit"])
        elif read_at is None and not row.imported:
            row.imported = True
        is_newer = row is not None and values["changed_at"] > row.changed_at
        if row and is_newer and row.text != message.text:
            row.text, row.changed_at = message.text, values["changed_at"]
            changed.add(row.unit)
            result.rewritten.append(ref)
        if read_at and values["files"] != (row.files if row else "") and (is_newer or not row):
            if row:
                _erase_files(session, audience, [row])
                row.files = values["files"]
            _queue_files(session, audience, ref, message)
            result.has_files = True
    if new:
        session.connection().execute(insert(IndexedMessage), new)
    result.added = len(new)
    units.rebuild(session, audience, changed)
    return result


def remove(session: Session, rows: Sequence[IndexedMessage]) -> None:
    """With their files."""
    by_audience = attrgetter("audience")
    for audience, group in groupby(sorted(rows, key=by_audience), by_audience):
        own = list(group)
        lock(session, audience)
        _erase_files(session, audience, own)
        for some in sql_batches([row.ref for row in own]):
            session.exec(delete(IndexedMessage).where(col(IndexedMessage.ref).in_(some)))
        units.rebuild(session, audience, {row.unit for row in own})


async def withdraw_all(deps: HistoryDeps, which: ColumnElement[bool]) -> int:
    """Returns how many messages went. Scrub afterwards."""

    def withdraw_some(session: Session) -> int:
        rows = select(IndexedMessage).where(which).limit(_ERASED_AT_ONCE)
        _withdraw(session, deps, found := list(session.exec(rows)))
        return len(found)

    erased = 0
    while count := await deps.db.call(withdraw_some):
        erased += count
    return erased


def _withdraw(session: Session, deps: HistoryDeps, rows: Sequence[IndexedMessage]) -> None:
    """`remove`, along with the copies in traces. The messages may be indexed again one day."""
    refs = []
    for audience in {row.audience for row in rows}:
        own = [row for row in rows if row.audience == audience]
        locations = {*(row.unit for row in own), *units.files_of(own)}
        refs += [f"document:{id}" for id in units.document_ids(session, audience, locations)]
    quoted = derivations.sources_of(session, derivations.children_of(session, refs))
    deps.erasure.apply(session, quoted.intersection(refs))
    remove(session, rows)


def erase_messages(session: Session, ids: Sequence[str]) -> None:
    """The eraser for messages that were deleted or forgotten."""
    remove(session, by_ref(session, [f"message:{id}" for id in ids]))


def forget_old_words(session: Session, deps: HistoryDeps, edited: Collection[str]) -> None:
    """From the traces that read these messages. What their authors asked of Corvid is not ours."""
    for ref in edited:
        children = derivations.children_of(session, [ref])
        if children and not turns.answered_among(session, [ref]):
            deps.erasure.apply_edit(session, ref, ())


async def scrub_soon(deps: HistoryDeps) -> None:
    """Scrubbing rewrites the keyword index while replies wait, so a large one does it seldom."""

    def put_off(session: Session) -> bool:
        beyond = select(IndexedMessage.ref).offset(_LARGE).limit(1)
        is_large = session.exec(beyond).first() is not None
        if is_large and not work.is_queued(session, "scrub"):
            now = deps.clock.now()
            work.add(session, "scrub", {}, now, order="scrub", due=now + _SCRUB_WITHIN)
        return is_large

    if not await deps.db.call(put_off):
        await deps.erasure.scrub()


def is_followed(session: Session, audience: str) -> bool:
    channel = session.get(IndexedChannel, audience)
    return channel is not None and channel.state == "followed"


def by_ref(session: Session, refs: Collection[str]) -> list[IndexedMessage]:
    rows = (select(IndexedMessage).where(col(IndexedMessage.ref).in_(s)) for s in sql_batches(refs))
    return [row for batch in rows for row in session.exec(batch)]


def oldest_kept(deps: HistoryDeps) -> datetime | None:
    days = deps.settings.history.retention_days
    return deps.clock.now() - timedelta(days=days) if days else None


def lock(session: Session, audience: str) -> None:
    """Two workers that rebuilt one document at once would each leave out the other's message."""
    advisory_lock(session, audience)


def _wanted(
    session: Session, deps: HistoryDeps, place: Place, messages: Sequence[HistoryMessage]
) -> dict[str, HistoryMessage]:
    """By ref. Corvid's answers are no source, and neither are the questions put to it."""
    marks = select(Control.subject, Control.value).where(Control.name == "unindexed_until")
    left_out = {who: datetime.fromisoformat(until) for who, until in session.exec(marks)}
    oldest = oldest_kept(deps) or _EVER
    found = {
        message_ref(place, one.id): one
        for one in messages
        if not (one.is_own or one.calls_corvid)
        and one.sent_at >= max(oldest, left_out.get(f"{place.platform}:{one.user_id}", _EVER))
    }
    erased = derivations.erased_among(session, found)
    return {ref: masked(deps.redact, one) for ref, one in found.items() if ref not in erased}


def _values(
    place: Place, message: HistoryMessage, thread: str, read_at: datetime | None
) -> dict[str, Any]:
    names = (" ".join(file.name.split()) or "file" for file in message.attachments)
    return {
        "ref": message_ref(place, message.id),
        "audience": chat_index.audience_of(place),
        "unit": units.unit_of(thread, message.sent_at),
        "thread": thread,
        "author": f"{place.platform}:{message.user_id}",
        "name": message.name,
        "text": message.text,
        "link": message.link,
        "files": "\n".join(names) if read_at else "",
        "imported": read_at is None,
        "sent_at": message.sent_at,
        "changed_at": read_at or message.edited_at or message.sent_at,
    }


def _queue_files(session: Session, audience: str, ref: str, message: HistoryMessage) -> None:
    reads = [
        PendingRead(
            audience=audience,
            kind="file",
            cursor=units.file_location(message.id, position),
            at=message.sent_at,
            file={"ref": ref, "attachment": file.model_dump()},
        )
        for position, file in enumerate(message.attachments)
        if file.url and not file.media_type.startswith(("audio/", "video/"))
    ]
    chat_index.queue(session, reads)


def _erase_files(session: Session, audience: str, rows: Sequence[IndexedMessage]) -> None:
    locations = units.files_of(rows)
    documents.erase(session, [str(id) for id in units.document_ids(session, audience, locations)])
    for some in sql_batches(locations):
        waiting = (col(PendingRead.audience) == audience, col(PendingRead.cursor).in_(some))
        session.exec(delete(PendingRead).where(*waiting))
