"""Brings stored embeddings, and a Qdrant server, in line with the configured model."""

import asyncio
from collections.abc import Callable, Sequence
from datetime import datetime

from sqlmodel import Session, col, select

from core.base.batching import batches
from core.search.deps import SearchDeps
from core.search.embeddings import to_bytes
from core.search.index import EMBED_JOB
from core.store import indexing, work
from core.store.documents import Chunk, Document, embedding_text
from core.store.indexing import CORPORA, MEMORIES, Corpus
from core.store.memories import Beacon, Memory
from core.work.queue import WorkQueue

Progress = Callable[[int, int], None]  # rows done, rows in all

_BATCH_SIZE = 128


async def reindex(deps: SearchDeps, progress: Progress) -> int:
    """Embed every row again and rebuild the server's copy. Safe to interrupt, and while in use."""
    count = await _embed(deps, None, progress)
    if server := deps.index.server:
        await asyncio.to_thread(server.discard)
        await asyncio.to_thread(server.catch_up_all)
    return count


async def embed_missing(deps: SearchDeps, limit: int) -> int:
    """Embed rows that have no embedding by the configured model; `limit` of each kind at most."""
    return await _embed(deps, deps.embedder.name, lambda _done, _total: None, limit)


async def embed_soon(queue: WorkQueue) -> None:
    """Have a background job embed every row that lacks an embedding."""
    await queue.db.call(queue_embedding, queue.clock.now())
    queue.wake()


def queue_embedding(session: Session, now: datetime) -> None:
    if not work.is_queued(session, EMBED_JOB):
        work.add(session, EMBED_JOB, {}, now, order=EMBED_JOB)


def is_embedding(session: Session) -> bool:
    """Whether some process is running that job now."""
    return any(job.status == "running" for job in work.unfinished(session, EMBED_JOB))


async def embed_rows(deps: SearchDeps, corpus: Corpus, ids: Sequence[int]) -> None:
    texts = await deps.db.call(_texts, corpus, ids)
    embeddings = await _embeddings(deps, texts)
    await deps.db.call(_store, corpus, texts, embeddings, deps.embedder.name)


async def _embed(
    deps: SearchDeps, unless_by: str | None, progress: Progress, limit: int | None = None
) -> int:
    pending = {
        corpus: await deps.db.call(indexing.ids_to_embed, corpus, unless_by, limit)
        for corpus in CORPORA
    }
    done, total = 0, sum(map(len, pending.values()))
    for corpus, ids in pending.items():
        for batch in batches(ids, _BATCH_SIZE):
            await embed_rows(deps, corpus, batch)
            done += len(batch)
            progress(done, total)
    names = await deps.db.call(_beacon_names, unless_by)
    if names:
        await deps.db.call(_store_beacons, await _embeddings(deps, names), deps.embedder.name)
    return total


async def _embeddings(deps: SearchDeps, texts: dict[int, str]) -> dict[int, bytes]:
    vectors = await deps.embedder.embed(list(texts.values()), background=True)
    return dict(zip(texts, map(to_bytes, vectors), strict=True))


def _texts(session: Session, corpus: Corpus, ids: Sequence[int]) -> dict[int, str]:
    if corpus is MEMORIES:
        rows = select(Memory.id, Memory.text).where(col(Memory.id).in_(ids))
        return dict(session.exec(rows).all())
    chunks = select(Chunk.id, Document.title, Chunk.heading, Chunk.text).join(Document)
    return {
        chunk_id: embedding_text(title, heading, text)
        for chunk_id, title, heading, text in session.exec(chunks.where(col(Chunk.id).in_(ids)))
    }


def _store(
    session: Session,
    corpus: Corpus,
    texts: dict[int, str],
    embeddings: dict[int, bytes],
    model: str,
) -> None:
    """A row that was edited or erased meanwhile must not get the embedding of its old text."""
    current = _texts(session, corpus, list(texts))
    valid = {key: embeddings[key] for key, text in current.items() if text == texts[key]}
    indexing.store_embeddings(session, corpus, valid, model)


def _beacon_names(session: Session, unless_by: str | None) -> dict[int, str]:
    rows = select(Beacon.id, Beacon.name)
    if unless_by is not None:
        rows = rows.where(Beacon.embedding_model != unless_by)
    return dict(session.exec(rows).all())


def _store_beacons(session: Session, embeddings: dict[int, bytes], model: str) -> None:
    for beacon_id, embedding in embeddings.items():
        if beacon := session.get(Beacon, beacon_id):
            beacon.embedding, beacon.embedding_model = embedding, model
