"""The state of each running part, stored so that the dashboard and other processes see it."""

from collections.abc import Sequence
from datetime import datetime

from sqlmodel import Field, Session, SQLModel, col, delete, select

from core.store.sharing import advisory_lock


class PartHealth(SQLModel, table=True):
    part: str = Field(primary_key=True)
    ok: bool
    detail: str = ""
    since: datetime  # when `ok` last changed
    seen_at: datetime  # an old one means that its process has stopped


def save(session: Session, parts: Sequence[PartHealth], stale_before: datetime) -> None:
    advisory_lock(session, "health")
    session.exec(delete(PartHealth).where(col(PartHealth.seen_at) < stale_before))
    for part in parts:
        session.merge(part)


def all_parts(session: Session) -> list[PartHealth]:
    return list(session.exec(select(PartHealth).order_by(PartHealth.part)))
