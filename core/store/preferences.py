"""The memories that may be standing preferences. Every turn reads them."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Executable, bindparam, union
from sqlmodel import Session, col

from core.store.engine import Prepared, select_as
from core.store.memories import Category, Kind, Memory


class Standing(NamedTuple):
    """As much of a memory as a standing preference needs."""

    id: int
    owner: str
    audience: str
    shared: bool
    kind: Kind
    text: str
    key: str
    category: Category | None
    pinned: bool
    at: datetime
    superseded_by: int | None


def standing(session: Session, owners: Collection[str]) -> list[Standing]:
    """What was pinned, and the facts that may say how to answer. Newest first."""
    rows = (Standing(*row) for row in _standing(session, owners=list(owners)))
    return sorted(rows, key=lambda one: (one.at, one.id), reverse=True)


@Prepared
def _standing(_: Session) -> Executable:
    rows = select_as(Standing, Memory).where(
        col(Memory.owner).in_(bindparam("owners")), col(Memory.pruned_at).is_(None)
    )
    return union(
        rows.where(col(Memory.pinned)),
        rows.where(col(Memory.category) == "preference"),
        rows.where(col(Memory.category) == "identity", col(Memory.key).like("%name")),
    )
