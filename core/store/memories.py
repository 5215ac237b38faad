"""Memories and beacons. Every write goes through here, so that the search index sees it."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import JSON, Executable, Index, String, UniqueConstraint, bindparam
from sqlalchemy.orm import defer
from sqlmodel import Field, Session, SQLModel, col, delete, select, update
from sqlmodel.sql.expression import SelectOfScalar

from core.base.batching import sql_batches
from core.store import audit, derivations, revisions
from core.store.engine import BIG_ID, Prepared, insert

Kind = Literal["message", "fact", "card", "summary", "episode"]
BeaconKind = Literal["person", "assistant", "topic"]
Category = Literal["identity", "preference", "event", "reference", "task"]

SHORT_LIVED = ("reference", "task")
DIGESTS = ("card", "summary")  # these only repeat other memories


class Memory(SQLModel, table=True):
    __table_args__ = (
        Index("ix_memory_owner_revision", "owner", "revision"),
        Index("ix_memory_pinned", "owner", "pinned"),
        Index("ix_memory_category", "owner", "category"),
        Index("ix_memory_awaiting", "kind", "awaits_digest", "awaits_consolidation"),
        UniqueConstraint("owner", "external_id", name="uq_memory_owner_external_id"),
        # Refs outlive rows, so an id must never come back as another memory.
        {"sqlite_autoincrement": True},
    )

    id: int = Field(default=None, primary_key=True, sa_type=BIG_ID)
    owner: str  # an identity
    audience: str  # who could read the message that it came from
    shared: bool = False  # its owner shared it with channels
    kind: Kind = Field(sa_type=String)
    text: str
    embedding: bytes | None = Field(default=None, repr=False)
    embedding_model: str = Field(default="", index=True)  # empty while there is no embedding
    speaker: str = ""  # in an imported conversation; empty for the owner's own words
    external_id: str | None = None  # the id in an imported file, or the platform message's ref
    conversation: str = ""  # messages of one conversation are each other's context
    at: datetime
    place_name: str = ""
    category: Category | None = Field(default=None, sa_type=String)
    key: str = ""
    value: str = ""
    tags: list[str] = Field(default=[], sa_type=JSON)
    importance: float = 0.5
    confidence: float = 1.0
    use_count: int = 0
    last_used_at: datetime | None = None
    superseded_at: datetime | None = None
    # A turn that may not see the successor still treats this memory as current.
    superseded_by: int | None = Field(default=None, sa_type=BIG_ID)
    pruned_at: datetime | None = None
    pinned: bool = False
    beacon_id: int | None = None  # a card's topic
    anchor_ids: list[int] = Field(default=[], sa_type=JSON)  # and its other beacons
    awaits_consolidation: bool = False  # a fact has yet to be checked for contradictions
    # Consolidation has yet to find a fact its card, a card its topic, or a message its summary.
    awaits_digest: bool = True
    awaits_extraction: bool = Field(default=False, index=True)
    revision: int = 0

    @property
    def ref(self) -> str:
        return f"memory:{self.id}"

    @property
    def is_current(self) -> bool:
        return self.superseded_at is None and self.pruned_at is None

    @property
    def touched_at(self) -> datetime:
        return max(self.at, self.last_used_at or self.at)


class Beacon(SQLModel, table=True):
    """A topic that one owner's cards of one audience gather around."""

    __table_args__ = ({"sqlite_autoincrement": True},)

    id: int = Field(default=None, primary_key=True)
    owner: str = Field(index=True)
    audience: str
    kind: BeaconKind = Field(default="topic", sa_type=String)
    name: str
    embedding: bytes | None = Field(default=None, repr=False)
    embedding_model: str = ""
    created_at: datetime

    @property
    def ref(self) -> str:
        return f"beacon:{self.id}"


_HAS_ONE_OF_IDS = col(Memory.id).in_(bindparam("ids", expanding=True))
_BY_ID = select(Memory).where(_HAS_ONE_OF_IDS)
_owners = Prepared(lambda _: select(Memory.owner).where(_HAS_ONE_OF_IDS).distinct())


def revision_key(owner: str) -> str:
    """The counter that moves whenever an owner's memories change."""
    return f"memories:{owner}"


def save(session: Session, memories: Sequence[Memory]) -> list[Memory]:
    """Insert new memories, or store the changes to ones loaded in this session."""
    stamps = _next_revisions(session, (memory.owner for memory in memories))
    for memory in memories:
        memory.revision = stamps[memory.owner]
    session.add_all(memories)
    session.flush()
    return list(memories)


def add_once(session: Session, memory: Memory) -> int | None:
    """The new row's id, or None if its owner has one with this external id. Every turn runs it."""
    row = memory.model_dump(exclude={"id"})
    row["revision"] = revisions.bump(session, revision_key(memory.owner))
    added: int | None = _add(session, **row).scalar()
    return added


