"""Whether a crash counts against the work that was running."""

from datetime import datetime, timedelta

from sqlmodel import Session, select

from core.store import controls, work
from core.store.work import MAX_ATTEMPTS, Work

SAME_CAUSE_WITHIN = timedelta(minutes=5)  # crashes this close together probably share a cause
_EXCUSES = 3
_SUBJECT = "corvid"


def excuse_bystanders(session: Session, worker: str, now: datetime) -> None:
    """Give a last attempt back to what a dead worker ran, if something else seems to kill Corvid.

    It seems so if the crashes began before that work did, and this one had other suspects.
    """
    before = controls.read(session, [_SUBJECT]).get("crashed_at")
    was_crashing = before is not None and now - datetime.fromisoformat(before) < SAME_CAUSE_WITHIN
    controls.put(session, _SUBJECT, "crashed_at", now.isoformat())
    held = select(Work).where(Work.status == "running", Work.worker == worker)
    rows = session.exec(held.with_for_update()).all()
    for row in rows:
        excuses = row.result.get("excuses", _EXCUSES if was_crashing else 0)
        used = int(row.attempts == MAX_ATTEMPTS and len(rows) > 1 and excuses > 0)
        left = {"attempts": row.attempts - used, "result": {"excuses": excuses - used}}
        work.change(session, row.id, left)
