"""How good the answers are, by the critic and by the people who asked."""

from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from cachetools import LRUCache
from sqlalchemy import ColumnElement, func, select
from sqlmodel import Session, col, or_

from core.admin.insight.periods import Period
from core.admin.insight.sql import Page
from core.admin.insight.turns import Filters, Shown, conditions, page_of, shown
from core.admin.insight.viewer import Viewer
from core.store.turns import TurnRecord as Turn
from core.types.events import AXES

GOOD_SCORE = 0.75
BAND_STARTS = (0, 0.2, 0.4, 0.6, 0.8)

# Grouping embeds every question. Only ids are kept, so no forgotten text lingers here.
_TOPICS: LRUCache[tuple[str, ...], list[list[str]]] = LRUCache(8)


@dataclass
class Axis:
    bands: list[int] = field(default_factory=lambda: [0] * len(BAND_STARTS))
    total: float = 0
    trend: dict[int, float] = field(default_factory=dict)  # the mean, by bucket

    @property
    def mean(self) -> float | None:
        return self.total / sum(self.bands) if any(self.bands) else None


@dataclass(frozen=True)
class Agreement:
    counts: Counter[tuple[bool, bool]]  # by whether the critic, and whether the asker, approved

    @property
    def share(self) -> float | None:
        rated = self.counts.total()
        return (self.counts[True, True] + self.counts[False, False]) / rated if rated else None

    @property
    def kappa(self) -> float | None:
        """Cohen's: 0 is the agreement of chance, and 1 is complete."""
        if self.share is None:
            return None
        critic = (self.counts[True, True] + self.counts[True, False]) / self.counts.total()
        asker = (self.counts[True, True] + self.counts[False, True]) / self.counts.total()
        chance = critic * asker + (1 - critic) * (1 - asker)
        return (self.share - chance) / (1 - chance) if chance < 1 else None


def axes(session: Session, viewer: Viewer, period: Period, filters: Filters) -> dict[str, Axis]:
    where = conditions(session, viewer, replace(filters, since=None))
    sums: list[ColumnElement[Any]] = []
    for score in (getattr(Turn, f"score_{name}") for name in AXES):
        sums += [func.sum(score), *(func.count().filter(score >= low) for low in BAND_STARTS)]
    rows = select(*sums).where(*where, col(Turn.score).is_not(None))
    found, width = {name: Axis() for name in AXES}, 1 + len(BAND_STARTS)
    for number, *values in period.rows(session, rows):
        for position, axis in enumerate(found.values()):
            total, *at_least = values[position * width : (position + 1) * width]
            if at_least[0]:
                axis.total += total
                axis.trend[number] = total / at_least[0]
                for band, (these, higher) in enumerate(pairwise([*at_least, 0])):
                    axis.bands[band] += these - higher
    return found


def agreement(session: Session, viewer: Viewer, filters: Filters) -> Agreement:
    sides = ((col(Turn.score) >= GOOD_SCORE).label("critic"), col(Turn.feedback))
    both = (col(Turn.score).is_not(None), col(Turn.feedback).is_not(None))
    rows = select(*sides, func.count()).where(*conditions(session, viewer, filters), *both)
    counted = session.connection().execute(rows.group_by(*sides))
    return Agreement(Counter({(bool(good), thumb == 1): count for good, thumb, count in counted}))


def review_queue(session: Session, viewer: Viewer, filters: Filters, page: int = 1) -> Page[Shown]:
    """Disliked answers first, and then the lowest scores. However old, none is left out."""
    poor = or_(col(Turn.feedback) == -1, col(Turn.score) < GOOD_SCORE, col(Turn.unsupported))
    waiting = (poor, ~col(Turn.reviewed), ~col(Turn.erased))
    worst_first = (
        func.coalesce(Turn.feedback, 0),
        func.coalesce(Turn.score, Turn.grounding, 0),
        col(Turn.created_at).desc(),
    )
    where = [*conditions(session, viewer, replace(filters, since=None)), *waiting]
    return page_of(session, viewer, where, worst_first, page)


async def unanswered(viewer: Viewer, period: Period, filters: Filters) -> list[list[Shown]]:
    """Open channels' questions by topic, the largest first."""
    from core.admin.oversight.unanswered import by_topic, unanswered_since

    found = [
        turn
        for turn in await viewer.db.call(unanswered_since, period.start)
        if filters.platform in (None, turn.platform) and filters.model in (None, turn.model)
    ]
    by_id = {turn.id: shown(viewer, turn) for turn in found}
    if (topics := _TOPICS.get(key := tuple(by_id))) is None:
        grouped = await by_topic(viewer.deps, found) if found else []
        topics = _TOPICS[key] = [[turn.id for turn in topic.turns] for topic in grouped]
    return [[by_id[turn_id] for turn_id in topic] for topic in topics]