@Prepared
def _add(session: Session) -> Executable:
    return insert(session, Memory).on_conflict_do_nothing().returning(col(Memory.id))


def change(session: Session, ids: Collection[int], values: dict[str, Any]) -> None:
    """Set columns of the memories that still exist."""
    for owner, revision in _next_revisions(session, _owners_of(session, ids)).items():
        for some in sql_batches(ids):
            rows = update(Memory).where(col(Memory.id).in_(some), col(Memory.owner) == owner)
            session.exec(rows.values(**values, revision=revision))


def mark_used(session: Session, ids: Collection[int], now: datetime) -> None:
    """Note that these memories went into a reply, which lifts them in recall and pruning."""
    for owner, revision in _next_revisions(session, _owners_of(session, ids)).items():
        _count_use(session, ids=list(ids), of=owner, last_used_at=now, revision=revision)


@Prepared
def _count_use(_: Session) -> Executable:
    rows = update(Memory).where(_HAS_ONE_OF_IDS, col(Memory.owner) == bindparam("of"))
    return rows.values(use_count=Memory.use_count + 1)


def remove(session: Session, ids: Collection[int]) -> None:
    """Delete the rows alone. Forgetting goes through `core.store.erasure`, which ends here."""
    _next_revisions(session, _owners_of(session, ids))
    for some in sql_batches(ids):
        session.exec(delete(Memory).where(col(Memory.id).in_(some)))


def erase(session: Session, ids: Sequence[str]) -> None:
    erased = by_id(session, [int(memory_id) for memory_id in ids])
    _reopen_sources(session, [one for one in erased.values() if one.kind in DIGESTS])
    remove(session, erased)


def rewrite(session: Session, memory: Memory, text: str) -> None:
    """Its embedding goes with the old text."""
    change(session, [memory.id], {"text": text, "embedding": None, "embedding_model": ""})


def set_awaits_digest(session: Session, ids: Collection[int], value: bool) -> None:
    for some in sql_batches(ids):
        session.exec(update(Memory).where(col(Memory.id).in_(some)).values(awaits_digest=value))


def _reopen_sources(session: Session, digests: Sequence[Memory]) -> None:
    sources = derivations.sources_of(session, [digest.ref for digest in digests])
    set_awaits_digest(session, ids_in(sources), True)


def retire(session: Session, ids: Collection[int]) -> None:
    """Delete without forgetting: what came from these stays, and inherits their sources."""
    for ref in (f"memory:{memory_id}" for memory_id in ids):
        children = derivations.children_of(session, [ref])
        quoting = {child for child in children if child.startswith("audit:")}
        audit.erase(session, [child.removeprefix("audit:") for child in quoting])
        sources = derivations.sources_of(session, [ref])
        for child in children - quoting:
            derivations.link(session, child, sources)
        derivations.unlink(session, [ref])
    remove(session, ids)


def retire_digests_of(session: Session, refs: Collection[str]) -> None:
    """Drop the cards and summaries that repeat these. Consolidation writes them afresh."""
    derived = by_id(session, ids_in(derivations.children_of(session, refs))).values()
    retire_digests(session, [memory for memory in derived if memory.kind in DIGESTS])


def retire_digests(session: Session, digests: Sequence[Memory]) -> None:
    _reopen_sources(session, digests)
    retire(session, [digest.id for digest in digests])


def ids_in(refs: Iterable[str]) -> list[int]:
    return [int(ref.removeprefix("memory:")) for ref in refs if ref.startswith("memory:")]


def of_owners(
    session: Session, owners: Collection[str], kinds: Collection[Kind] = ()
) -> list[Memory]:
    """Oldest first, and without their embeddings."""
    rows = select(Memory).where(col(Memory.owner).in_(owners))
    rows = rows.where(col(Memory.kind).in_(kinds)) if kinds else rows
    light = rows.options(defer(Memory.embedding))  # type: ignore[arg-type]
    return list(session.exec(light.order_by(col(Memory.at), col(Memory.id))))


def current(session: Session, owner: str, audience: str, kind: Kind) -> list[Memory]:
    """What a background job may read at once: one owner's, of one audience. Oldest first."""
    return list(session.exec(_current(owner, audience, kind)))


def facts_by_key(session: Session, owners: Collection[str], key: str) -> list[Memory]:
    rows = select(Memory).where(col(Memory.owner).in_(owners), Memory.key == key)
    return list(session.exec(rows.order_by(col(Memory.at), col(Memory.id))))


