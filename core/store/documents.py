"""Documents, their chunks, and the folders and sites that they are synced from."""

import re
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import JSON, Index, String, UniqueConstraint, false
from sqlmodel import Field, Session, SQLModel, col, delete, insert, select

from core.base.batching import sql_batches
from core.store import full_text, revisions
from core.text.index_terms import name_terms
from core.text.words import terms
from core.types.audience import TEAM

# A correction's `location` is this, and the id of the turn that it corrects.
CORRECTION_OF = "correction:"

Kind = Literal["document", "chat", "note"]


class Origin(SQLModel, table=True):
    """A folder or a site."""

    __table_args__ = ({"sqlite_autoincrement": True},)

    id: int = Field(default=None, primary_key=True)
    location: str = Field(unique=True)  # an absolute path or a URL
    collection: str = ""
    # Documents that were removed one by one, and that a sync must not bring back.
    excluded: list[str] = Field(default_factory=list, sa_type=JSON)
    # It was added from chat or the dashboard, so its host must be public at every sync.
    public_only: bool = Field(False, sa_column_kwargs={"server_default": false()})
    synced_at: datetime | None = None
    problem: str | None = None  # what went wrong at the last sync


class Document(SQLModel, table=True):
    # An id is never reused, because the derivation table remembers that it was erased.
    __table_args__ = (UniqueConstraint("audience", "location"), {"sqlite_autoincrement": True})

    id: int = Field(default=None, primary_key=True)
    kind: Kind = Field(default="document", sa_type=String, index=True)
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
        # Wide, so that a search can list an audience's chunks without reading their text.
        Index(
            "ix_chunk_catalog",
            *("audience", "revision", "embedding_model", "document_id"),
            *("page", "length", "at", "last_at"),
        ),
        {"sqlite_autoincrement": True},
    )

    id: int = Field(default=None, primary_key=True)
    document_id: int = Field(default=None, foreign_key="document.id", index=True)
    audience: str = ""  # its document's
    revision: int = 0  # its audience's, when it was written
    page: int | None = None
    heading: str | None = None  # for a correction, the question that it answers
    text: str
    author: str = ""
    link: str = ""
    at: datetime | None = None  # of its first message, if it is chat
    last_at: datetime | None = None
    terms: str = ""  # what keyword search matches on, joined by spaces
    length: int = 0  # of its plain terms, which come first
    embedding: bytes | None = None
    embedding_model: str = Field(default="", index=True)


Draft = tuple[Document, Sequence[Chunk]]


def embedding_text(title: str, heading: str | None, text: str) -> str:
    """A chunk with what it is about, since "it lasts 30 days" says little alone."""
    return f"{_topic(title)}: {heading}\n{text}" if heading else f"{_topic(title)}\n{text}"


def keywords_of(
    title: str, heading: str | None, text: str, of_page: Sequence[str] = ()
) -> dict[str, Any]:
    """The values of a chunk's `terms` and `length`. `of_page` comes from `page_terms`."""
    plain = terms(embedding_text(title, heading, text))
    marked = [*name_terms(_topic(title)), *of_page]
    every = (term[: full_text.LONGEST_TERM] for term in plain + marked)
    return {"terms": " ".join(every), "length": len(plain)}


def _topic(title: str) -> str:
    return re.sub(r"\.[A-Za-z]{2,8}$", "", title).replace("_", " ").replace("-", " ")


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


def listing(
    session: Session,
    audiences: Collection[str] | None = None,
    kinds: Sequence[Kind] = ("document",),
) -> list[Document]:
    query = select(Document).where(col(Document.kind).in_(kinds))
    query = query.order_by(col(Document.source), col(Document.id))
    if audiences is not None:
        query = query.where(col(Document.audience).in_(audiences))
    return list(session.exec(query))


def chunks_of(session: Session, document_id: int) -> list[Chunk]:
    query = select(Chunk).where(Chunk.document_id == document_id).order_by(col(Chunk.id))
    return list(session.exec(query))


def write(session: Session, document: Document, chunks: Sequence[Chunk]) -> Document:
    """Store a document in place of any earlier version, whose id it keeps."""
    return write_many(session, [(document, chunks)])[0]


