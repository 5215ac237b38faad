"""Indexed channels, their messages, and the reading that is still to do.

Searches find the documents that are made from these messages. Their audiences begin with "chat:"
and are in nobody's scope, so only `core.history`, which checks the stricter rights, reaches them.
"""

from collections.abc import Collection
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import JSON, Index, String
from sqlmodel import Field, Session, SQLModel, col, delete, select

from core.store import controls
from core.store.documents import Document
from core.store.engine import insert
from core.types.messages import Place

TEAM_NOTES = "chat:team"  # the audience of notes that are for everyone, wherever they ask
FOR_GOOD = "9999-01-01T00:00:00+00:00"

State = Literal[
    "new",  # its notice has yet to be posted
    "followed",
    "imported",  # from an export, and not followed
    "erasing",
]


class IndexedChannel(SQLModel, table=True):
    __tablename__ = "indexed_channel"

    audience: str = Field(primary_key=True)
    platform: str
    place: dict[str, Any] = Field(sa_type=JSON)  # where indexing was turned on: perhaps a thread
    state: State = Field(sa_type=String)
    since: datetime
    export: str = ""  # the name of the export that it was last imported from
    exported_open: bool = False  # so what was imported is the whole team's
    problem: str = ""  # why it cannot be read just now


class IndexedMessage(SQLModel, table=True):
    __tablename__ = "indexed_message"
    __table_args__ = (
        Index("ix_indexed_message_unit", "audience", "unit"),
        Index("ix_indexed_message_time", "audience", "sent_at"),
    )

    ref: str = Field(primary_key=True)
    audience: str
    unit: str  # the location of its document: a thread, or a few hours of the channel
    thread: str = ""
    author: str = Field(index=True)  # an identity
    name: str
    text: str
    link: str
    files: str = ""  # the names of those that were queued for reading
    imported: bool = False
    sent_at: datetime
    changed_at: datetime  # when this version was seen, or for an import written

    @property
    def id(self) -> str:
        return self.ref.rpartition(":")[2]


class PendingRead(SQLModel, table=True):
    """One call to a platform. Its result is stored as it is deleted, so a crash loses nothing."""

    __tablename__ = "pending_read"

    audience: str = Field(primary_key=True)
    kind: Literal["page", "threads", "file"] = Field(primary_key=True, sa_type=String)
    thread: str = Field(default="", primary_key=True)
    cursor: str = Field(default="", primary_key=True)  # a page's `before`, or a file's location
    at: datetime = Field(index=True)  # of the newest that it may bring: the latest goes first
    failures: int = 0
    file: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)


def audience_of(place: Place) -> str:
    return f"chat:{place.platform}:{place.channel}"


def channels(session: Session, *states: State) -> list[IndexedChannel]:
    rows = select(IndexedChannel).order_by(col(IndexedChannel.audience))
    return list(session.exec(rows.where(col(IndexedChannel.state).in_(states)) if states else rows))


def of_units(session: Session, audience: str, units: Collection[str]) -> list[IndexedMessage]:
    """Oldest first."""
    rows = select(IndexedMessage).where(
        IndexedMessage.audience == audience, col(IndexedMessage.unit).in_(units)
    )
    return sorted(session.exec(rows), key=lambda one: (one.sent_at, one.ref))


def written_by(session: Session, identities: Collection[str]) -> list[IndexedMessage]:
    rows = select(IndexedMessage).where(col(IndexedMessage.author).in_(identities))
    return list(session.exec(rows.order_by(col(IndexedMessage.sent_at))))


def has_written(session: Session, identity: str) -> bool:
    theirs = select(IndexedMessage.ref).where(IndexedMessage.author == identity)
    return session.exec(theirs.limit(1)).first() is not None


def notes_by(session: Session, identities: Collection[str]) -> list[Document]:
    theirs = (col(Document.kind) == "note", col(Document.added_by).in_(identities))
    return list(session.exec(select(Document).where(*theirs)))


def leave_out(session: Session, identities: Collection[str], until: str) -> None:
    """Keep what they wrote before this time out of the index, however often it is read again."""
    for identity in identities:
        earlier = controls.read(session, [identity]).get("unindexed_until", "")
        controls.put(session, identity, "unindexed_until", max(earlier, until))


def queue(session: Session, reads: Collection[PendingRead]) -> None:
    if reads:
        rows = insert(session, PendingRead)
        keys = ["audience", "kind", "thread", "cursor"]
        again = {"at": rows.excluded.at, "file": rows.excluded.file, "failures": 0}
        upsert = rows.on_conflict_do_update(index_elements=keys, set_=again)
        session.connection().execute(upsert, [read.model_dump() for read in reads])


def finish(session: Session, read: PendingRead) -> None:
    """Unless it was queued anew while it ran."""
    same = (getattr(PendingRead, name) == getattr(read, name) for name in _IDENTIFYING)
    session.exec(delete(PendingRead).where(*same))


_IDENTIFYING = ("audience", "kind", "thread", "cursor", "at")
