"""The one table of all work: turns, commands, reminders and background jobs."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

from sqlalchemy import JSON, ColumnElement, Executable, Index, String, bindparam
from sqlalchemy.orm import aliased
from sqlmodel import Field, Session, SQLModel, col, delete, func, select, update

from core.store.engine import BIG_ID, Prepared, insert, select_as
from core.store.sharing import advisory_lock

Status = Literal["queued", "running", "done", "failed", "cancelled"]

UNFINISHED = ("queued", "running")

MAX_ATTEMPTS = 3


class Work(SQLModel, table=True):
    __table_args__ = (
        Index("ix_work_status_due", "status", "due_at"),
        Index("ix_work_order", "order_key", "status"),
        Index("ix_work_owner", "owner", "created_at"),
        Index("ix_work_kind", "kind", "status"),
        {"sqlite_autoincrement": True},
    )

    id: int = Field(default=None, primary_key=True, sa_type=BIG_ID)
    kind: str
    key: str | None = Field(default=None, unique=True)  # work with a known key is a duplicate
    order_key: str | None = None  # work that shares one runs singly, oldest first
    owner: str = ""
    payload: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)  # emptied when it ends
    state: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)  # likewise
    result: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)  # holds nobody's words
    status: Status = Field(default="queued", sa_type=String)
    attempts: int = 0
    worker: str | None = None  # who runs it; while queued, the only one who may
    stop_asked: bool = False
    error: str | None = None
    created_at: datetime
    due_at: datetime
    started_at: datetime | None = None
    finished_at: datetime | None = None


class Ready(NamedTuple):
    id: int
    kind: str
    owner: str
    worker: str | None
    attempts: int


class Claimed(NamedTuple):
    id: int
    kind: str
    owner: str
    worker: str | None
    attempts: int
    payload: dict[str, Any]
    state: dict[str, Any]
    stop_asked: bool
    created_at: datetime
    due_at: datetime


def add(
    session: Session,
    kind: str,
    payload: dict[str, Any],
    now: datetime,
    *,
    key: str | None = None,
    order: str | None = None,
    owner: str = "",
    due: datetime | None = None,
    worker: str | None = None,
) -> int | None:
    """Queue work and return its id, or None if its key is known."""
    if order:
        advisory_lock(session, f"order:{order}")  # or a later id could be committed, and run, first
    row = {"kind": kind, "payload": payload, "key": key, "order_key": order, "owner": owner}
    times = {"created_at": now, "due_at": due or now}
    added: int | None = _add(session, **row, **times, worker=worker).scalar()
    return added


@Prepared
def _add(session: Session) -> Executable:
    return insert(session, Work).on_conflict_do_nothing().returning(col(Work.id))


def ready(session: Session, now: datetime) -> list[Ready]:
    """What is due and has nothing ahead of it, oldest first."""
    rows = [Ready(*row) for row in _ready(session, now=now)]
    # A crash counts against all that was running. So last attempts run one at a time, and what
    # kills the process takes no bystander's last attempt with it.
    last = [row.id for row in rows if row.attempts == MAX_ATTEMPTS - 1]
    held_back = set(last if last and _is_last_attempt_running(session) else last[1:])
    return [row for row in rows if row.id not in held_back]


@Prepared
def _ready(_: Session) -> Executable:
    earlier = aliased(Work)
    blocked = select(earlier.id).where(
        earlier.order_key == Work.order_key,
        col(earlier.status).in_(UNFINISHED),
        earlier.id < Work.id,
    )
    is_due = (col(Work.status) == "queued", col(Work.due_at) <= bindparam("now"))
    return select_as(Ready, Work).where(*is_due, ~blocked.exists()).order_by(col(Work.id))


def _is_last_attempt_running(session: Session) -> bool:
    rows = select(Work.id).where(Work.status == "running", Work.attempts == MAX_ATTEMPTS)
    return session.exec(rows).first() is not None


def claim(session: Session, ids: Collection[int], worker: str, now: datetime) -> list[Claimed]:
    """Take those that nobody else has taken."""
    rows = _claim(session, ids=list(ids), worker=worker, started_at=now) if ids else ()
    return sorted(Claimed(*row) for row in rows)


@Prepared
def _claim(_: Session) -> Executable:
    free = update(Work).where(col(Work.id).in_(bindparam("ids")), col(Work.status) == "queued")
    taken = free.values(status="running", attempts=Work.attempts + 1)
    return taken.returning(*select_as(Claimed, Work).selected_columns)


def change(session: Session, work_id: int, values: dict[str, Any]) -> bool:
    """Set columns of unfinished work. False if it has ended, or was cancelled meanwhile."""
    return _change(session, work_id=work_id, **values).rowcount > 0


@Prepared
def _change(_: Session) -> Executable:
    return update(Work).where(
        col(Work.id) == bindparam("work_id"), col(Work.status).in_(UNFINISHED)
    )


def finish(
    session: Session,
    work_id: int,
    now: datetime,
    result: dict[str, Any] | None = None,
    error: str | None = None,
) -> None:
    ending = {"status": "failed" if error else "done", "result": result or {}, "error": error}
    change(session, work_id, {**ending, "payload": {}, "state": {}, "finished_at": now})


def cancel(session: Session, which: ColumnElement[bool]) -> int:
    unfinished = update(Work).where(which, col(Work.status).in_(UNFINISHED))
    return session.exec(unfinished.values(status="cancelled", payload={}, state={})).rowcount


def erase(session: Session, ids: Sequence[str]) -> None:
    cancel(session, col(Work.id).in_(map(int, ids)))


def get(session: Session, work_id: int) -> Work | None:
    return session.get(Work, work_id)


def by_key(session: Session, key: str) -> Work | None:
    """The row cannot be claimed or changed by others until this transaction ends."""
    return session.exec(select(Work).where(Work.key == key).with_for_update()).first()


def is_queued(session: Session, order: str) -> bool:
    """Whether work with this ordering key has yet to start."""
    return _queued(session, order=order).first() is not None


@Prepared
def _queued(_: Session) -> Executable:
    return select(Work.id).where(Work.order_key == bindparam("order"), Work.status == "queued")


def unfinished(session: Session, kind: str, owners: Collection[str] | None = None) -> list[Work]:
    rows = select(Work).where(col(Work.status).in_(UNFINISHED), Work.kind == kind)
    return list(session.exec(rows if owners is None else rows.where(col(Work.owner).in_(owners))))


def backlog(session: Session, kind: str, owner: str) -> tuple[int, int]:
    """How much work of this kind is unfinished: the owner's, and everyone's."""
    counts = _backlog(session, kind=kind, owner=owner).one()
    return counts.own, counts.everyones


@Prepared
def _backlog(_: Session) -> Executable:
    own = func.count().filter(col(Work.owner) == bindparam("owner"))
    counts = select(own.label("own"), func.count().label("everyones"))
    return counts.where(col(Work.status).in_(UNFINISHED), Work.kind == bindparam("kind"))


def accepted_since(
    session: Session, owners: Collection[str], kinds: Collection[str], since: datetime
) -> list[datetime]:
    rows = select(Work.created_at).where(col(Work.owner).in_(owners), Work.created_at > since)
    return sorted(session.exec(rows.where(col(Work.kind).in_(kinds))))


def running_by_owner(session: Session) -> dict[tuple[str, str], int]:
    """How much each owner has running of each kind, in all processes."""
    rows = select(Work.owner, Work.kind, func.count()).where(Work.status == "running")
    counted = session.exec(rows.group_by(Work.owner, Work.kind))
    return {(owner, kind): count for owner, kind, count in counted}


def workers(session: Session, now: datetime) -> list[str]:
    """Everyone who holds work that is running or due. Reminders for later are never read."""
    return [worker for worker in _workers(session, now=now).scalars() if worker]


@Prepared
def _workers(_: Session) -> Executable:
    is_due = (col(Work.status) == "queued") & (col(Work.due_at) <= bindparam("now"))
    return select(Work.worker).where((col(Work.status) == "running") | is_due).distinct()


def requeue(
    session: Session, worker: str, crashed: bool, pin: str | None, but: Collection[int] = ()
) -> None:
    """Queue again what a worker was running. Only a crash counts as an attempt."""
    held = (col(Work.worker) == worker, col(Work.status) == "running", col(Work.id).not_in(but))
    attempts = Work.attempts - (0 if crashed else 1)
    session.exec(update(Work).where(*held).values(status="queued", attempts=attempts, worker=pin))


def release(session: Session, worker: str, crashed: bool) -> None:
    """Let others have all that a worker held."""
    requeue(session, worker, crashed, pin=None)
    pinned = (col(Work.worker) == worker, col(Work.status) == "queued")
    session.exec(update(Work).where(*pinned).values(worker=None))


def is_held(session: Session, work_id: int, worker: str | None) -> bool:
    """If it is, it stays so until this transaction ends."""
    row = select(Work.id).where(Work.id == work_id, Work.status == "running", Work.worker == worker)
    return session.exec(row.with_for_update()).first() is not None


def running(session: Session, worker: str) -> set[int]:
    return set(_running(session, worker=worker).scalars())


@Prepared
def _running(_: Session) -> Executable:
    return select(Work.id).where(Work.status == "running", Work.worker == bindparam("worker"))


def stopping(session: Session, ids: Collection[int]) -> list[int]:
    """Those of these that should be wound up, because they were stopped or cancelled."""
    return list(_stopping(session, ids=list(ids)).scalars())


@Prepared
def _stopping(_: Session) -> Executable:
    unwanted = col(Work.stop_asked) | (col(Work.status) == "cancelled")
    return select(Work.id).where(col(Work.id).in_(bindparam("ids")), unwanted)


def delete_finished(session: Session, before: datetime) -> int:
    ended = delete(Work).where(col(Work.status).not_in(UNFINISHED), col(Work.due_at) < before)
    return session.exec(ended).rowcount