def write_many(session: Session, drafts: Sequence[Draft]) -> list[Document]:
    """`write` each, in a few statements. A chunk whose text is unchanged keeps its embedding."""
    latest = {(draft[0].audience, draft[0].location): draft for draft in drafts}
    revision_of = _bump(session, {audience for audience, _ in latest})
    earlier = _find_all(session, latest)
    replaced = _take_chunks(session, {one.id: one.title for one in earlier.values()})
    stored = {}
    with session.no_autoflush:
        for key, (document, chunks) in latest.items():
            if key in earlier:
                document.id = earlier[key].id
            document.chunk_count = len(chunks)
            stored[key] = session.merge(document)
    session.flush()
    rows = []
    for key, (_, chunks) in latest.items():
        document, old = stored[key], replaced.get(stored[key].id, {})
        new = [_row(document, chunk, revision_of[document.audience], old) for chunk in chunks]
        if old and _loses_terms(old.values(), new):
            full_text.note_deletion(session)
        rows += new
    if rows:
        session.connection().execute(insert(Chunk), rows)
    return [stored[document.audience, document.location] for document, _ in drafts]


def erase(session: Session, ids: Sequence[str]) -> None:
    for batch in sql_batches(map(int, ids)):
        unwanted = col(Document.id).in_(batch)
        if _bump(session, set(session.exec(select(Document.audience).where(unwanted)))):
            session.exec(delete(Chunk).where(col(Chunk.document_id).in_(batch)))
            session.exec(delete(Document).where(unwanted))
            full_text.note_deletion(session)


def _bump(session: Session, audiences: Collection[str]) -> dict[str, int]:
    return {name: revisions.bump(session, revision_key(name)) for name in sorted(audiences)}


def _find_all(
    session: Session, keys: Collection[tuple[str, str]]
) -> dict[tuple[str, str], Document]:
    locations: dict[str, list[str]] = {}
    for audience, location in keys:
        locations.setdefault(audience, []).append(location)
    return {
        (audience, document.location): document
        for audience, wanted in locations.items()
        for batch in sql_batches(wanted)
        for document in session.exec(
            select(Document).where(Document.audience == audience, col(Document.location).in_(batch))
        )
    }


def _take_chunks(session: Session, titles: Mapping[int, str]) -> dict[int, dict[str, Chunk]]:
    """Delete these documents' chunks, and return each one's by the text that was embedded."""
    taken: dict[int, dict[str, Chunk]] = {}
    for batch in sql_batches(titles):
        theirs = col(Chunk.document_id).in_(batch)
        for chunk in session.exec(select(Chunk).where(theirs)).all():
            text = embedding_text(titles[chunk.document_id], chunk.heading, chunk.text)
            taken.setdefault(chunk.document_id, {})[text] = chunk
        session.exec(delete(Chunk).where(theirs))
    return taken


def _row(
    document: Document, chunk: Chunk, revision: int, replaced: Mapping[str, Chunk]
) -> dict[str, Any]:
    row = chunk.model_dump(exclude={"id"})
    row |= {"document_id": document.id, "audience": document.audience, "revision": revision}
    if not chunk.terms:
        row |= keywords_of(document.title, chunk.heading, chunk.text)
    same = replaced and replaced.get(embedding_text(document.title, chunk.heading, chunk.text))
    if same and not chunk.embedding:
        row |= {"embedding": same.embedding, "embedding_model": same.embedding_model}
    return row


def _loses_terms(old: Collection[Chunk], new: Sequence[Mapping[str, Any]]) -> bool:
    """A thread that only grew loses none, and so needs no rewrite of the full-text index."""
    kept = {term for row in new for term in row["terms"].split()}
    return not all(kept.issuperset(chunk.terms.split()) for chunk in old)


def origins(session: Session) -> list[Origin]:
    return list(session.exec(select(Origin).order_by(col(Origin.location))))


def from_origin(session: Session, origin_id: int) -> list[Document]:
    return list(session.exec(select(Document).where(Document.origin_id == origin_id)))


def follow(
    session: Session, location: str, collection: str | None, public_only: bool = False
) -> Origin:
    """Start syncing a folder or site. Adding it again also undoes removals of its documents."""
    origin = session.exec(select(Origin).where(Origin.location == location)).first()
    origin = origin or Origin(location=location, public_only=True)
    origin.public_only &= public_only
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
