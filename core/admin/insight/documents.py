"""Documents. The team's and those of open channels are readable; even the others' names are not."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial

from sqlalchemy import ColumnElement
from sqlmodel import Session, col, func, select

from core.admin.insight.sql import Page, contains, paged, search_words
from core.admin.insight.viewer import DOCUMENTS, Hidden, Viewer, is_open
from core.knowledge.remarks import remarks
from core.store import people
from core.store.documents import Document
from core.store.people import Channel
from core.types.audience import TEAM, Scope, scope_for
from core.types.events import Evidence
from core.types.messages import Place, Sender

_RESULTS = 6


@dataclass(frozen=True)
class ShownDocument:
    id: int
    name: str
    readers: str
    collection: str
    is_correction: bool
    passages: int
    updated_at: datetime
    remark: str  # on what was not read


def listing(session: Session, viewer: Viewer, name: str = "", page: int = 1) -> Page[ShownDocument]:
    named = (contains(session, col(Document.source), word) for word in search_words(name))
    rows = (
        select(Document, Channel.name)
        .outerjoin(Channel, col(Channel.audience) == Document.audience)
        .where(_readable(viewer), *named)
        .order_by(col(Document.updated_at).desc(), col(Document.id))
    )
    return paged(session, rows, page, partial(_shown, session))


def count_hidden(session: Session, viewer: Viewer) -> int:
    hidden = (col(Document.kind) == "document", ~_readable(viewer))
    return session.exec(select(func.count()).select_from(Document).where(*hidden)).one()


async def search(viewer: Viewer, query: str) -> list[tuple[Evidence, bool]]:
    """The closest passages, each with whether it is close enough to enter an answer's prompt."""
    from core.knowledge.search import search

    deps, scope = viewer.deps, await viewer.db.call(_scope, viewer)
    closest = await search(deps, scope, query, limit=_RESULTS, strict=False)
    used = await search(deps, scope, query, limit=_RESULTS) if closest else []
    return [(passage, passage in used) for passage in closest]


async def tied_to(viewer: Viewer, document_id: int) -> str:
    """What would go with a document, in words."""
    return (await viewer.deps.erasure.preview([f"document:{document_id}"])).in_words()


async def remove(viewer: Viewer, document_id: int) -> None:
    from core.knowledge.library import Library

    if document := await viewer.db.call(_if_readable, viewer, document_id):
        await Library(viewer.deps).remove([document])


def _readable(viewer: Viewer) -> ColumnElement[bool]:
    """Chat and notes are rows of the same table, and have a tab of their own."""
    is_document = col(Document.kind) == "document"
    return is_document if DOCUMENTS in viewer.revealed else is_document & is_open(Document.audience)


def _if_readable(session: Session, viewer: Viewer, document_id: int) -> Document | None:
    found = session.exec(select(Document, _readable(viewer)).where(Document.id == document_id))
    document, is_readable = found.first() or (None, True)
    if not is_readable:
        raise Hidden
    return document


def _scope(session: Session, viewer: Viewer) -> Scope:
    audiences = session.exec(select(Document.audience).where(_readable(viewer)).distinct()).all()
    return scope_for(
        Sender(platform="dashboard", user_id=""),
        Place(platform="dashboard"),
        linked=[one.removeprefix("dm:") for one in audiences if one.startswith("dm:")],
        others=people.channels(session, audiences),
    )


def _shown(session: Session, document: Document, channel: str | None) -> ShownDocument:
    readers = "the team" if document.audience == TEAM else document.audience.removeprefix("dm:")
    return ShownDocument(
        id=document.id,
        name=document.source,
        readers=f"#{channel}" if channel else readers,
        collection=document.collection,
        is_correction=document.is_correction,
        passages=document.chunk_count,
        updated_at=document.updated_at,
        remark=remarks(session, [document])[document.id],
    )
