"""What came from what, and what is erased. `core.store.erasure` follows these links.

A ref names a row as "kind:id": "message:…", "turn:…", "memory:…", "document:…", "work:…".
"""

from collections.abc import Callable, Collection, Sequence

from sqlalchemy import JSON, Executable, bindparam, text
from sqlalchemy.orm import Mapped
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
    # Set if the row was only rewritten: the work and turns then running may hold its old text.
    rewritten_during: list[str] | None = Field(default=None, sa_type=JSON(none_as_null=True))


def kind_of(ref: str) -> str:
    return ref.partition(":")[0]


def link(session: Session, child: str, sources: Collection[str], work_id: int = 0) -> bool:
    """Record where `child` came from. On False, it or a source is erased: store no text of it.

    A source also counts as erased if it was rewritten while `child` or that work was running.
    """
    return not link_and_check(session, child, sources, work_id)


def link_and_check(
    session: Session, child: str, sources: Collection[str], work_id: int = 0
) -> set[str]:
    """As `link`, but returns the refs that are erased."""
    if is_postgresql(session):
        session.execute(text(f"SELECT pg_advisory_xact_lock_shared({_POSTGRESQL_LOCK})"))
    if sources:
        # Writing first takes SQLite's lock, so no erasure can fall between check and commit.
        edges = [{"source": source, "child": child} for source in set(sources)]
        _add_edges(session, *edges)
    readers = {child, f"work:{work_id}"}
    rows = (
        row for some in sql_batches([child, *sources]) for row in _tombstones(session, refs=some)
    )
    return {
        row.ref
        for row in rows
        if row.rewritten_during is None or not readers.isdisjoint(row.rewritten_during)
    }


def erased_among(session: Session, refs: Collection[str]) -> set[str]:
    """Those erased in whole or in part, whose copies on a platform must not be read back."""
    return {row.ref for some in sql_batches(refs) for row in _tombstones(session, refs=some)}


def lock(session: Session) -> None:
    """Keep every `link` waiting until this transaction ends."""
    if is_postgresql(session):
        session.execute(text(f"SELECT pg_advisory_xact_lock({_POSTGRESQL_LOCK})"))
    else:
        session.exec(delete(Tombstone).where(col(Tombstone.ref) == ""))  # any write takes the lock


def mark(
    session: Session, refs: Collection[str], rewritten_during: list[str] | None = None
) -> None:
    """Leave tombstones. That of an erased row never becomes that of a rewritten one."""
    new = insert(session, Tombstone)
    upsert = new.on_conflict_do_update(
        index_elements=["ref"],
        set_={"rewritten_during": new.excluded.rewritten_during},
        where=col(Tombstone.rewritten_during).is_not(None),
    )
    if rows := [{"ref": ref, "rewritten_during": rewritten_during} for ref in refs]:
        session.connection().execute(upsert, rows)


def sources_of(session: Session, children: Collection[str]) -> set[str]:
    return {source for source, _ in edges_to(session, children)}


def children_of(session: Session, sources: Collection[str]) -> set[str]:
    return {child for _, child in edges_from(session, sources)}


def edges_to(session: Session, children: Collection[str]) -> list[tuple[str, str]]:
    """Each source, with its child."""
    return _edges(session, col(Derivation.child), children)


def edges_from(session: Session, sources: Collection[str]) -> list[tuple[str, str]]:
    """Each source, with its child."""
    return _edges(session, col(Derivation.source), sources)


def _edges(session: Session, end: Mapped[str], refs: Collection[str]) -> list[tuple[str, str]]:
    edges = select(Derivation.source, Derivation.child)
    rows = (edges.where(end.in_(some)) for some in sql_batches(refs))
    return [(source, child) for batch in rows for source, child in session.exec(batch)]


def move_source(session: Session, child: str, old: str) -> None:
    """Let `child` outlive its source `old`, by deriving it from what that came from."""
    link(session, child, sources_of(session, [old]))
    drop_edge(session, old, child)


def drop_edge(session: Session, source: str, child: str) -> None:
    edge = (col(Derivation.source) == source, col(Derivation.child) == child)
    session.exec(delete(Derivation).where(*edge))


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
