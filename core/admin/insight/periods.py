"""The stretch of time that a chart covers, in equal buckets."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Select, bindparam
from sqlmodel import Session, col

from core.store.turns import TurnRecord


@dataclass(frozen=True)
class Period:
    start: datetime
    width: timedelta
    buckets: int

    @classmethod
    def last(cls, days: int, now: datetime) -> "Period":
        """One day in hours, or several in days. The last bucket holds `now`, in its zone."""
        hour = now.replace(minute=0, second=0, microsecond=0)
        if days == 1:
            return cls(hour - timedelta(hours=23), timedelta(hours=1), 24)
        return cls(hour.replace(hour=0) - timedelta(days=days - 1), timedelta(days=1), days)

    def start_of(self, number: int) -> datetime:
        return self.start + self.width * number

    def rows(self, session: Session, query: Select[*tuple[Any, ...]]) -> Iterator[tuple[Any, ...]]:
        """The rows of a query of turns in each bucket, with the bucket's number in front.

        A range of the index at a time is twice as quick as grouping by a computed bucket.
        """
        at = col(TurnRecord.created_at)
        within = query.where(at >= bindparam("start"), at < bindparam("end"))
        for number in range(self.buckets):
            start, end = (self.start_of(n).astimezone(UTC) for n in (number, number + 1))
            for row in session.connection().execute(within, {"start": start, "end": end}).all():
                yield number, *row
