"""The audit log, and the runs of the jobs that tend memory."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

from sqlmodel import Session, col, or_, select

from core.admin.insight.sql import Page, paged
from core.admin.insight.viewer import Viewer, is_open, memories_of
from core.store import memories
from core.store.audit import AuditEvent
from core.store.memories import Memory
from core.store.people import Identity
from core.store.work import Work

ACCESS_ACTIONS = ("signed_in", "revealed", "exported")

# These entries copy no text, so theirs is read from the memory for as long as it lasts.
_ABOUT_A_MEMORY = ("pruned", "restored", "pinned", "unpinned", "shared", "unshared")
_MOST_RUNS = 8


@dataclass(frozen=True)
class Entry:
    event: AuditEvent  # a copy. If it quotes nothing, its detail is the text of its memory.
    hidden: bool  # its detail is withheld
    person: str  # whose memories to reveal, to see it
    owner_name: str
    actor_name: str
    restorable: int | None  # the id of its memory, if that is pruned and can be brought back


def audit_log(
    session: Session,
    viewer: Viewer,
    page: int = 1,
    *,
    owners: Collection[str] = (),
    actions: Collection[str] = (),
    work_id: int | None = None,
) -> Page[Entry]:
    """Newest first."""
    public = or_(col(AuditEvent.audience) == "", is_open(AuditEvent.audience))
    rows = select(AuditEvent, public).order_by(col(AuditEvent.id).desc())
    if owners:
        rows = rows.where(col(AuditEvent.owner).in_(owners))
    if actions:
        rows = rows.where(col(AuditEvent.action).in_(actions))
    if work_id is not None:
        rows = rows.where(AuditEvent.work_id == work_id)
    return paged(session, rows, page, partial(_entry, session, viewer))


def runs(session: Session, kind: str) -> list[Work]:
    rows = select(Work).where(Work.kind == kind).order_by(col(Work.id).desc())
    return list(session.exec(rows.limit(_MOST_RUNS)))


def _entry(session: Session, viewer: Viewer, event: AuditEvent, is_public: bool) -> Entry:
    owner, actor = (session.get(Identity, one) for one in (event.owner, event.actor))
    person, detail, restorable = owner.person if owner else "", event.detail, None
    if event.action in _ABOUT_A_MEMORY and (found := _memory_of(session, event)):
        memory, is_public = found
        detail = memory.text
        if event.action == "pruned" and memory.pruned_at and not memory.superseded_at:
            restorable = memory.id
    hidden = not (is_public or memories_of(person) in viewer.revealed)
    copy = AuditEvent(**event.model_dump(exclude={"audience"}))
    copy.detail = "" if hidden else detail
    names = (_named(owner, event.owner), _named(actor, event.actor))
    return Entry(copy, hidden and bool(detail), person, *names, None if hidden else restorable)


def _memory_of(session: Session, event: AuditEvent) -> tuple[Memory, bool] | None:
    """With whether it is public."""
    about = col(Memory.id).in_(memories.ids_in([event.subject]))
    row = session.exec(select(Memory, is_open(Memory.audience)).where(about)).first()
    return (row[0], row[1]) if row else None


def _named(known: Identity | None, identity: str) -> str:
    is_named = known is not None and known.name not in ("", known.user_id)
    return f"{known.name} ({identity})" if known and is_named else identity
