"""What the dashboard keeps: its browsers, what its Chat shows, and documents waiting to be read."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import JSON, LargeBinary
from sqlmodel import Field, Session, SQLModel, col, delete, select, update

from core.store.engine import BIG_ID, insert


class Browser(SQLModel, table=True):
    """One that has been let in. Its number names whoever uses it without a name of their own."""

    __table_args__ = ({"sqlite_autoincrement": True},)

    id: int = Field(default=None, primary_key=True)
    digest: str = Field(unique=True)  # of its cookie


class ChatTurn(SQLModel, table=True):
    """What Chat shows of a turn beyond its question and answer. It is stored just ahead of it."""

    turn_id: str = Field(primary_key=True)
    created_at: datetime
    mode: str = "chat"  # as it was asked, for a retry
    draft: str = ""
    note: str = ""
    buttons: list[dict[str, Any]] = Field(default_factory=list, sa_type=JSON)


class ChatFile(SQLModel, table=True):
    id: str = Field(primary_key=True)
    turn_id: str = Field(index=True)
    position: int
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
    digest: str
    collection: str
    added_by: str
    data: bytes | None = Field(sa_type=LargeBinary)  # None once it has been read
    outcome: str = ""
    problem: str = ""


def find_browser(session: Session, digest: str) -> int | None:
    return session.exec(select(Browser.id).where(Browser.digest == digest)).first()


def number_browser(session: Session, digest: str) -> int:
    if (known := find_browser(session, digest)) is not None:
        return known
    session.exec(insert(session, Browser).values(digest=digest).on_conflict_do_nothing())
    return session.exec(select(Browser.id).where(Browser.digest == digest)).one()


def change_turn(session: Session, turn_id: str, values: dict[str, Any]) -> bool:
    """False, and nothing is stored, if the turn has been erased."""
    row = update(ChatTurn).where(col(ChatTurn.turn_id) == turn_id)
    return session.exec(row.values(values)).rowcount > 0


def put_reply_files(session: Session, turn_id: str, files: Sequence[ChatFile]) -> None:
    session.exec(delete(ChatFile).where(col(ChatFile.turn_id) == turn_id, col(ChatFile.is_reply)))
    session.add_all(files)


def drop_reply(session: Session, turn_id: str) -> None:
    """What went with an answer can't be redacted, so it goes whole. The asker's files stay."""
    session.exec(delete(ChatTurn).where(col(ChatTurn.turn_id) == turn_id))
    put_reply_files(session, turn_id, [])


def drop_upload(session: Session, turn_id: str, position: int) -> None:
    which = (col(ChatFile.turn_id) == turn_id, col(ChatFile.position) == position)
    session.exec(delete(ChatFile).where(*which, ~col(ChatFile.is_reply)))


def file_data(session: Session, file_id: str) -> bytes | None:
    return session.exec(select(ChatFile.data).where(ChatFile.id == file_id)).first()


def erase_turns(session: Session, turn_ids: Collection[str]) -> None:
    for table in (ChatTurn, ChatFile):
        session.exec(delete(table).where(col(table.turn_id).in_(turn_ids)))
