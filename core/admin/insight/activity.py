"""How much Corvid was used, how fast it answered and what that cost."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from sqlalchemy import ColumnElement, case, func, select
from sqlmodel import Session, col

from core.admin.insight.periods import Period
from core.admin.insight.sql import whole
from core.admin.insight.turns import Filters, conditions
from core.admin.insight.viewer import Viewer
from core.store.turns import TurnRecord as Turn

Split = Literal["platform", "model"]


@dataclass
class Figures:
    turns: int = 0
    failed: int = 0
    liked: int = 0
    disliked: int = 0
    scored: int = 0
    score_sum: float = 0
    tokens: int = 0
    cost_usd: float = 0
    people: int = 0
    latencies: Counter[int] = field(default_factory=Counter)  # turns, by rounded milliseconds

    @property
    def score(self) -> float | None:
        return self.score_sum / self.scored if self.scored else None

    def latency_ms(self, share: float) -> int | None:
        """The time within which this share of turns was answered, to two significant digits."""
        wanted, seen = share * self.latencies.total(), 0
        for ms in sorted(self.latencies):
            if (seen := seen + self.latencies[ms]) >= wanted:
                return ms
        return None


class Activity:
    def __init__(self) -> None:
        self.total = Figures()
        self.buckets: dict[int, Figures] = defaultdict(Figures)
        self.groups: dict[str, Figures] = defaultdict(Figures)
        self.cells: dict[tuple[int, str], Figures] = defaultdict(Figures)

    def all_of(self, bucket: int, group: str) -> tuple[Figures, ...]:
        return self.total, self.buckets[bucket], self.groups[group], self.cells[bucket, group]


_SUMS: dict[str, ColumnElement[Any]] = {
    "turns": func.count(),
    "failed": func.count().filter(col(Turn.status) == "failed"),
    "liked": func.count().filter(col(Turn.feedback) > 0),
    "disliked": func.count().filter(col(Turn.feedback) < 0),
    "scored": func.count(col(Turn.score)),
    "score_sum": func.coalesce(func.sum(Turn.score), 0.0),
    "tokens": func.sum(Turn.prompt_tokens + Turn.completion_tokens),
    "cost_usd": func.sum(Turn.cost_usd),
}


def activity(
    session: Session, viewer: Viewer, period: Period, filters: Filters, split: Split
) -> Activity:
    """The period, and not the filters, says when."""
    where = list(conditions(session, viewer, replace(filters, since=None)))
    found, by = Activity(), getattr(Turn, split)
    totals = select(by, *_SUMS.values()).where(*where).group_by(by)
    for bucket, group, *sums in period.rows(session, totals):
        for figures in found.all_of(bucket, group):
            for name, value in zip(_SUMS, sums, strict=True):
                setattr(figures, name, getattr(figures, name) + value)
    # SQLite has no percentile, and a histogram adds up over buckets and groups alike.
    spread = (by, _rounded_latency(session).label("ms"))
    timed = select(*spread, func.count()).where(*where, col(Turn.latency_ms).is_not(None))
    for bucket, group, ms, count in period.rows(session, timed.group_by(*spread)):
        for figures in found.all_of(bucket, group):
            figures.latencies[ms] += count
    people = select(func.count(col(Turn.identity).distinct())).where(*where)
    for bucket, count in period.rows(session, people):
        found.buckets[bucket].people = count
    found.total.people = session.scalar(people.where(col(Turn.created_at) >= period.start)) or 0
    return found


def models_used(session: Session) -> list[str]:
    rows = select(col(Turn.model)).where(col(Turn.model) != "").distinct()
    return sorted(session.connection().scalars(rows))


def _rounded_latency(session: Session) -> ColumnElement[int]:
    ms = col(Turn.latency_ms)

    def to(step: int) -> ColumnElement[int]:
        return whole(session, ms * (1 / step) + 0.5) * step

    return case((ms < 100, to(1)), (ms < 1000, to(10)), (ms < 10_000, to(100)), else_=to(1000))
