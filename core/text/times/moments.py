"""One moment, from words such as "tomorrow at 9" or "45 days after 3 March".

dateparser reads calendar dates and other languages. Everyday English is read here, because
dateparser takes the 9 of "tomorrow at 9" for September, and doesn't know "next Friday".
"""

import re
from calendar import monthrange
from contextlib import suppress
from dataclasses import dataclass
from datetime import MAXYEAR, MINYEAR, UTC, date, datetime, time, timedelta
from itertools import product
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta

from core.text.times.phrase import (
    CLOCK_UNITS,
    MONTH,
    UNIT,
    WEEKDAY,
    WEEKDAYS,
    Phrase,
    UnclearTime,
    unit_name,
)
from core.text.times.wording import day_in_words
from core.text.timezones import on_the_clock

DEFAULT_TIME = time(9)
_AMOUNT = rf"(\d+(?:\.\d+)?) ?({UNIT})"
_SHIFT = (
    rf"(?P<sign>[+-]|\bplus|\bminus|\bin|\bafter)? ?(?P<amounts>(?:{_AMOUNT}(?:,? and|,)? ?)+)"
    r"(?P<way>ago|before|earlier|later|after|from|time)?"
)
_NAMED_DAYS = {
    "day after tomorrow": 2, "day before yesterday": -2, "tomorrow": 1, "yesterday": -1, "today": 0
}  # fmt: skip
_HOLIDAYS = {
    "christmas eve": "december 24",
    "christmas(?: day)?|xmas": "december 25",
    "new year['’]?s eve": "december 31",
    "(?:the )?new year(?:['’]?s)?(?: day)?": "january 1",
    "halloween": "october 31",
    "valentine['’]?s(?: day)?": "february 14",
}
# A short list, since dateparser takes seconds to try all that it has.
_LANGUAGES = ["es", "fr", "de", "pt", "it", "nl", "pl", "ru", "uk", "tr", "ja", "zh", "ko"]


@dataclass(frozen=True)
class Moment:
    at: datetime  # in the zone that the words named, or else the reader's
    has_time: bool  # false when only a day was given


def read_moment(
    text: str, now: datetime, zone: ZoneInfo, *, ahead: bool = False, english_only: bool = False
) -> Moment:
    """With `ahead`, "at 9" and "3 March" are the next such; otherwise today's and this year's."""
    phrase = Phrase(text)
    try:
        moment = _exact(phrase.original, zone, ahead) or _Reader(phrase, now, zone, ahead).read()
        if moment is None and not english_only:
            moment = _in_another_language(phrase.original, now.astimezone(zone), zone, ahead)
    except (OverflowError, ValueError):
        raise UnclearTime(f"There is no such date as {phrase.original!r}.") from None
    if moment is None:
        raise phrase.unclear()
    if moment.at.year in (MINYEAR, MAXYEAR):  # In another zone it could fall off the calendar.
        raise UnclearTime(f"The year must be from {MINYEAR + 1} to {MAXYEAR - 1}.")
    return moment


def _exact(text: str, zone: ZoneInfo, ahead: bool) -> Moment | None:
    """ISO 8601."""
    with suppress(ValueError):
        day = date.fromisoformat(text)
        return Moment(on_the_clock(datetime.combine(day, _day_start(ahead)), zone), has_time=False)
    with suppress(ValueError):
        written = datetime.fromisoformat(text)
        at = written.astimezone(zone) if written.tzinfo else on_the_clock(written, zone)
        return Moment(at, has_time=True)
    return None


def _day_start(ahead: bool) -> time:
    return DEFAULT_TIME if ahead else time(0)


