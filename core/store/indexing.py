"""What the search index reads from the two tables that hold embeddings."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlalchemy import bindparam
from sqlmodel import Field, Session, SQLModel, col, delete, func, or_, select

from core.base.batching import sql_batches
from core.store import documents, memories, revisions
from core.store.documents import Chunk
from core.store.engine import Prepared
from core.store.memories import Memory


@dataclass(frozen=True, eq=False)
class Corpus:
    """A table that is searched by partition: an owner's memories, an audience's chunks."""

    name: str
    table: type[Memory] | type[Chunk]
    partition: Any  # the column that names a row's partition
    key: Callable[[str], str]  # a partition's revision counter


MEMORIES = Corpus("memories", Memory, col(Memory.owner), memories.revision_key)
DOCUMENTS = Corpus("documents", Chunk, col(Chunk.audience), documents.revision_key)
CORPORA = (MEMORIES, DOCUMENTS)

_PAGE_ROWS = 2048


class IndexMark(SQLModel, table=True):
    """The revision up to which a Qdrant server holds one partition."""

    collection: str = Field(primary_key=True)
    key: str = Field(primary_key=True)
    revision: int


@cache
def _counting(corpus: Corpus) -> Prepared:
    return Prepared(
        lambda _: select(func.count()).where(corpus.partition == bindparam("partition"))
    )


def row_count(session: Session, corpus: Corpus, partition: str) -> int:
    return int(_counting(corpus)(session, partition=partition).scalar_one())


def row_ids(session: Session, corpus: Corpus, partition: str, model: str | None = None) -> set[int]:
    """The ids in a partition; with `model`, only of the rows that it embedded."""
    query = select(corpus.table.id, corpus.table.embedding_model).where(
        corpus.partition == partition
    )
    return {row_id for row_id, by in session.exec(query) if model in (None, by)}


def ids_since(session: Session, corpus: Corpus, partition: str, revision: int) -> Sequence[int]:
    changed = (corpus.partition == partition, col(corpus.table.revision) > revision)
    return session.exec(select(corpus.table.id).where(*changed)).all()


@cache
def _embeddings(corpus: Corpus, by_id: bool) -> Prepared:
    table = corpus.table
    named = col(table.id).in_(bindparam("ids"))
    changed = (corpus.partition == bindparam("partition")) & (
        col(table.revision) > bindparam("since")
    )
    # The model is compared later, or the database might pick its index and read every partition.
    rows = select(table.id, table.embedding, table.embedding_model)
    return Prepared(lambda _: rows.where(named if by_id else changed))


def embeddings_of(
    session: Session, corpus: Corpus, ids: Collection[int], model: str
) -> dict[int, bytes]:
    """Of these rows, those that `model` embedded."""
    return {
        row_id: embedding
        for batch in sql_batches(ids)
        for row_id, embedding, by in _embeddings(corpus, True)(session, ids=batch).all()
        if embedding and by == model
    }


def embeddings_since(
    session: Session, corpus: Corpus, partition: str, revision: int, model: str
) -> Iterator[dict[int, bytes | None]]:
    """The rows that changed, a page at a time. One that `model` did not embed has None."""
    rows = _embeddings(corpus, False)(session, partition=partition, since=revision)
    for page in rows.partitions(_PAGE_ROWS):
        yield {row_id: embedding if by == model else None for row_id, embedding, by in page}


def count_not_embedded_by(session: Session, model: str) -> int:
    return sum(
        session.exec(select(func.count()).where(_not_embedded_by(corpus, model))).one()
        for corpus in CORPORA
    )


def ids_to_embed(
    session: Session, corpus: Corpus, model: str | None, limit: int | None = None
) -> Sequence[int]:
    """The rows that `model` has not embedded, or with None every row, newest first."""
    query = select(corpus.table.id)
    if model is not None:
        query = query.where(_not_embedded_by(corpus, model))
    return sorted(session.exec(query), reverse=True)[:limit]


def store_embeddings(
    session: Session,
    corpus: Corpus,
    embeddings: dict[int, bytes],
    model: str,
) -> None:
    table = corpus.table
    names = select(corpus.partition).where(col(table.id).in_(embeddings)).distinct()
    for name in sorted(session.exec(names)):
        revision = revisions.bump(session, corpus.key(name))
        rows = select(table).where(col(table.id).in_(embeddings), corpus.partition == name)
        for row in session.exec(rows).all():
            assert isinstance(row, Memory | Chunk)
            row.embedding, row.embedding_model, row.revision = embeddings[row.id], model, revision


def marks(session: Session, collection: str, keys: Collection[str]) -> dict[str, int]:
    rows = select(IndexMark.key, IndexMark.revision).where(
        IndexMark.collection == collection, col(IndexMark.key).in_(keys)
    )
    return dict.fromkeys(keys, 0) | dict(session.exec(rows).all())


def set_mark(session: Session, collection: str, key: str, revision: int) -> None:
    session.merge(IndexMark(collection=collection, key=key, revision=revision))


def clear_marks(session: Session, collection: str) -> None:
    session.exec(delete(IndexMark).where(col(IndexMark.collection) == collection))


def partitions_behind(session: Session, corpus: Corpus, collection: str) -> dict[str, int]:
    """The partitions that changed since the server last got them, with their revisions."""
    counter, prefix = revisions.Revision, corpus.key("")
    marked = (col(IndexMark.key) == counter.key) & (col(IndexMark.collection) == collection)
    query = (
        select(counter.key, counter.number)
        .outerjoin(IndexMark, marked)
        .where(col(counter.key).startswith(prefix))
        .where(func.coalesce(IndexMark.revision, 0) != counter.number)
    )
    return {key.removeprefix(prefix): number for key, number in session.exec(query)}


def _not_embedded_by(corpus: Corpus, model: str) -> Any:
    # Two ranges can use the column's index, and "not equal" cannot.
    name = col(corpus.table.embedding_model)
    return or_(name < model, name > model)
