"""A period in the past, from words such as "since Monday" or "last week"."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta

from core.text.number_words import digits_for_words
from core.text.times.moments import read_moment
from core.text.times.phrase import MONTH, UNIT, WEEKDAY, UnclearTime
from core.text.timezones import on_the_clock

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_LONGEST_TIME_WORDS = 7
_LONGEST_TEXT_WORDS = 60
_LEAD = r"(?:(?:for|from|in|on|over|during|of) )?(?:the )?"
_STANDS_ALONE = (
    rf"{_LEAD}(?P<time>today|yesterday|this morning|(?:this|last) (?:week|month|year)"
    rf"|(?:last |past )?\d+ ?{UNIT}|(?:last|past) {UNIT}|(?:last )?{WEEKDAY}|\d{{4}}-\d\d-\d\d)"
    rf"|(?:in|on|during) (?P<date>(?:\d\d?\w* )?{MONTH}(?: \d\d?\w{{0,2}})?(?: \d{{4}})?)"
)


@dataclass(frozen=True)
class Period:
    since: datetime | None = None  # included
    until: datetime | None = None  # excluded

    def __contains__(self, at: datetime) -> bool:
        return not ((self.since and at < self.since) or (self.until and at >= self.until))

    def in_words(self, zone: ZoneInfo) -> str:
        """To end a sentence with: " since Mon 2026-03-02 09:00". Empty if it has no edges."""
        edges = (("since", self.since), ("before", self.until))
        told = [f" {word} {at.astimezone(zone):%a %Y-%m-%d %H:%M}" for word, at in edges if at]
        return " and".join(told)


def read_period(since: str, until: str, now: datetime, zone: ZoneInfo) -> Period:
    """Either may be empty. A day that is named as the end is included."""
    period = Period(
        _span(since, now, zone)[0] if since.strip() else None,
        _span(until, now, zone)[1] if until.strip() else None,
    )
    if period.since and period.until and period.since >= period.until:
        raise UnclearTime(f"The period ends ({until}) before it starts ({since}).")
    return period


def take_period(text: str, now: datetime, zone: ZoneInfo) -> tuple[Period, str]:
    """The period that the text names, and its other words."""
    words = text.split()
    edges = {"since": "", "until": ""}
    for edge, openers in (
        ("since", ("since", "after", "from", "between")),
        ("until", ("until", "till", "before", "through", "to", "and")),
    ):
        for at, word in enumerate(words[:_LONGEST_TEXT_WORDS]):
            is_opener = word.lower() in openers and (edges["since"] or word not in ("to", "and"))
            if is_opener and (count := _time_words(words[at + 1 :], now, zone)):
                edges[edge] = " ".join(words[at + 1 : at + 1 + count]).rstrip(",.;?")
                words[at : at + 1 + count] = []
                break
    if any(edges.values()):
        return read_period(edges["since"], edges["until"], now, zone), " ".join(words)
    if found := re.search(rf"\b(?:{_STANDS_ALONE})(?:['’]s)?(?!\w)", text, re.IGNORECASE):
        start, end = _span(found["time"] or found["date"], now, zone)
        rest = " ".join(f"{text[: found.start()]} {text[found.end() :]}".split())
        return Period(start, end if start < end < now else None), rest
    return Period(), text


def _time_words(words: list[str], now: datetime, zone: ZoneInfo) -> int:
    """How many of the first words make a time."""
    for count in range(min(len(words), _LONGEST_TIME_WORDS), 0, -1):
        phrase = " ".join(words[:count]).rstrip(",.;?")
        if re.search(r"\b(?:and|to|on|in|at|the|about|of)$|\b(?:and|to|until)\b", phrase):
            continue
        with suppress(UnclearTime):
            _span(phrase, now, zone, english_only=True)
            return count
    return 0


def _span(
    text: str, now: datetime, zone: ZoneInfo, english_only: bool = False
) -> tuple[datetime, datetime]:
    """Where the words start and end: a week, a day, or a moment twice. The latest such."""
    words = digits_for_words(" ".join(text.lower().split())).removeprefix("the ")
    today = now.astimezone(zone).date()
    if days := _calendar_unit(words, today):
        return _midnight(days[0], zone), _midnight(days[1], zone)
    if words == "this morning":
        return _midnight(today, zone), _midnight(today + timedelta(1), zone)
    if back := re.fullmatch(rf"(?:last |past )?(\d+) ?({UNIT})|(?:last|past) ({UNIT})", words):
        text = f"{back[1] or 1} {back[2] or back[3]} ago"
    moment = read_moment(text, now, zone, english_only=english_only)
    at = moment.at
    if at > now and not re.search(r"\d{4}", words):
        at -= _cycle(words)
    if moment.has_time or back:
        return at, at
    return _midnight(at.date(), zone), _midnight(at.date() + timedelta(1), zone)


def _cycle(words: str) -> relativedelta:
    """How long ago the words were last true, when they have been read as ahead."""
    if re.search(rf"{MONTH}|\d[./-]\d", words):
        return relativedelta(years=1)
    if re.search(WEEKDAY, words):
        return relativedelta(weeks=1)
    if re.search(r"\d(?:st|nd|rd|th)", words):
        return relativedelta(months=1)
    return relativedelta(days=1)


def _calendar_unit(words: str, today: date) -> tuple[date, date] | None:
    """The first day of a week, month or year, and the first day after it."""
    if found := re.fullmatch(r"(this|last) (week|month|year)", words):
        first, length = {
            "week": (today - timedelta(today.weekday()), relativedelta(weeks=1)),
            "month": (today.replace(day=1), relativedelta(months=1)),
            "year": (today.replace(month=1, day=1), relativedelta(years=1)),
        }[found[2]]
        first -= length * (found[1] == "last")
        return first, first + length
    if found := re.fullmatch(rf"({MONTH})(?: ([12]\d{{3}}))?", words):
        month = _MONTHS.index(found[1][:3]) + 1
        first = date(int(found[2] or today.year - (month > today.month)), month, 1)
        return first, first + relativedelta(months=1)
    return None


def _midnight(day: date, zone: ZoneInfo) -> datetime:
    return on_the_clock(datetime.combine(day, time(0)), zone)
