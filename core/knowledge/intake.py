"""Takes one document in: swaps it for its earlier version at once, and then embeds it."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from typing import Literal

from sqlmodel import Session, col, delete, select

from core.base.batching import batches
from core.base.errors import CorvidError
from core.files import Passage
from core.files.chunking import split
from core.knowledge.deps import KnowledgeDeps
from core.search.encoders import EmbeddingError
from core.search.reindex import embed_rows, queue_embedding
from core.store import derivations, documents
from core.store.derivations import Derivation
from core.store.documents import Chunk, Document, Origin, keywords_of
from core.store.indexing import DOCUMENTS
from core.store.tables import replace as replace_tables
from core.text.index_terms import page_terms
from core.types.tables import Table

logger = logging.getLogger(__name__)

Outcome = Literal["added", "replaced", "unchanged"]

# About 60 pages. A longer document is found by keywords until the background job has embedded it.
EMBEDDED_AT_ONCE = 128
_SLICE_CHUNKS = 32


async def take_in(
    deps: KnowledgeDeps,
    document: Document,
    read: Callable[[], list[Passage]],
    *,
    again: bool = False,
    tables: Sequence[Table] = (),
    made_from: Sequence[str] = (),
    on_progress: Callable[[float], None] = lambda _: None,
) -> Outcome:
    """`read` may block, and is not called for an unchanged document unless `again` is set.

    Erasing one of the refs in `made_from` erases the document.
    """
    earlier = await deps.db.call(documents.find, document.audience, document.location)
    if earlier:
        _carry_over(earlier, document)
        if _is_unchanged(earlier, document) and not again:
            return "unchanged"
    # A book has thousands of chunks, which neither the event loop nor `db.call` should wait for.
    chunks = await asyncio.to_thread(_cut, document, read)
    stored = await deps.db.call(_store, document, chunks, tables, made_from)
    await _embed(deps, stored, on_progress)
    return "replaced" if earlier else "added"


def _carry_over(earlier: Document, document: Document) -> None:
    """A file keeps its name, set and folder when it is reached another way."""
    if not document.is_correction:
        document.source = earlier.source
    document.collection = document.collection or earlier.collection
    document.origin_id = earlier.origin_id or document.origin_id


def _is_unchanged(earlier: Document, document: Document) -> bool:
    compared = {"digest", "collection", "origin_id"}
    return earlier.model_dump(include=compared) == document.model_dump(include=compared)


def _cut(document: Document, read: Callable[[], list[Passage]]) -> list[Chunk]:
    pieces = split(read())
    return [
        Chunk(
            page=one.page,
            heading=one.heading,
            text=one.text,
            **keywords_of(document.title, one.heading, one.text, of_page),
        )
        for one, of_page in zip(pieces, page_terms(pieces), strict=True)
    ]


async def _embed(
    deps: KnowledgeDeps, document: Document, on_progress: Callable[[float], None]
) -> None:
    ids = await deps.db.call(_not_embedded, document.id, deps.embedder.name)
    if len(ids) <= EMBEDDED_AT_ONCE:
        slices = batches(ids, _SLICE_CHUNKS)
        try:
            for done, some in enumerate(slices):
                on_progress(done / len(slices))
                await embed_rows(deps, DOCUMENTS, some)
            return
        except EmbeddingError as error:
            logger.warning("Only keywords find this document for now. %s", error)
    await deps.db.call(queue_embedding, deps.clock.now())


def _not_embedded(session: Session, document_id: int, model: str) -> list[int]:
    rows = select(Chunk.id, Chunk.embedding_model).where(Chunk.document_id == document_id)
    return [chunk_id for chunk_id, by in session.exec(rows) if by != model]


def _store(
    session: Session,
    document: Document,
    chunks: list[Chunk],
    tables: Sequence[Table],
    made_from: Sequence[str],
) -> Document:
    if document.origin_id and not session.get(Origin, document.origin_id):
        raise CorvidError("Its folder or site was removed meanwhile.")
    stored = documents.write(session, document, chunks)
    replace_tables(session, stored.ref, tables, stored.id)
    # Deleting the message that brought an earlier version must not take this one with it.
    session.exec(delete(Derivation).where(col(Derivation.child) == stored.ref))
    if not derivations.link(session, stored.ref, made_from):
        raise CorvidError("The message that it came from was deleted.")
    return stored
