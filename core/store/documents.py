"""Documents, their chunks, and the folders and sites that they are synced from."""

from collections.abc import Collection, Sequence
from datetime import datetime

from sqlalchemy import JSON, Index, UniqueConstraint
from sqlmodel import Field, Session, SQLModel, col, delete, insert, select

from core.store import revisions
from core.types.audience import TEAM

# A correction's `location` is this, and the id of the turn that it corrects.
CORRECTION_OF = "correction:"


class Origin(SQLModel, table=True):
    """A folder or a site."""

    __table_args__ = ({"sqlite_autoincrement": True},)

    id: int = Field(default=None, primary_key=True)
    location: str = Field(unique=True)  # an absolute path or a URL
    collection: str = ""
    # Documents that were removed one by one, and that a sync must not bring back.
    excluded: list[str] = Field(default_factory=list, sa_type=JSON)
    synced_at: datetime | None = None
    problem: str | None = None  # what went wrong at the last sync


class Document(SQLModel, table=True):
    # An id is never reused, because the derivation table remembers that it was erased.
    __table_args__ = (UniqueConstraint("audience", "location"), {"sqlite_autoincrement": True})

    id: int = Field(default=None, primary_key=True)
    audience: str
    location: str  # what makes it the same document again: a path, a URL or an upload's name
    source: str = Field(index=True)  # what a citation shows: a file name or a URL
    title: str  # what it is about, for search
    collection: str = ""  # the name of its document set
    origin_id: int | None = Field(default=None, index=True)
    is_correction: bool = False
    added_by: str = ""
    digest: str = ""
    reader: str = ""  # which reader read it, and that reader's version: "pdf 2"
    unread: list[str] = Field(default_factory=list, sa_type=JSON)  # its parts that were left out
    chunk_count: int = 0
    updated_at: datetime

    @property
    def ref(self) -> str:
        return f"document:{self.id}"


class Chunk(SQLModel, table=True):
    __table_args__ = (
        Index("ix_chunk_audience_revision", "audience", "revision"),
        {"sqlite_autoincrement": True},
    )

    id: int = Field(default=None, primary_key=True)
    document_id: int = Field(default=None, foreign_key="document.id", index=True)
    audience: str = ""  # its document's
    revision: int = 0  # its audience's, when it was written
    page: int | None = None
    heading: str | None = None  # for a correction, the question that it answers
    text: str
    embedding: bytes | None = None
    embedding_model: str = Field(default="", index=True)


def revision_key(audience: str) -> str:
    """The counter that moves whenever an audience's documents change."""
    return f"documents:{audience}"


def find(session: Session, audience: str, location: str) -> Document | None:
    query = select(Document).where(Document.audience == audience, Document.location == location)
    return session.exec(query).first()


def free_name(session: Session, path: str, name: str) -> str:
    """A file's name, with as many of its folders as set it apart from the team's other files."""
    others = select(Document.id).where(Document.audience == TEAM, Document.location != path)
    folders = path.removesuffix(name).strip("/").split("/")
    while folders and session.exec(others.where(Document.source == name)).first():
        name = f"{folders.pop()}/{name}"
    return name


def listing(session: Session, audiences: Collection[str] | None = None) -> list[Document]:
    query = select(Document).order_by(col(Document.source), col(Document.id))
    if audiences is not None:
        query = query.where(col(Document.audience).in_(audiences))
    return list(session.exec(query))


def chunks_of(session: Session, document_id: int) -> list[Chunk]:
    query = select(Chunk).where(Chunk.document_id == document_id).order_by(col(Chunk.id))
    return list(session.exec(query))


def write(session: Session, document: Document, chunks: Sequence[Chunk]) -> Document:
    """Store a document in place of any earlier version, whose id it keeps."""
    revision = revisions.bump(session, revision_key(document.audience))
    if earlier := find(session, document.audience, document.location):
        document.id = earlier.id
        session.exec(delete(Chunk).where(col(Chunk.document_id) == earlier.id))
    document.chunk_count = len(chunks)
    stored = session.merge(document)
    session.flush()
    stamp = {"document_id": stored.id, "audience": stored.audience, "revision": revision}
    rows = [chunk.model_dump(exclude={"id"}) | stamp for chunk in chunks]
    session.exec(insert(Chunk), params=rows)
    return stored


def erase(session: Session, ids: Sequence[str]) -> None:
    for document_id in map(int, ids):
        if document := session.get(Document, document_id):
            revisions.bump(session, revision_key(document.audience))
            session.exec(delete(Chunk).where(col(Chunk.document_id) == document_id))
            session.delete(document)


def origins(session: Session) -> list[Origin]:
    return list(session.exec(select(Origin).order_by(col(Origin.location))))


def from_origin(session: Session, origin_id: int) -> list[Document]:
    return list(session.exec(select(Document).where(Document.origin_id == origin_id)))


def follow(session: Session, location: str, collection: str | None) -> Origin:
    """Start syncing a folder or site. Adding it again also undoes removals of its documents."""
    origin = session.exec(select(Origin).where(Origin.location == location)).first()
    origin = origin or Origin(location=location)
    origin.excluded = []
    if collection is not None:
        origin.collection = collection
    session.add(origin)
    session.flush()
    return origin


def unfollow(session: Session, origin_id: int) -> list[Document]:
    """Stop syncing a folder or site, and return its documents."""
    orphans = from_origin(session, origin_id)
    for document in orphans:
        document.origin_id = None
    session.exec(delete(Origin).where(col(Origin.id) == origin_id))
    return orphans


def exclude(session: Session, removed: Sequence[Document]) -> None:
    """Keep a sync from bringing these back, through whichever origin covers them."""
    for origin in origins(session):
        covered = [
            document.location
            for document in removed
            if document.origin_id == origin.id or document.location.startswith(origin.location)
        ]
        if covered:
            origin.excluded = [*origin.excluded, *covered]
            session.add(origin)


def note_sync(session: Session, origin_id: int, now: datetime, problem: str | None) -> None:
    if origin := session.get(Origin, origin_id):
        origin.synced_at, origin.problem = now, problem
        session.add(origin)