class _Reader:
    def __init__(self, phrase: Phrase, now: datetime, zone: ZoneInfo, ahead: bool) -> None:
        self._phrase = phrase
        self._zone = phrase.take_zone() or zone
        self._now = now.astimezone(self._zone)
        self._today = self._now.date()
        self._ahead = ahead

    def read(self) -> Moment | None:
        phrase = self._phrase
        if not phrase.rest:
            return Moment(self._now, has_time=True)
        # In "at 9h" the number is a time of day, so that is taken before the amounts.
        clocks = phrase.take_clock() if re.search(r"\bat \d+h", phrase.text) else []
        from_now = re.search(rf"\bin {_AMOUNT}", phrase.text)
        shifts = self._take_shifts()
        by_the_clock = any(unit in CLOCK_UNITS for _, unit in shifts)
        clocks = clocks or phrase.take_clock()
        says_now = phrase.take(r"\b(?:right )?now\b|\bcurrent(?: time| date)?\b")
        # A bare time may be tomorrow's, but "in 2 days at 9" counts from today alone.
        open_days = (0, 1) if by_the_clock or not shifts else (0,)
        days = self._take_days() or [self._today + timedelta(count) for count in open_days]
        if phrase.rest or (from_now and by_the_clock and clocks):  # "in 2 hours 15" is not 15:00
            return None
        if phrase.runs_into_next_day(clocks):
            days = [day + timedelta(1) for day in days]
        if not clocks and days[0] == self._today and (shifts or says_now):
            starts, has_time = [self._now], by_the_clock or self._ahead or not shifts
        else:
            walls = product(days, clocks or [_day_start(self._ahead)])
            starts = [on_the_clock(datetime.combine(*wall), self._zone) for wall in walls]
            has_time = bool(clocks) or by_the_clock
        return Moment(self._pick(starts, shifts), has_time)

    def _pick(self, starts: list[datetime], shifts: list[tuple[float, str]]) -> datetime:
        """Looking ahead, "an hour before 9am" counts from the next 9am, however near that is."""
        ends = starts
        for amount, unit in shifts:
            ends = [_shifted(at, amount, unit, self._zone) for at in ends]
        for start, end in zip(starts, ends, strict=True):
            if self._ahead and max(start.timestamp(), end.timestamp()) > self._now.timestamp():
                return end
        return ends[0]

    def _take_shifts(self) -> list[tuple[float, str]]:
        shifts = []
        while found := self._phrase.take(_SHIFT):
            back = found["sign"] in ("-", "minus") or found["way"] in ("ago", "before", "earlier")
            for amount, unit in re.findall(_AMOUNT, found["amounts"]):
                shifts.append((float(amount) * (-1 if back else 1), unit_name(unit)))
        return shifts

    def _take_days(self) -> list[date]:
        """The days that may be meant, soonest first."""
        phrase, today = self._phrase, self._today
        if named := phrase.take(rf"\b({'|'.join(_NAMED_DAYS)})\b"):
            phrase.take(WEEKDAY)
            return [today + timedelta(_NAMED_DAYS[named[1]])]
        edge = phrase.take(
            r"\b(start|beginning|end) of (?:the )?(?:this )?(next )?(week|month|year)"
        )
        if edge:
            return [_edge(today + _period(edge[3], 1 if edge[2] else 0), edge[3], edge[1] == "end")]
        period = phrase.take(r"\b(next|last) (week|month|year)\b")
        if period:
            today += _period(period[2], 1 if period[1] == "next" else -1)
        weekday = phrase.take(rf"(?:\b(next|last|coming) )?({WEEKDAY})")
        if dates := self._take_dates(today):
            return _on_weekday(dates, weekday[2]) if weekday else dates
        if not weekday:
            return [today] if period else []
        return _weekdays(today, WEEKDAYS.index(weekday[2][:3]), "within" if period else weekday[1])

    def _take_dates(self, today: date) -> list[date]:
        text = self._phrase.rest
        for holiday, day in _HOLIDAYS.items():
            text = re.sub(rf"(?:next )?(?:{holiday})", day, text)
        if nth := re.fullmatch(r"(\d\d?)(?:st|nd|rd|th)", text):
            months = (today + relativedelta(months=count, day=int(nth[1])) for count in range(3))
            days = [day for day in months if day.day == int(nth[1])]
        elif re.fullmatch(rf"(?:{MONTH}|\d+(?:st|nd|rd|th)?|[ ./-])+", re.sub(r"\d+", "1", text)):
            days = self._calendar_dates(text, today)
        else:
            return []
        if not days and re.fullmatch(r"\d+|[a-z]+", text):  # A number or a month is no date yet.
            raise self._phrase.unclear()
        if not days:
            raise UnclearTime(f"There is no such date as {self._phrase.original!r}.")
        self._phrase.text = ""
        return days

    def _calendar_dates(self, text: str, today: date) -> list[date]:
        """With no year, it is this year's or a later one's: 29 February may be four years off."""
        if iso := re.fullmatch(r"(\d{4})[./-](\d+)[./-](\d+)", text):
            return [date(*map(int, iso.groups()))]
        has_year = re.search(r"\d{4}|\d+[./-]\d+[./-]\d+", text)
        separator = "/" if "/" in text else " "
        years = range(today.year, today.year + 5)
        texts = [text] if has_year else [f"{text}{separator}{year}" for year in years]
        # 3/4 is in March for Americans, and in April for nearly everyone else.
        is_american = self._zone.key.startswith(("America/", "US/", "Pacific/Honolulu"))
        order = "YMD" if re.match(r"\d{4}", text) else "MDY" if is_american else "DMY"
        swapped = {"MDY": "DMY", "DMY": "MDY"}.get(order, order)
        found = (
            _parse(one, ["en"], DATE_ORDER=order, STRICT_PARSING=True)
            or _parse(one, ["en"], DATE_ORDER=swapped, STRICT_PARSING=True)
            for one in texts
        )
        return [at.date() for at in found if at]


