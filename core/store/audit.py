"""The log of what changed in people's memories, and of what admins did."""

from collections.abc import Collection, Sequence
from datetime import datetime

from sqlmodel import Field, Session, SQLModel, col, update

from core.store import derivations
from core.store.engine import BIG_ID


class AuditEvent(SQLModel, table=True):
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: int = Field(default=None, primary_key=True, sa_type=BIG_ID)
    at: datetime = Field(index=True)
    action: str  # such as "fact_added", "merged", "pruned" or "revealed"
    actor: str = ""  # an identity, or a job's name
    owner: str = Field(default="", index=True)  # whose data it concerns
    audience: str = ""  # who may read `detail`; empty if it quotes nobody
    subject: str = ""  # a ref, or the id of a place
    detail: str = ""
    work_id: int | None = Field(default=None, index=True, sa_type=BIG_ID)  # the job that did it


def record(session: Session, event: AuditEvent, quotes: Collection[str] = ()) -> None:
    """`quotes` are the refs whose text is in the detail: erasing one of them blanks it."""
    session.add(event)
    session.flush()
    if quotes and not derivations.link(session, f"audit:{event.id}", quotes):
        event.detail = ""


def erase(session: Session, ids: Sequence[str]) -> None:
    session.exec(update(AuditEvent).where(col(AuditEvent.id).in_(map(int, ids))).values(detail=""))
