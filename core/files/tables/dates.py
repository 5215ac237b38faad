"""Dates as people write them, with the day or the month first."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

Order = Literal["day", "month"]  # which comes first

_DAY_AND_TIME = (
    r"^(?P<day>.*?)(?:(?:,? |T| at )(?P<time>\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?)"
    r" ?(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?$"
)
_ISO = r"^\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?$"
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.]|[年년] ?)(\d\d?)(?:[-/.]|[月월] ?)(\d\d?)[日일.]?")
_DOTTED = re.compile(r"(\d\d?)\. ?(\d\d?)\. ?(\d{4})\.?|(\d\d)\.(\d\d)\.(\d\d)")
_EITHER_ORDER = re.compile(r"(\d\d?)[-/](\d\d?)[-/](\d{4}|\d\d)")
_WEEKDAY, _DAY = r"(?:[^\W\d]+\.?, )?", r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?"
_MONTH, _YEAR = r"(?P<month>[^\W\d]{3,12})\.?", r"(?P<year>\d{4}|\d\d)"
_WITH_MONTH_NAME = (
    re.compile(rf"{_WEEKDAY}{_DAY}[-/ ](?:de )?{_MONTH},?[-/ ](?:de )?{_YEAR}"),
    re.compile(rf"{_WEEKDAY}{_MONTH}[-/ ]{_DAY},?[-/ ]{_YEAR}"),
)
_MONTHS = "january february march april may june july august september october november december"
_LANGUAGES = ["de", "fr", "es", "it", "pt", "nl", "sv", "pl", "cs", "tr", "ru"]
_LAST_SHORT_YEAR = 49  # 49 is 2049, and 50 is 1950


@dataclass(frozen=True)
class Dates:
    """A column's cells, read in each order. One that is no date is null."""

    by_order: dict[Order, pa.Array]
    has_zones: bool = False  # and they were converted to UTC

    @property
    def count(self) -> int:
        return int(pc.count(self.read("day")).as_py())

    @property
    def orders(self) -> set[Order]:
        """Those that some cell cannot be read without."""
        counts = {order: pc.count(self.by_order[_other(order)]).as_py() for order in self.by_order}
        return {order for order, without in counts.items() if without < self.count}

    def read(self, order: Order) -> pa.Array:
        return pc.coalesce(self.by_order[order], self.by_order[_other(order)])

    def first_ambiguous(self) -> int | None:
        """The position of a cell such as 01/02/2024."""
        at: int = pc.index(pc.not_equal(*self.by_order.values()), True).as_py()
        return at if at >= 0 else None


def read_dates(texts: pa.Array) -> Dates:
    if pc.all(pc.match_substring_regex(texts, _ISO)).as_py():
        with suppress(pa.ArrowInvalid):  # such as 30 February
            moments = pc.cast(texts, pa.timestamp("us"))
            return Dates({"day": moments, "month": moments})
    # Days, times and zones repeat far more than whole cells do, so each is read only once.
    parts = pc.extract_regex(texts, _DAY_AND_TIME)
    days, times, zones = (pc.struct_field(parts, [at]).dictionary_encode() for at in range(3))
    spans = [
        pa.array(map(read, one.dictionary.to_pylist()), pa.duration("us")).take(one.indices)
        for read, one in ((_time, times), (_offset, zones))
    ]

    def moments_in(order: Order) -> pa.Array:
        read = (read_day(text, order) for text in days.dictionary.to_pylist())
        return pc.add(pa.array(read, pa.timestamp("us")).take(days.indices), pc.subtract(*spans))

    has_zones = any(zones.dictionary.to_pylist())
    return Dates({"day": moments_in("day"), "month": moments_in("month")}, has_zones)


def narrowed(moments: pa.Array) -> pa.Array:
    """As dates, if none has a time."""
    is_midnight = pc.equal(pc.floor_temporal(moments, unit="day"), moments)
    return pc.cast(moments, pa.date32()) if pc.all(is_midnight).as_py() else moments


def read_day(text: str, order: Order) -> datetime | None:
    if found := _YEAR_FIRST.fullmatch(text):
        year, month, day = found.groups()
    elif found := _DOTTED.fullmatch(text):
        day, month, year = filter(None, found.groups())
    elif found := _EITHER_ORDER.fullmatch(text):
        day, month, year = found.group(1, 2, 3) if order == "day" else found.group(2, 1, 3)
    elif found := _WITH_MONTH_NAME[0].fullmatch(text) or _WITH_MONTH_NAME[1].fullmatch(text):
        day, month, year = found["day"], _month(found["month"].lower()), found["year"]
    else:
        return None
    century = 0 if len(year) == 4 else 2000 if int(year) <= _LAST_SHORT_YEAR else 1900
    try:
        return datetime(century + int(year), int(month), int(day))  # noqa: DTZ001 - as written
    except ValueError:
        return None


@lru_cache(maxsize=1000)
def _month(word: str) -> int:
    """0 if it is none."""
    for number, name in enumerate(_MONTHS.split(), 1):
        if name.startswith(word):
            return number
    import dateparser

    strict = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
    found = dateparser.parse(f"15 {word} 2001", languages=_LANGUAGES, settings=strict)
    return found.month if found else 0


def _time(text: str) -> timedelta | None:
    clock, half = text.lower().rstrip("apm "), text.lower()[-2:]
    hours, minutes, seconds = map(float, [*(clock or "0:0").split(":"), "0"][:3])
    if half in ("am", "pm"):
        hours = hours % 12 + 12 * (half == "pm")
    is_valid = hours <= 24 and minutes < 60 and seconds <= 60
    return timedelta(0, hours * 3600 + minutes * 60 + seconds) if is_valid else None


def _offset(zone: str) -> timedelta:
    digits = re.sub(r"\D", "", zone).ljust(4, "0")
    offset = timedelta(hours=int(digits[:2]), minutes=int(digits[2:]))
    return -offset if zone.startswith("-") else offset


def _other(order: Order) -> Order:
    return "month" if order == "day" else "day"
