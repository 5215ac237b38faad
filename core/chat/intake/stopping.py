"""Asking turns to end with what they have."""

from collections.abc import Iterable
from datetime import datetime

from sqlmodel import Session

from core.store import work
from core.store.work import Work
from core.types.messages import Place


def ask_to_stop(session: Session, turns: Iterable[Work], now: datetime) -> None:
    for row in turns:
        work.change(session, row.id, {"stop_asked": True, "due_at": now})


def stop_in_thread(session: Session, identity: str, place: Place, now: datetime) -> bool:
    """Stop that person's turns there, and nobody else's. False if the thread has none at all."""
    where = place.model_dump(include={"platform", "channel", "thread"}).items()
    here = [
        row
        for row in work.unfinished(session, "turn")
        if where <= row.payload["message"]["address"]["place"].items()
    ]
    ask_to_stop(session, (row for row in here if row.owner == identity), now)
    return bool(here)
