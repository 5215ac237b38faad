"""Counters that tell each process when what it has cached is out of date."""

from collections.abc import Collection

from sqlalchemy import Executable, bindparam
from sqlmodel import Field, Session, SQLModel, col, select

from core.store.engine import Prepared, insert


class Revision(SQLModel, table=True):
    key: str = Field(primary_key=True)
    number: int


def bump(session: Session, key: str) -> int:
    """The next number. Its row stays locked until commit, so numbers appear in order."""
    return int(_bump(session, key=key, number=1).scalar_one())


def current(session: Session, keys: Collection[str]) -> dict[str, int]:
    """The number of each key; 0 if it was never bumped."""
    return dict.fromkeys(keys, 0) | {row.key: row.number for row in _read(session, keys=list(keys))}


@Prepared
def _bump(session: Session) -> Executable:
    step = {"number": Revision.number + 1}
    upsert = insert(session, Revision).on_conflict_do_update(index_elements=["key"], set_=step)
    return upsert.returning(col(Revision.number))


@Prepared
def _read(_: Session) -> Executable:
    return select(Revision).where(col(Revision.key).in_(bindparam("keys")))
