"""What the dashboard keeps: its browsers, what its Chat shows, and documents waiting to be read."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import JSON, LargeBinary
from sqlmodel import Field, Session, SQLModel, col, delete, select

from core.store import derivations
from core.store.engine import BIG_ID, insert
from core.store.turns import TurnRecord


class Browser(SQLModel, table=True):
    """One that has been let in. Its number names whoever uses it without a name of their own."""

    __table_args__ = ({"sqlite_autoincrement": True},)

    id: int = Field(default=None, primary_key=True)
    digest: str = Field(unique=True)  # of its cookie


class ChatTurn(SQLModel, table=True):
    """A turn's reply as Chat shows it: a draft, until the turn ends."""

    turn_id: str = Field(primary_key=True)
    mode: str = "chat"  # as it was asked, for a retry
    text: str = ""
    note: str = ""
    buttons: list[dict[str, Any]] = Field(default_factory=list, sa_type=JSON)


class ChatFile(SQLModel, table=True):
    id: str = Field(primary_key=True)
    turn_id: str = Field(index=True)
    created_at: datetime
    is_reply: bool  # Corvid sent it, and not the asker
    name: str
    media_type: str
    data: bytes = Field(sa_type=LargeBinary)


class Upload(SQLModel, table=True):
    """A document for the team, from when it is chosen until its outcome is dismissed."""

    __table_args__ = ({"sqlite_autoincrement": True},)

    id: int = Field(default=None, primary_key=True)
    created_at: datetime
    work_id: int | None = Field(default=None, sa_type=BIG_ID)
    name: str
    collection: str
    added_by: str
    data: bytes | None = Field(sa_type=LargeBinary)  # None once it has been read
    progress: float = 0
    outcome: str = ""
    problem: str = ""


def find_browser(session: Session, digest: str) -> int | None:
    return session.exec(select(Browser.id).where(Browser.digest == digest)).first()


def number_browser(session: Session, digest: str) -> int:
    if (known := find_browser(session, digest)) is not None:
        return known
    session.exec(insert(session, Browser).values(digest=digest).on_conflict_do_nothing())
    return session.exec(select(Browser.id).where(Browser.digest == digest)).one()


def may_keep(session: Session, turn_id: str) -> bool:
    """Tie what Chat holds of a turn to that turn. False if it has been forgotten."""
    return derivations.link(session, f"shown:{turn_id}", [f"turn:{turn_id}"])


def put_turn(session: Session, turn_id: str, values: dict[str, Any]) -> None:
    row = insert(session, ChatTurn).values(ChatTurn(turn_id=turn_id).model_dump() | values)
    session.exec(row.on_conflict_do_update(index_elements=["turn_id"], set_=values))


def file_data(session: Session, file_id: str) -> bytes | None:
    return session.exec(select(ChatFile.data).where(ChatFile.id == file_id)).first()


def erase_turns(session: Session, turn_ids: Sequence[str]) -> None:
    for table in (ChatTurn, ChatFile):
        session.exec(delete(table).where(col(table.turn_id).in_(turn_ids)))


def delete_orphans(session: Session, before: datetime) -> None:
    """Chat's rows last as long as their turn. A file is stored just ahead of it, hence `before`."""

    def is_orphan(turn_id: Any) -> Any:
        return ~select(TurnRecord.id).where(TurnRecord.id == turn_id).exists()

    session.exec(delete(ChatTurn).where(is_orphan(ChatTurn.turn_id)))
    old = col(ChatFile.created_at) < before
    session.exec(delete(ChatFile).where(old, is_orphan(ChatFile.turn_id)))
