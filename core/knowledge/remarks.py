"""What a list of documents says of those that were not read in full, or not by today's readers."""

from collections.abc import Sequence

from sqlmodel import Session

from core.files.reading import some_of
from core.knowledge.file_intake import is_outdated
from core.store import scans
from core.store.documents import Document


def remarks(session: Session, listed: Sequence[Document]) -> dict[int, str]:
    """By each document's id, and empty for most."""
    scanning = scans.progress(session, {document.id for document in listed})
    return {document.id: _remark(document, scanning.get(document.id)) for document in listed}


def _remark(document: Document, scanning: tuple[int, int] | None) -> str:
    if scanning:
        return "OCR has read {} of {} scanned pages".format(*scanning)
    if is_outdated(document):
        cure = "the next sync reads it again" if document.origin_id else "add it again"
        return f"read by an older version: {cure}"
    return f"not read: {some_of(document.unread)}" if document.unread else ""
