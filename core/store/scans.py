"""Uploads whose scanned pages wait for OCR. The file is kept only until they are read."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import JSON
from sqlmodel import Field, Session, SQLModel, col, delete, select, update

from core.store import derivations
from core.store.documents import Document


class Scan(SQLModel, table=True):
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: int = Field(default=None, primary_key=True)
    document_id: int = Field(index=True)
    data: bytes
    pages: int
    pages_read: int = 0
    address: dict[str, Any] | None = Field(default=None, sa_type=JSON)  # told when it is read

    @property
    def ref(self) -> str:
        return f"scan:{self.id}"


def add(session: Session, scan: Scan, document: Document) -> bool:
    """False if the document was erased meanwhile."""
    session.add(scan)
    session.flush()
    if not (is_wanted := derivations.link(session, scan.ref, [document.ref])):
        drop(session, document.id)
    return is_wanted


def drop(session: Session, document_id: int) -> None:
    ids = session.exec(select(Scan.id).where(Scan.document_id == document_id)).all()
    derivations.unlink(session, [f"scan:{one}" for one in ids])
    erase(session, list(map(str, ids)))


def erase(session: Session, ids: Sequence[str]) -> None:
    session.exec(delete(Scan).where(col(Scan.id).in_(list(map(int, ids)))))


def note_progress(session: Session, scan_id: int, pages_read: int) -> bool:
    """False if the scan is no longer wanted."""
    change = update(Scan).where(col(Scan.id) == scan_id).values(pages_read=pages_read)
    return bool(session.exec(change).rowcount)


def progress(session: Session, document_ids: Collection[int]) -> dict[int, tuple[int, int]]:
    """For those that wait, how many of how many pages are read."""
    rows = session.exec(select(Scan.document_id, Scan.pages_read, Scan.pages))
    return {one: (done, pages) for one, done, pages in rows if one in document_ids}
