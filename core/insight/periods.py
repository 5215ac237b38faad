"""The stretch of time that a chart covers, in equal buckets."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Label
from sqlmodel import Session

from core.insight.sql import bucket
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

    def bucket_of_turn(self, session: Session) -> Label[int]:
        return bucket(session, TurnRecord.created_at, self.start, self.width).label("bucket")

    def start_of(self, number: int) -> datetime:
        return self.start + self.width * number
