"""The tables of the library's sheets and of attached ones. Each goes with its file."""

from collections.abc import Collection, Sequence
from dataclasses import asdict

from sqlalchemy import JSON, LargeBinary
from sqlmodel import Field, Session, SQLModel, col, delete, select

from core.base.batching import sql_batches
from core.store import derivations
from core.types.tables import Table


class StoredTable(SQLModel, table=True):
    """A `Table`. Its data is here and not in a file, so that encryption and erasure cover it."""

    __table_args__ = ({"sqlite_autoincrement": True},)

    id: int = Field(default=None, primary_key=True)
    owner: str = Field(index=True)  # the ref of its document or attachment
    document_id: int | None = Field(default=None, index=True)
    name: str  # empty for a CSV file of the first release, until it is rebuilt from its text
    full_name: str = ""
    row_count: int = 0
    terms: str = ""
    columns: str = ""
    details: str = ""
    notes: list[str] = Field(default_factory=list, sa_type=JSON)
    doubts: dict[str, str] = Field(default_factory=dict, sa_type=JSON)
    # Last, so that SQLite reads the other columns without paging through it.
    data: bytes | None = Field(default=None, sa_type=LargeBinary)


def replace(
    session: Session, owner: str, tables: Sequence[Table], document_id: int | None = None
) -> None:
    erase(session, [owner])
    if document_id and not (tables and derivations.link(session, f"sheet:{document_id}", [owner])):
        return
    session.add_all(
        StoredTable(owner=owner, document_id=document_id, **asdict(table)) for table in tables
    )


def owners_among(session: Session, refs: Collection[str]) -> set[str]:
    owners = select(StoredTable.owner)
    batches = (owners.where(col(StoredTable.owner).in_(some)) for some in sql_batches(refs))
    return {owner for batch in batches for owner in session.exec(batch)}


def erase_of_documents(session: Session, ids: Sequence[str]) -> None:
    """The eraser of "sheet:ID", which is the ref of all of that document's tables."""
    erase(session, [f"document:{one}" for one in ids])


def erase(session: Session, owners: Collection[str]) -> None:
    for some in sql_batches(owners):
        session.exec(delete(StoredTable).where(col(StoredTable.owner).in_(some)))
