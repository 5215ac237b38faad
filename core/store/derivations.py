"""What came from what, so that forgetting is complete.

A ref names a row as "kind:id": "message:…", "turn:…", "memory:…", "document:…", "work:…".
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

from sqlalchemy import Executable, bindparam, text
from sqlmodel import Field, Session, SQLModel, col, delete, or_, select

from core.base.batching import sql_batches
from core.store.engine import Prepared, insert, is_postgresql

_POSTGRESQL_LOCK = 0xC0_02

# Deletes or blanks the rows with these ids: the part of a ref after "kind:".
Eraser = Callable[[Session, Sequence[str]], None]


class Derivation(SQLModel, table=True):
    source: str = Field(primary_key=True)
    child: str = Field(primary_key=True, index=True)


class Tombstone(SQLModel, table=True):
    """Stops a job in flight from storing again what was erased."""

    ref: str = Field(primary_key=True)


def link(session: Session, child: str, sources: Collection[str]) -> bool:
    """Record where `child` came from. On False, it or a source is erased: store no text of it."""
    if is_postgresql(session):
        session.execute(text(f"SELECT pg_advisory_xact_lock_shared({_POSTGRESQL_LOCK})"))
    if sources:
        # Writing first takes SQLite's lock, so no erasure can fall between check and commit.
        edges = [{"source": source, "child": child} for source in set(sources)]
        _add_edges(session, *edges)
    return not erased_among(session, [child, *sources])


def erased_among(session: Session, refs: Collection[str]) -> set[str]:
    return {row.ref for some in sql_batches(refs) for row in _tombstones(session, refs=some)}


def sources_of(session: Session, children: Collection[str]) -> set[str]:
    edges = select(Derivation.source)
    rows = (edges.where(col(Derivation.child).in_(some)) for some in sql_batches(children))
    return {ref for batch in rows for ref in session.exec(batch)}


def children_of(session: Session, sources: Collection[str]) -> set[str]:
    edges = select(Derivation.child)
    rows = (edges.where(col(Derivation.source).in_(some)) for some in sql_batches(sources))
    return {ref for batch in rows for ref in session.exec(batch)}


def erase(session: Session, refs: Collection[str], erasers: Mapping[str, Eraser]) -> set[str]:
    """Erase these and all that was derived from them, and return every ref that went."""
    if is_postgresql(session):
        session.execute(text(f"SELECT pg_advisory_xact_lock({_POSTGRESQL_LOCK})"))
    gone: set[str] = set()
    found = set(refs)
    while found:
        stones = [{"ref": ref} for ref in found]
        session.connection().execute(insert(session, Tombstone).on_conflict_do_nothing(), stones)
        gone |= found
        found = children_of(session, found) - gone
    ids = defaultdict(list)
    for ref in gone:
        kind, _, row_id = ref.partition(":")
        ids[kind].append(row_id)
    for kind in ids.keys() & erasers.keys():
        for batch in sql_batches(ids[kind]):
            erasers[kind](session, batch)
    unlink(session, gone)
    return gone


def unlink(session: Session, refs: Collection[str]) -> None:
    """Drop the edges of rows that no longer exist."""
    for some in sql_batches(refs):
        touching = or_(col(Derivation.child).in_(some), col(Derivation.source).in_(some))
        session.exec(delete(Derivation).where(touching))


@Prepared
def _add_edges(session: Session) -> Executable:
    return insert(session, Derivation).on_conflict_do_nothing()


@Prepared
def _tombstones(_: Session) -> Executable:
    return select(Tombstone).where(col(Tombstone.ref).in_(bindparam("refs")))
