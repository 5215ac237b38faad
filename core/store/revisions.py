"""Counters that tell each process when what it has cached is out of date."""

from collections.abc import Collection

from sqlmodel import Field, Session, SQLModel, col, select

from core.store.engine import insert


class Revision(SQLModel, table=True):
    key: str = Field(primary_key=True)
    number: int


def bump(session: Session, key: str) -> int:
    """The next number. Its row stays locked until commit, so numbers appear in order."""
    first = insert(session, Revision).values(key=key, number=1)
    step = first.on_conflict_do_update(index_elements=["key"], set_={"number": Revision.number + 1})
    return int(session.exec(step.returning(col(Revision.number))).scalar_one())


def current(session: Session, keys: Collection[str]) -> dict[str, int]:
    """The number of each key; 0 if it was never bumped."""
    rows = select(Revision.key, Revision.number).where(col(Revision.key).in_(keys))
    return dict.fromkeys(keys, 0) | dict(session.exec(rows).all())
