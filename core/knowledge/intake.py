"""Takes one document in: chunks it, embeds it, and swaps it for its earlier version at once."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Literal

from sqlmodel import Session, col, delete

from core.base.errors import CorvidError
from core.files import Passage
from core.files.chunking import embedding_text, split
from core.knowledge.deps import KnowledgeDeps
from core.search.embeddings import to_bytes
from core.store import derivations, documents
from core.store.derivations import Derivation
from core.store.documents import Chunk, Document, Origin

Outcome = Literal["added", "replaced", "unchanged"]

# Other background work gets the embedder between one slice of a book and the next.
_SLICE_CHUNKS = 128


async def take_in(
    deps: KnowledgeDeps,
    document: Document,
    read: Callable[[], list[Passage]],
    *,
    again: bool = False,
    made_from: Sequence[str] = (),
    on_progress: Callable[[float], None] = lambda _: None,
) -> Outcome:
    """`read` may block, and is not called for an unchanged document unless `again` is set.

    Erasing one of the refs in `made_from` erases the document.
    """
    earlier = await deps.db.call(documents.find, document.audience, document.location)
    vectors: dict[str, bytes] = {}
    model = deps.embedder.name
    if earlier:
        _carry_over(earlier, document)
        if _is_unchanged(earlier, document) and not again:
            return "unchanged"
        # Editing one page of a handbook leaves most of its chunks, and their vectors, as they were.
        vectors = await asyncio.to_thread(deps.db.run, _vectors_of, earlier, model)
    # A book has thousands of chunks, which neither the event loop nor `db.call` should wait for.
    chunks = await asyncio.to_thread(_cut, document, read, model)
    vectors |= await _embed(deps, [text for text, _ in chunks if text not in vectors], on_progress)
    for text, chunk in chunks:
        chunk.embedding = vectors[text]
    await deps.db.call(_store, document, [chunk for _, chunk in chunks], made_from)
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


def _vectors_of(session: Session, document: Document, model: str) -> dict[str, bytes]:
    return {
        embedding_text(document.title, chunk.heading, chunk.text): chunk.embedding
        for chunk in documents.chunks_of(session, document.id)
        if chunk.embedding and chunk.embedding_model == model
    }


def _cut(
    document: Document, read: Callable[[], list[Passage]], model: str
) -> list[tuple[str, Chunk]]:
    """Each chunk, after the text that is embedded for it."""
    return [
        (
            embedding_text(document.title, one.heading, one.text),
            Chunk(page=one.page, heading=one.heading, text=one.text, embedding_model=model),
        )
        for one in split(read())
    ]


async def _embed(
    deps: KnowledgeDeps, texts: list[str], on_progress: Callable[[float], None]
) -> dict[str, bytes]:
    vectors: dict[str, bytes] = {}
    for start in range(0, len(texts), _SLICE_CHUNKS):
        on_progress(start / len(texts))
        batch = texts[start : start + _SLICE_CHUNKS]
        rows = await deps.embedder.embed(batch, background=True)
        vectors.update(zip(batch, map(to_bytes, rows), strict=True))
    return vectors


def _store(
    session: Session, document: Document, chunks: list[Chunk], made_from: Sequence[str]
) -> None:
    if document.origin_id and not session.get(Origin, document.origin_id):
        raise CorvidError("Its folder or site was removed meanwhile.")
    stored = documents.write(session, document, chunks)
    # Deleting the message that brought an earlier version must not take this one with it.
    session.exec(delete(Derivation).where(col(Derivation.child) == stored.ref))
    if not derivations.link(session, stored.ref, made_from):
        raise CorvidError("The message that it came from was deleted.")
