"""From "tomorrow at 9" or "every weekday at 8" to when a reminder is due."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from core.reminders.schedule import NTH, WORKDAYS, Schedule
from core.times.moments import DEFAULT_TIME, read_moment
from core.times.phrase import MONTH, UNIT, WEEKDAY, WEEKDAYS, Phrase, UnclearTime, unit_name
from core.times.wording import moment_in_words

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
    (r"\bmidnight\b", "00:00"),
]
_RANGE = rf"({WEEKDAY}) ?(?:-|–|to|through|thru) ?({WEEKDAY})"
_REPEATS = rf"\bevery\b|\b(?:[a-z]{{3,6}}days|weekends)\b(?<!\d weekdays)|{_RANGE}"


@dataclass(frozen=True)
class Timing:
    due: datetime
    zone: ZoneInfo
    schedule: Schedule | None = None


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
    clocks = _take_clocks(phrase)
    ending = phrase.take(r"\b(?:until|till) (.+?)(?= starting|$)")
    lasting = phrase.take(rf"\bfor (?:the next )?(\d+ ?{UNIT})")
    opening = phrase.take(r"\b(?:starting|beginning)(?: from)? (.+?)(?= every|$)")
    start = _day_named(opening[1], now, zone) if opening else now.astimezone(zone)
    fields = _take_period(phrase, start, zone)
    if phrase.rest or not 0 < fields["interval"] <= _MAX_INTERVAL:
        raise UnclearTime(
            f'I don\'t understand the schedule {phrase.original!r}. Try "every weekday at 8am", '
            '"every 2 hours" or "every month on the 1st at 9:00".'
        )
    schedule = Schedule(**fields, start=start, clocks=clocks or [DEFAULT_TIME])
    if schedule.step:
        schedule.start = _first_step(schedule.step, clocks, start, is_chosen=bool(opening))
        schedule.clocks = []
    else:
        # "Every other Friday" counts from the first Friday to come.
        weekly = schedule.model_copy(update={"interval": 1})
        schedule.start = weekly.next_after(now, zone) or start
    if ending:
        schedule.last_day = _day_named(ending[1], now, zone).date()
    elif lasting:
        schedule.last_day = _day_named(f"in {lasting[1]}", schedule.start, zone).date() - timedelta(
            1
        )
    due = schedule.next_after(now, zone)
    if due is None:
        raise UnclearTime("That schedule ends before it is first due.")
    return Timing(due, zone, schedule)


def _day_named(text: str, now: datetime, zone: ZoneInfo) -> datetime:
    at = read_moment(text, now, zone, ahead=True, english_only=True).at
    return datetime.combine(at.date(), time(0), zone)


def _first_step(step: timedelta, clocks: list[time], start: datetime, is_chosen: bool) -> datetime:
    if clocks or is_chosen:
        return datetime.combine(start.date(), (clocks or [DEFAULT_TIME])[0], start.tzinfo)
    return start.astimezone(UTC) + step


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
    if nth and weekdays:
        return {"unit": "months", "interval": interval, "weekdays": weekdays, "nth": NTH[nth[1]]}
    if weekdays and (unit == "weeks" or (unit in ("", "days") and interval == 1)):
        return {"unit": "weeks", "interval": interval, "weekdays": weekdays}
    if unit == "years" or (not unit and re.search(MONTH, phrase.text)):
        day = _day_named(phrase.rest, start, zone) if phrase.rest else start
        phrase.text = ""
        return {"unit": "years", "interval": interval, "month": day.month, "day": day.day}
    numbered = (
        phrase.take(r"\b(?:day )?([12]\d|3[01]|[1-9])(?:st|nd|rd|th)?\b")
        if unit in ("", "months")
        else None
    )
    if weekdays or not (unit or numbered):
        raise phrase.unclear()
    if unit in ("days", "weeks"):
        return {
            "unit": unit,
            "interval": interval,
            "weekdays": [start.weekday()] * (unit == "weeks"),
        }
    return {
        "unit": "months",
        "interval": interval,
        "day": int(numbered[1]) if numbered else start.day,
    }


def _take_weekdays(phrase: Phrase) -> list[int]:
    left_out = phrase.take(r"\b(?:except|but not|but) (.+)")
    days: set[int] = set()
    while span := phrase.take(_RANGE):
        first, last = (WEEKDAYS.index(name[:3]) for name in span.groups())
        days.update((first + step) % 7 for step in range((last - first) % 7 + 1))
    while named := phrase.take(rf"(?:{WEEKDAY}|\bweek(?:day|end)s?\b)[/&]?"):
        name = named[0]
        days.update(
            [5, 6]
            if "weekend" in name
            else WORKDAYS
            if "week" in name
            else [WEEKDAYS.index(name[:3])]
        )
    if left_out:
        exceptions = Phrase(left_out[1])
        days = (days or set(range(7))) - set(_take_weekdays(exceptions))
        if exceptions.rest or not days:
            raise phrase.unclear()
    return sorted(days)
