"""What a search reads of chunks.

Long lists of numbers come back joined by commas: one string is many times quicker to fetch and to
parse than a row for each number.
"""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Executable, String, bindparam, cast
from sqlalchemy import select as select_columns
from sqlmodel import Session, col, func, select

from core.store.documents import Chunk, Document, Kind
from core.store.engine import Prepared


class StoredChunk(NamedTuple):
    id: int
    document_id: int
    audience: str
    page: int | None
    heading: str | None
    text: str
    author: str
    link: str
    at: datetime | None
    terms: str
    length: int
    embedding: bytes | None
    embedding_model: str
    source: str  # this and the next are its document's
    is_correction: bool


def by_id(session: Session, ids: Sequence[int]) -> dict[int, StoredChunk]:
    return {row.id: StoredChunk(*row) for row in _by_id(session, ids=ids).all()}


def listed_since(session: Session, audience: str, revision: int) -> list[str]:
    """The ids, document ids, pages (0 for none) and lengths of the chunks that changed."""
    return [joined or "" for joined in _listed(session, audience=audience, since=revision).one()]


def in_period(
    session: Session, audiences: Collection[str], since: datetime | None, until: datetime | None
) -> str:
    """The ids of the chunks of which some part was written in the period."""
    query = select(_joined(Chunk.id)).where(col(Chunk.audience).in_(audiences))
    if since:
        query = query.where(func.coalesce(col(Chunk.last_at), col(Chunk.at)) >= since)
    if until:
        query = query.where(col(Chunk.at) <= until)
    return session.exec(query).one() or ""


def documents_of_kinds(session: Session, kinds: Collection[Kind]) -> str:
    query = select(_joined(Document.id)).where(col(Document.kind).in_(kinds))
    return session.exec(query).one() or ""


def documents_in_sets(session: Session, collections: Collection[str]) -> str:
    """Corrections count as part of every set."""
    wanted = col(Document.collection).in_(collections) | col(Document.is_correction)
    return session.exec(select(_joined(Document.id)).where(wanted)).one() or ""


def _joined(column: Any) -> Any:
    return func.aggregate_strings(cast(column, String), ",")


@Prepared
def _by_id(_: Session) -> Executable:
    tables = [Chunk if hasattr(Chunk, name) else Document for name in StoredChunk._fields]
    columns = map(getattr, tables, StoredChunk._fields)
    rows = select_columns(*columns).join_from(Chunk, Document)
    return rows.where(col(Chunk.id).in_(bindparam("ids")))


@Prepared
def _listed(_: Session) -> Executable:
    columns = (Chunk.id, Chunk.document_id, func.coalesce(Chunk.page, 0), Chunk.length)
    return select_columns(*map(_joined, columns)).where(
        col(Chunk.audience) == bindparam("audience"), col(Chunk.revision) > bindparam("since")
    )
