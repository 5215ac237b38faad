"""Reminders. Each has one row of work, for the next time that it is due."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import JSON
from sqlmodel import Field, Session, SQLModel, col, select

from core.base.errors import CorvidError
from core.store import derivations, work

JOB = "reminder"
MAX_PER_PERSON = 50


class Reminder(SQLModel, table=True):
    # People cancel by number, so a number must never come back as another reminder.
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: int = Field(default=None, primary_key=True)
    key: str = Field(unique=True)  # of the tool call or command that made it
    owner: str = Field(index=True)  # an identity
    audience: str  # of its destination
    sender: dict[str, Any] = Field(sa_type=JSON)
    address: dict[str, Any] = Field(sa_type=JSON)
    text: str
    is_prompt: bool = False
    schedule: dict[str, Any] | None = Field(default=None, sa_type=JSON)
    timezone: str
    due_at: datetime
    ran_at: datetime | None = None  # when a repeating prompt last ran
    failure: str | None = None  # why a one-off could not be delivered; it stays in the list

    @property
    def ref(self) -> str:
        return f"reminder:{self.id}"

    @property
    def occurrence(self) -> str:
        """The key of its work, its post and its turn, which is what makes it fire once."""
        return f"reminder-{self.id}-{self.due_at.astimezone(UTC):%Y%m%d%H%M%S}"


def add(
    session: Session, new: Reminder, request: str, worded_by: Collection[str], now: datetime
) -> Reminder:
    """Store a reminder and queue it. A call repeated after a crash gets the first one back.

    It derives from the message `request`, and from what the turns in `worded_by` had read. It does
    not derive from those turns themselves, which an edit of the request erases.
    """
    if known := session.exec(select(Reminder).where(Reminder.key == new.key)).first():
        return known
    if len(of_owners(session, [new.owner])) >= MAX_PER_PERSON:
        raise CorvidError(f"The limit is {MAX_PER_PERSON} reminders a person. Cancel one first.")
    session.add(new)
    session.flush()
    sources = {request, *derivations.sources_of(session, worded_by)}
    is_linked = derivations.link(session, new.ref, sources)
    if not is_linked or derivations.erased_among(session, worded_by):
        raise CorvidError("The message that asked for this reminder has been erased.")
    _queue(session, new, now)
    return new


def get(session: Session, reminder_id: int) -> Reminder | None:
    return session.get(Reminder, reminder_id)


def of_owners(session: Session, owners: Collection[str]) -> list[Reminder]:
    """Soonest first."""
    rows = select(Reminder).where(col(Reminder.owner).in_(owners))
    return list(session.exec(rows.order_by(col(Reminder.due_at), col(Reminder.id))))


def advance(
    session: Session, fired: Reminder, next_due: datetime | None, now: datetime, has_run: bool
) -> None:
    """Queue the next time, or drop a reminder that has none. It may be cancelled meanwhile."""
    reminder = get(session, fired.id)
    if reminder is None or reminder.occurrence != fired.occurrence:
        return
    if next_due is None:
        session.delete(reminder)
    else:
        reminder.due_at = next_due
        reminder.ran_at = now if has_run else fired.ran_at
        _queue(session, reminder, now)


def mark_failed(session: Session, reminder_id: int, failure: str) -> None:
    if reminder := get(session, reminder_id):
        reminder.failure = failure


def erase(session: Session, ids: Sequence[str]) -> None:
    for reminder in session.exec(select(Reminder).where(col(Reminder.id).in_(map(int, ids)))).all():
        work.cancel(session, col(work.Work.key) == reminder.occurrence)
        session.delete(reminder)


def _queue(session: Session, reminder: Reminder, now: datetime) -> None:
    payload = {"reminder": reminder.id, "occurrence": reminder.occurrence}
    work.add(
        session,
        JOB,
        payload,
        now,
        key=reminder.occurrence,
        owner=reminder.owner,
        due=reminder.due_at,
    )
