"""The audit log, and the runs of the jobs that tend memory."""

from collections.abc import Collection

from sqlmodel import Session, col, or_, select

from core.admin.insight.sql import Page, paged
from core.admin.insight.viewer import Viewer, is_open, memories_of
from core.store.audit import AuditEvent
from core.store.people import Identity
from core.store.work import Work

ACCESS_ACTIONS = ("signed_in", "revealed", "exported")

_MOST_RUNS = 8


def audit_log(
    session: Session,
    viewer: Viewer,
    page: int = 1,
    *,
    owners: Collection[str] = (),
    actions: Collection[str] = (),
    work_id: int | None = None,
) -> Page[tuple[AuditEvent, bool]]:
    """Newest first, each with whether its detail is withheld."""
    person = select(Identity.person).where(Identity.id == AuditEvent.owner).scalar_subquery()
    public = or_(col(AuditEvent.audience) == "", is_open(AuditEvent.audience))
    rows = select(AuditEvent, person, public).order_by(col(AuditEvent.id).desc())
    if owners:
        rows = rows.where(col(AuditEvent.owner).in_(owners))
    if actions:
        rows = rows.where(col(AuditEvent.action).in_(actions))
    if work_id is not None:
        rows = rows.where(AuditEvent.work_id == work_id)

    def shown(event: AuditEvent, person: str, is_public: bool) -> tuple[AuditEvent, bool]:
        hidden = not (is_public or memories_of(person) in viewer.revealed)
        fields = event.model_dump(exclude={"audience", "detail"} if hidden else None)
        return AuditEvent(**fields), hidden and bool(event.detail)

    return paged(session, rows, page, shown)


def runs(session: Session, kind: str) -> list[Work]:
    rows = select(Work).where(Work.kind == kind).order_by(col(Work.id).desc())
    return list(session.exec(rows.limit(_MOST_RUNS)))
