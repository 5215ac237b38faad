"""When a recurring reminder is due."""

import calendar
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, Literal
from zoneinfo import ZoneInfo

from dateutil import rrule
from pydantic import BaseModel

from core.text.times.wording import day_in_words
from core.text.timezones import on_the_clock

Unit = Literal["minutes", "hours", "days", "weeks", "months", "years"]

WORKDAYS = [0, 1, 2, 3, 4]
NTH = {"first": 1, "second": 2, "third": 3, "fourth": 4, "last": -1}
_FREQUENCIES = {
    "days": rrule.DAILY,
    "weeks": rrule.WEEKLY,
    "months": rrule.MONTHLY,
    "years": rrule.YEARLY,
}


class Schedule(BaseModel):
    """Minutes and hours are counted as they pass. Longer units follow the clock on the wall."""

    unit: Unit
    interval: int = 1
    start: datetime
    clocks: list[time] = []
    weekdays: list[int] = []  # Monday is 0
    nth: int | None = None  # which of a month's `weekdays`; -1 is the last
    day: int | None = None  # of the month; one that is too short takes its last day
    month: int | None = None
    last_day: date | None = None

    @property
    def step(self) -> timedelta | None:
        """The time between two occurrences, for the units that have a fixed length."""
        return None if self.unit in _FREQUENCIES else timedelta(**{self.unit: self.interval})

    def next_after(self, moment: datetime, zone: ZoneInfo) -> datetime | None:
        moment, start = moment.astimezone(UTC), self.start.astimezone(UTC)
        due: datetime | None
        if self.step:
            due = start + self.step * max(0, (moment - start) // self.step + 1)
        else:
            due = next(
                (at for at in self._occurrences(zone, moment) if at > moment and at >= start), None
            )
        is_over = due and self.last_day and due.astimezone(zone).date() > self.last_day
        return None if is_over else due

    def _occurrences(self, zone: ZoneInfo, around: datetime) -> Iterator[datetime]:
        """Days come first and times after, so a clock change can't skip a day or double one."""
        rule: dict[str, Any] = {"byweekday": self.weekdays or None, "bysetpos": self.nth}
        if self.day:
            rule = {"bymonthday": range(min(self.day, 28), self.day + 1), "bysetpos": -1}
        first_day = self.start.astimezone(zone).date()
        frequency = _FREQUENCIES[self.unit]
        days = rrule.rrule(frequency, first_day, self.interval, wkst=0, bymonth=self.month, **rule)
        for day in days.xafter(around.replace(tzinfo=None) - timedelta(days=2)):
            walls = (datetime.combine(day, clock) for clock in self.clocks)
            yield from sorted(on_the_clock(wall, zone).astimezone(UTC) for wall in walls)

    def in_words(self) -> str:
        period = self.unit[:-1] if self.interval == 1 else f"{self.interval} {self.unit}"
        days = self._days_in_words()
        words = (
            f"every {days}" if period == "week" else f"every {period}" + (days and f" on {days}")
        )
        if self.clocks:
            words += f" at {_listed([f'{clock:%H:%M}' for clock in self.clocks])}"
        return words + (f" until {day_in_words(self.last_day)}" if self.last_day else "")

    def _days_in_words(self) -> str:
        if self.month:
            return f"{self.day} {calendar.month_name[self.month]}"
        if self.day:
            return "the last day" if self.day == 31 else f"day {self.day}"
        names = [calendar.day_name[weekday] for weekday in self.weekdays]
        days = "weekday" if self.weekdays == WORKDAYS else _listed(names)
        which = next((word for word, nth in NTH.items() if nth == self.nth), None)
        return f"the {which} {days}" if which else days


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))
