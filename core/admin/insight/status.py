"""Whether Corvid is running and well, and what is left of today's budgets."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from sqlmodel import Session, col, func, or_, select

from core.settings import Settings
from core.store import health, usage, work
from core.store.health import PartHealth
from core.store.people import Identity
from core.store.usage import Usage
from core.store.work import Work
from core.types.messages import CHAT_PLATFORMS
from core.work.health import is_fresh

QUOTA_JOB = "note_quota"

_HEAVIEST_USERS = 3


@dataclass(frozen=True)
class Allowance:
    name: str
    spent: int
    limit: int | None
    left: float | None  # a share; None if no limit is known


@dataclass(frozen=True)
class JobState:
    kind: str
    waiting: int
    last_ended: datetime | None
    problem: str | None


def running_parts(session: Session, now: datetime) -> list[PartHealth]:
    """Empty when no Corvid process is running."""
    return [part for part in health.all_parts(session) if is_fresh(part, now)]


def has_ended(session: Session, work_id: int) -> bool:
    row = work.get(session, work_id)
    return row is None or row.status not in work.UNFINISHED


def jobs(session: Session) -> list[JobState]:
    """Each kind of work, by how it last went."""
    unfinished = col(Work.status).in_(work.UNFINISHED)
    backlog = session.exec(select(Work.kind, Work.error).where(unfinished)).all()
    waiting = Counter(kind for kind, _ in backlog)
    retried = {kind: error for kind, error in backlog if error}
    states = []
    for kind in sorted(session.exec(select(Work.kind).distinct())):
        last = _last_ended(session, kind)
        problem = last.error or last.result.get("waiting") if last else None
        ended = last.finished_at if last else None
        states.append(JobState(kind, waiting[kind], ended, retried.get(kind, problem)))
    return states


def allowances(session: Session, settings: Settings, now: datetime) -> list[Allowance]:
    """The install's, each model's and those of the people who have used most."""
    tokens = usage.COUNTED_TOKENS
    today = select(Usage.model, tokens).where(Usage.day == now.date())
    by_model = dict(
        session.exec(today.where(Usage.identity == usage.EVERYONE).group_by(Usage.model)).all()
    )
    found = [_allowance("All of Corvid", sum(by_model.values()), settings.limits.daily_tokens)]
    noted = _last_ended(session, QUOTA_JOB)
    quota = noted.result if noted and noted.created_at.date() == now.date() else {}
    for model, spent in sorted(by_model.items()):
        told = quota if quota.get("model") == model else {}
        found.append(_allowance(model, spent, told.get("daily_tokens"), told.get("left", 1)))
    return found + _heaviest_users(session, settings, now)


def _heaviest_users(session: Session, settings: Settings, now: datetime) -> list[Allowance]:
    tokens = usage.COUNTED_TOKENS
    limited = or_(*(col(Usage.identity).startswith(f"{name}:") for name in CHAT_PLATFORMS))
    rows = (
        select(func.max(Identity.name), Identity.person, tokens)
        .join(Usage, col(Usage.identity) == Identity.id)
        .where(Usage.day == now.date(), limited, ~col(Identity.has_admin_role))
        .where(col(Identity.id).not_in(settings.access.admins))
        .group_by(Identity.person)
    )
    limit = settings.limits.daily_tokens_per_person
    heaviest = session.exec(rows.order_by(tokens.desc()).limit(_HEAVIEST_USERS if limit else 0))
    return [_allowance(name or person, spent, limit) for name, person, spent in heaviest]


def _allowance(name: str, spent: int, limit: int | None, told_left: float = 1) -> Allowance:
    left = max(0, min(told_left, 1 - spent / limit if limit else 1))
    return Allowance(name, spent, limit or None, left if limit or told_left < 1 else None)


def _last_ended(session: Session, kind: str) -> Work | None:
    ended = select(func.max(Work.id)).where(
        Work.kind == kind, col(Work.status).in_(("done", "failed"))
    )
    last = session.exec(ended).one()
    return work.get(session, last) if last else None
