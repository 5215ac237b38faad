"""Each tool call of a turn, written before it runs and after, so that none runs twice."""

from collections.abc import Collection
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import JSON, String
from sqlmodel import Field, Session, SQLModel, col, delete, update

Stage = Literal["asked", "approved", "denied", "started", "finished"]


class JournalEntry(SQLModel, table=True):
    turn_id: str = Field(primary_key=True)
    key: str = Field(primary_key=True)  # a digest of the tool's name and arguments
    stage: Stage = Field(sa_type=String)
    result: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)
    lapses_at: datetime | None = None  # of a request for approval


def get(session: Session, turn_id: str, key: str) -> JournalEntry | None:
    return session.get(JournalEntry, (turn_id, key))


def put(session: Session, entry: JournalEntry) -> None:
    session.merge(entry)


def decide(session: Session, turn_id: str, key: str, approved: bool, now: datetime) -> bool:
    """Answer a request for approval. False if it is no longer open."""
    entry = update(JournalEntry).where(
        col(JournalEntry.turn_id) == turn_id,
        col(JournalEntry.key) == key,
        col(JournalEntry.stage) == "asked",
        col(JournalEntry.lapses_at) > now,
    )
    return session.exec(entry.values(stage="approved" if approved else "denied")).rowcount > 0


def blank(session: Session, turn_ids: Collection[str]) -> None:
    """Drop the results and keep the stages, which still stop a side effect from repeating."""
    session.exec(
        update(JournalEntry).where(col(JournalEntry.turn_id).in_(turn_ids)).values(result={})
    )


def clear(session: Session, turn_ids: Collection[str]) -> None:
    session.exec(delete(JournalEntry).where(col(JournalEntry.turn_id).in_(turn_ids)))