def _in_another_language(text: str, now: datetime, zone: ZoneInfo, ahead: bool) -> Moment | None:
    wall = now.replace(tzinfo=None)
    prefer = "future" if ahead else "current_period"
    found = _parse(text, _LANGUAGES, RELATIVE_BASE=wall, PREFER_DATES_FROM=prefer)
    # When dateparser misses a time of day, it quietly puts the present one in its place.
    if found is None or found.tzinfo or (found.time() == wall.time() and re.search(r"\d", text)):
        return None
    return Moment(on_the_clock(found, zone), has_time=found.time() != time(0))


def _parse(text: str, languages: list[str], **settings: object) -> datetime | None:
    import dateparser

    found: datetime | None = dateparser.parse(text, languages=languages, settings=settings)
    return found


def _period(name: str, count: int) -> relativedelta:
    return {
        "week": relativedelta(weeks=count),
        "month": relativedelta(months=count),
        "year": relativedelta(years=count),
    }[name]


def _edge(day: date, period: str, is_end: bool) -> date:
    """The first or last day of the working week, the month or the year that holds `day`."""
    if period == "week":
        return day + timedelta((4 if is_end else 0) - day.weekday())
    month = day.month if period == "month" else 12 if is_end else 1
    return date(day.year, month, monthrange(day.year, month)[1] if is_end else 1)


def _on_weekday(dates: list[date], name: str) -> list[date]:
    """When a weekday and a date disagree, either may be the slip."""
    if agreeing := [day for day in dates[:2] if WEEKDAYS[day.weekday()] == name[:3]]:
        return agreeing
    raise UnclearTime(f"The weekday and the date disagree: that is {day_in_words(dates[0])}.")


def _weekdays(today: date, weekday: int, which: str | None) -> list[date]:
    gap = weekday - today.weekday()
    if which == "within":
        return [today + timedelta(gap)]
    if which == "last":
        return [today - timedelta(-gap % 7 or 7)]
    if which:
        return [today + timedelta(gap % 7 or 7)]
    return [today + timedelta(gap % 7 + days) for days in (0, 7)]


def _shifted(start: datetime, amount: float, unit: str, zone: ZoneInfo) -> datetime:
    """Hours are counted as they pass; days keep the time on the clock across a clock change."""
    if unit in CLOCK_UNITS:
        return (start.astimezone(UTC) + timedelta(**{unit: amount})).astimezone(zone)
    if unit == "workdays":
        return on_the_clock(_after_workdays(start, int(amount)), zone)
    if unit in ("days", "weeks"):
        return on_the_clock(start + timedelta(**{unit: amount}), zone)
    months, share = divmod(amount * (12 if unit == "years" else 1), 1)
    return on_the_clock(start + relativedelta(months=int(months), days=round(share * 30)), zone)


def _after_workdays(start: datetime, count: int) -> datetime:
    step = 1 if count > 0 else -1
    weeks, rest = divmod(abs(count) - 1, 5) if count else (0, -1)
    start += timedelta(weeks=weeks * step)
    for _ in range(rest + 1):
        start += timedelta(step)
        while start.weekday() > 4:
            start += timedelta(step)
    return start
