"""How processes that share a PostgreSQL database keep in step. On SQLite these do nothing."""

from sqlalchemy import text
from sqlmodel import Session

from core.store.engine import is_postgresql

CHANNEL = "corvid"

_LOCK = text("SELECT pg_advisory_xact_lock(hashtextextended(:name, 0))")
_NOTIFY = text(f"SELECT pg_notify('{CHANNEL}', :topic)")


def advisory_lock(session: Session, name: str) -> None:
    """Wait for any other transaction that took this name, and hold it until this one ends."""
    if is_postgresql(session):
        session.connection().execute(_LOCK, {"name": name})


def announce(session: Session, topic: str) -> None:
    """On commit, call `WorkQueue.listeners[topic]` in every process. It can be missed."""
    if is_postgresql(session):
        session.connection().execute(_NOTIFY, {"topic": topic})