def undigested(session: Session, owner: str, audience: str, kind: Kind) -> list[Memory]:
    """Those that await consolidation, whatever has become of them. Oldest first."""
    rows = select(Memory).where(
        Memory.kind == kind,
        col(Memory.awaits_digest),
        Memory.owner == owner,
        Memory.audience == audience,
    )
    light = rows.options(defer(Memory.embedding))  # type: ignore[arg-type]
    return list(session.exec(light.order_by(col(Memory.at), col(Memory.id))))


def changed_groups(session: Session, kind: Kind) -> list[tuple[str, str]]:
    """Each owner and audience with memories of this kind that await consolidation."""
    rows = select(Memory.owner, Memory.audience).distinct().where(Memory.kind == kind)
    return sorted((one, two) for one, two in session.exec(rows.where(col(Memory.awaits_digest))))


def unreconciled_groups(session: Session) -> list[tuple[str, str]]:
    rows = select(Memory.owner, Memory.audience).distinct().where(Memory.kind == "fact")
    waiting = rows.where(col(Memory.awaits_consolidation), col(Memory.superseded_at).is_(None))
    return sorted(
        (one, two) for one, two in session.exec(waiting.where(col(Memory.pruned_at).is_(None)))
    )


def unused_topics(session: Session, since: datetime) -> list[Beacon]:
    """The topic beacons with no card that was made or used after `since`."""
    is_used = (col(Memory.at) > since) | (col(Memory.last_used_at) > since)
    in_use = select(Memory.beacon_id).where(
        Memory.kind == "card", col(Memory.beacon_id).is_not(None), is_used
    )
    unused = select(Beacon).where(Beacon.kind == "topic", col(Beacon.id).not_in(in_use))
    return list(session.exec(unused))


def _current(owner: str, audience: str, kind: Kind) -> SelectOfScalar[Memory]:
    rows = select(Memory).where(
        Memory.owner == owner,
        Memory.audience == audience,
        Memory.kind == kind,
        col(Memory.superseded_at).is_(None),
        col(Memory.pruned_at).is_(None),
    )
    return rows.order_by(col(Memory.at), col(Memory.id))


def unread(session: Session, owner: str, audience: str, limit: int) -> list[Memory]:
    """The oldest messages that await extraction."""
    rows = select(Memory).where(
        col(Memory.awaits_extraction), Memory.owner == owner, Memory.audience == audience
    )
    return list(session.exec(rows.order_by(col(Memory.at), col(Memory.id)).limit(limit)))


def mark_read(session: Session, ids: Collection[int]) -> set[int]:
    """Returns those that were still unread, so two jobs never both learn from one."""
    rows = update(Memory).where(col(Memory.id).in_(ids), col(Memory.awaits_extraction))
    return set(session.scalars(rows.values(awaits_extraction=False).returning(col(Memory.id))))


def groups(session: Session, only_unread: bool = False) -> list[tuple[str, str]]:
    """Each owner and audience that has memories."""
    rows = select(Memory.owner, Memory.audience).distinct()
    rows = rows.where(col(Memory.awaits_extraction)) if only_unread else rows
    return sorted((owner, audience) for owner, audience in session.exec(rows))


def beacons_of(session: Session, owner: str, audience: str) -> list[Beacon]:
    rows = select(Beacon).where(Beacon.owner == owner, Beacon.audience == audience)
    return list(session.exec(rows.order_by(col(Beacon.id))))


def erase_beacons(session: Session, ids: Sequence[str]) -> None:
    """Their cards wait for new ones."""
    numbers = [int(beacon_id) for beacon_id in ids]
    cards = select(Memory.id).where(Memory.kind == "card", col(Memory.beacon_id).in_(numbers))
    change(session, session.exec(cards).all(), {"beacon_id": None, "awaits_digest": True})
    session.exec(delete(Beacon).where(col(Beacon.id).in_(numbers)))


def by_id(session: Session, ids: Collection[int]) -> dict[int, Memory]:
    found = (session.exec(_BY_ID, params={"ids": some}) for some in sql_batches(ids))
    return {memory.id: memory for rows in found for memory in rows}


def by_external_id(session: Session, owner: str, ids: Collection[str]) -> dict[str, Memory]:
    rows = select(Memory).where(Memory.owner == owner, col(Memory.external_id).in_(ids))
    return {str(memory.external_id): memory for memory in session.exec(rows)}


def topic_beacons(session: Session, ids: Collection[int]) -> list[Beacon]:
    return list(session.exec(select(Beacon).where(col(Beacon.id).in_(ids), Beacon.kind == "topic")))


def _owners_of(session: Session, ids: Collection[int]) -> set[str]:
    session.flush()
    return {row.owner for some in sql_batches(ids) for row in _owners(session, ids=some)}


def _next_revisions(session: Session, owners: Iterable[str]) -> dict[str, int]:
    # Sorted, so that two writers take PostgreSQL's row locks in the same order.
    return {owner: revisions.bump(session, revision_key(owner)) for owner in sorted(set(owners))}
