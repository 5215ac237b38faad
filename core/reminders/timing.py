"""From "tomorrow at 9" or "every weekday at 8" to when a reminder is due."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from core.reminders.schedule import NTH, WORKDAYS, Schedule
from core.text.times.moments import DEFAULT_TIME, read_moment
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
from core.text.times.wording import moment_in_words
from core.text.timezones import on_the_clock

_MAX_INTERVAL = 999
_SYNONYMS = [
    (r"\beach\b|\bonce (?:1|per|every)\b", "every"),
    (r"\b(?:daily|everyday)\b", "every day"),
    (r"\b(?:bi-?weekly|fortnightly)\b", "every 2 weeks"),
    (r"\bquarterly\b|\bevery quarter\b", "every 3 months"),
    (r"\bannually\b", "every year"),
    (r"\b(hour|week|month|year|night)ly\b", r"every \1"),
    (r"\bevery half[ -]hour\b", "every 30 minutes"),
    (r"\b(?:work(?:ing)?|business|week) ?day(s?)\b", r"weekday\1"),
    (rf"\bevery (?:other|second) (?={WEEKDAY}(?! of))", "every 2 weeks "),
    (r"\bevery other\b", "every 2"),
    (r"\b1st(?= (?:[a-z]+day|day)\b)", "first"),
    (r"\b2nd(?= [a-z]+day\b)", "second"),
    (r"\b3rd(?= [a-z]+day\b)", "third"),
    (r"\b4th(?= [a-z]+day\b)", "fourth"),
    (r"\b(?:last day|end)(?= of| *$| at)", "31st"),
    (r"\b(?:first(?: day)?|start)(?= of| *$| at)", "1st"),
    (r"\bevery (.+) of (?:the|1) month\b", r"\1 every month"),
]
_RANGE = rf"({WEEKDAY}) ?(?:-|–|to|through|thru) ?({WEEKDAY})"
_REPEATS = rf"\bevery\b|\b(?:[a-z]{{3,6}}days|weekends)\b(?<!\d weekdays)|{_RANGE}"
_ENDING = r"\b(?:until|till) (?P<words>.+?)(?= starting| beginning| every|$)"
_OPENING = rf"\b(?:(?:starting|beginning)(?: from)?|from(?! {_RANGE})) (?P<words>.+?)(?= every|$)"
_DAY_OF_MONTH = r"\b(?:day )?([12]\d|3[01]|[1-9])(?:st|nd|rd|th)?\b"
_WEEKEND = [5, 6]


@dataclass(frozen=True)
class Timing:
    due: datetime
    zone: ZoneInfo
    schedule: Schedule | None = None


@dataclass(frozen=True)
class _Bound:
    """What follows "starting" or "until"."""

    day: str
    clocks: list[time]


def read_timing(text: str, now: datetime, zone: ZoneInfo, english_only: bool = False) -> Timing:
    phrase = Phrase(text)
    for pattern, replacement in _SYNONYMS:
        phrase.text = re.sub(pattern, replacement, phrase.text)
    if re.search(_REPEATS, phrase.text):
        return _recurring(phrase, now, phrase.take_zone() or zone)
    at = read_moment(text, now, zone, ahead=True, english_only=english_only).at
    return Timing(at.astimezone(UTC), ZoneInfo(str(at.tzinfo)))


def check_ahead(timing: Timing, now: datetime) -> None:
    if timing.due <= now:
        raise UnclearTime(
            f"{moment_in_words(timing.due.astimezone(timing.zone))} has passed. "
            f"It is now {moment_in_words(now.astimezone(timing.zone))}."
        )


def _recurring(phrase: Phrase, now: datetime, zone: ZoneInfo) -> Timing:
    ending = _take_bound(phrase, _ENDING)
    lasting = phrase.take(rf"\bfor (?:the next )?(\d+ ?({UNIT}))")
    opening = _take_bound(phrase, _OPENING)
    clocks = _take_clocks(phrase) or opening.clocks
    start = _day_named(opening.day, now, zone) if opening.day else now.astimezone(zone)
    schedule = Schedule(**_take_period(phrase, start, zone), start=start)
    if phrase.rest or not 0 < schedule.interval <= _MAX_INTERVAL:
        raise _unclear(phrase)
    # In "daily until Friday at 8" the time is the schedule's, unless that has its own.
    ends_at_a_time = ending.clocks and (clocks or schedule.step or not ending.day)
    if ends_at_a_time or (lasting and unit_name(lasting[2]) in CLOCK_UNITS):
        raise UnclearTime('A schedule can end only with a day: "until Friday" or "for 2 weeks".')
    if not schedule.step:
        schedule.clocks = clocks or ending.clocks or [DEFAULT_TIME]
        _settle_days(schedule, phrase, now, zone)
    elif len(clocks) > 1:
        raise _unclear(phrase)
    elif clocks:
        schedule.start = on_the_clock(datetime.combine(start.date(), clocks[0]), zone)
    elif opening.day:
        schedule.start = _next_named(opening.day, now, zone)
    else:
        schedule.start = now.astimezone(UTC) + schedule.step
    if ending.day:
        schedule.last_day = _next_named(ending.day, now, zone).date()
    elif lasting:
        day_after = _next_named(f"in {lasting[1]}", schedule.start, zone).date()
        schedule.last_day = day_after - timedelta(1)
    due = schedule.next_after(now, zone)
    if due is None:
        raise UnclearTime("That schedule ends before it is first due.")
    return Timing(due, zone, schedule)


def _unclear(phrase: Phrase) -> UnclearTime:
    return UnclearTime(
        f'I don\'t understand the schedule {phrase.original!r}. Try "every weekday at 8am", '
        '"every 2 hours" or "every month on the 1st at 9:00".'
    )


def _take_bound(phrase: Phrase, pattern: str) -> _Bound:
    found = phrase.take(pattern)
    words = Phrase(found["words"] if found else "")
    clocks = _take_clocks(words)
    return _Bound(words.text if words.rest else "", clocks)


def _settle_days(schedule: Schedule, phrase: Phrase, now: datetime, zone: ZoneInfo) -> None:
    """Fill in what the words left open, and choose the day from which the interval counts."""
    start, unit = schedule.start, schedule.unit
    if unit == "weeks" and phrase.runs_into_next_day(schedule.clocks):
        schedule.weekdays = sorted((weekday + 1) % 7 for weekday in schedule.weekdays)
    if unit == "days" or schedule.weekdays or schedule.day:
        # "Every other Friday" counts from the first Friday to come.
        schedule.start = schedule.model_copy(update={"interval": 1}).next_after(now, zone) or start
    elif unit == "weeks":
        schedule.weekdays = [start.weekday()]
    else:
        schedule.day, schedule.month = start.day, start.month if unit == "years" else None


def _next_named(text: str, now: datetime, zone: ZoneInfo) -> datetime:
    return read_moment(text, now, zone, ahead=True, english_only=True).at


def _day_named(text: str, now: datetime, zone: ZoneInfo) -> datetime:
    return datetime.combine(_next_named(text, now, zone).date(), time(0), zone)


def _take_clocks(phrase: Phrase) -> list[time]:
    phrase.text = re.sub(
        r"(?<=[\dm])(?:,| and|, and) (?=\d\d?(?:[:,]|$| ?[ap]m| and))", " at ", phrase.text
    )
    is_daily = re.search(r"\bevery (?:morning|afternoon|evening|night)\b", phrase.text)
    clocks = set()
    while readings := phrase.take_clock():
        clocks.add(readings[0])
    if is_daily:
        phrase.text = phrase.text.replace("every", "every day", 1)
    return sorted(clocks)


def _take_period(phrase: Phrase, start: datetime, zone: ZoneInfo) -> dict[str, Any]:
    """The fields of a Schedule that say on which days, or how often, it is due."""
    nth = phrase.take(rf"\b({'|'.join(NTH)}) (?={WEEKDAY}|weekday)")
    period = phrase.take(rf"\bevery (\d+)? ?({UNIT})")
    phrase.take(r"\bevery\b")
    unit = unit_name(period[2]) if period else ""
    interval = int(period[1] or 1) if period else 1
    if unit == "seconds":
        raise UnclearTime("A reminder can repeat once a minute at most.")
    if unit in ("minutes", "hours"):
        return {"unit": unit, "interval": interval}
    weekdays = _take_weekdays(phrase)
    if nth and weekdays and unit in ("", "months"):
        return {"unit": "months", "interval": interval, "weekdays": weekdays, "nth": NTH[nth[1]]}
    if not nth and weekdays and (unit == "weeks" or (unit in ("", "days") and interval == 1)):
        return {"unit": "weeks", "interval": interval, "weekdays": weekdays}
    if nth or weekdays or unit == "workdays":
        raise _unclear(phrase)
    if phrase.rest and (unit == "years" or (not unit and re.search(MONTH, phrase.text))):
        day = _day_named(phrase.rest, start, zone)
        phrase.text = ""
        return {"unit": "years", "interval": interval, "month": day.month, "day": day.day}
    if unit in ("", "months") and (numbered := phrase.take(_DAY_OF_MONTH)):
        return {"unit": "months", "interval": interval, "day": int(numbered[1])}
    if not unit:
        raise _unclear(phrase)
    return {"unit": unit, "interval": interval}


def _take_weekdays(phrase: Phrase) -> list[int]:
    left_out = phrase.take(r"\b(?:except|but not|but) (.+)")
    days: set[int] = set()
    while span := phrase.take(_RANGE):
        first, last = (WEEKDAYS.index(name[:3]) for name in span.groups())
        days.update((first + step) % 7 for step in range((last - first) % 7 + 1))
    while group := phrase.take(r"\bweek(day|end)s?\b[/&]?"):
        days.update(WORKDAYS if group[1] == "day" else _WEEKEND)
    while named := phrase.take(rf"{WEEKDAY}[/&]?"):
        days.add(WEEKDAYS.index(named[0][:3]))
    if left_out:
        exceptions = Phrase(left_out[1])
        days = (days or set(range(7))) - set(_take_weekdays(exceptions))
        if exceptions.rest or not days:
            raise _unclear(phrase)
    return sorted(days)
