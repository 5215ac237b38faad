"""Files that a turn has made, from then until they are delivered with its answer."""

from collections.abc import Collection

from sqlalchemy import LargeBinary, UniqueConstraint
from sqlmodel import Field, Session, SQLModel, col, delete, func, select

from core.store.engine import BIG_ID, insert
from core.types.outlet import File


class ReturnedFile(SQLModel, table=True):
    __table_args__ = (UniqueConstraint("turn_id", "name", name="uq_returnedfile_turn_id_name"),)

    id: int = Field(default=None, primary_key=True, sa_type=BIG_ID)
    turn_id: str
    name: str
    data: bytes = Field(sa_type=LargeBinary)


def put(session: Session, turn_id: str, file: File) -> None:
    """In place of one of that name, so that a call that is repeated after a crash adds nothing."""
    new = insert(session, ReturnedFile).values(turn_id=turn_id, name=file.name, data=file.data)
    same = ["turn_id", "name"]
    session.exec(new.on_conflict_do_update(index_elements=same, set_={"data": new.excluded.data}))


def sizes(session: Session, turn_id: str) -> dict[str, int]:
    """In bytes by name, in the order in which they were made."""
    rows = select(ReturnedFile.name, func.length(ReturnedFile.data)).order_by(col(ReturnedFile.id))
    return dict(session.exec(rows.where(ReturnedFile.turn_id == turn_id)).all())


def of_turn(session: Session, turn_id: str) -> tuple[File, ...]:
    rows = select(ReturnedFile).where(ReturnedFile.turn_id == turn_id)
    return tuple(File(r.name, r.data) for r in session.exec(rows.order_by(col(ReturnedFile.id))))


def take(session: Session, turn_id: str) -> tuple[File, ...]:
    files = of_turn(session, turn_id)
    erase(session, [turn_id])
    return files


def erase(session: Session, turn_ids: Collection[str]) -> None:
    session.exec(delete(ReturnedFile).where(col(ReturnedFile.turn_id).in_(turn_ids)))
