"""The time anywhere, conversions between zones, and date arithmetic."""

import asyncio
import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta

from core.base.errors import CorvidError
from core.plugin.tool import tool
from core.plugin.tool_context import ToolContext, ToolError
from core.plugin.tool_limits import check_length
from core.text.times.moments import Moment, read_moment
from core.text.times.phrase import WEEKDAY
from core.text.times.wording import counted, day_in_words, moment_in_words, span_in_words
from core.text.timezones import find_zone
from core.tools.geocoding import MAX_PLACE_CHARACTERS, geocode

_PRESENT = ("now", "today", "date", "day")
_OWN_ZONE = ("local", "here", "me", "my time", "my timezone", "my time zone", "user", "auto")


@tool(name="datetime", status="Checking the time")
async def date_time(
    ctx: ToolContext,
    when: Annotated[str, 'Such as "3pm", "next Friday", "3 May + 45 days"'] = "now",
    timezone: Annotated[str, "City or zone. Omit for the user's"] = "",
    to_timezone: Annotated[str, "City or zone to convert to"] = "",
    until: Annotated[str, "A second date, for the time between"] = "",
) -> str:
    """Get the date, time or time zone anywhere, convert between zones, or do date arithmetic."""
    now = ctx.clock.now()
    when = "now" if _is_blank(when, *_PRESENT) else when
    zone = await _zone(ctx, timezone)
    start = await asyncio.to_thread(read_moment, when, now, zone)
    if not _is_blank(until, when.lower(), *(_PRESENT if when == "now" else ())):
        # "Until 3 May" looks ahead from now, but "from 1 May until 3 May" stays in one year.
        end = await asyncio.to_thread(read_moment, until, now, zone)
        if end.at.date() < start.at.date() or (end.has_time and end.at < start.at):
            end = await asyncio.to_thread(_next_after, start, until, zone, end)
        return _between(start, end)
    target = zone if _is_blank(to_timezone) else await _zone(ctx, to_timezone)
    if start.at.tzinfo != target:
        return _converted(start, now, target)
    if start.has_time:
        return moment_in_words(start.at)
    return f"{day_in_words(start.at)} ({_from_today(start.at.date(), now.astimezone(zone).date())})"


def _is_blank(argument: str, *also: str) -> bool:
    """Small models fill in every argument, whether or not they need it."""
    return argument.strip().lower() in ("", "none", "null", "n/a", *also)


async def _zone(ctx: ToolContext, place: str) -> ZoneInfo:
    if _is_blank(place, *_OWN_ZONE):
        return ZoneInfo(ctx.caller.timezone)
    check_length("time zone", place, MAX_PLACE_CHARACTERS)
    if key := await asyncio.to_thread(find_zone, place):  # The first call reads the zone tables.
        return ZoneInfo(key)
    # A town's name is sent out to be looked up only where the weather tool could send it too.
    if "weather" in ctx.usable_tools:
        with suppress(CorvidError):
            found = await geocode(ctx.settings.tools, place)
            if key := find_zone(found.timezone):
                return ZoneInfo(key)
    raise ToolError(f"Unknown time zone {place!r}. Give an IANA name, such as America/Chicago.")


def _next_after(start: Moment, text: str, zone: ZoneInfo, as_written: Moment) -> Moment:
    """The next such date, when the words left the year or the day open."""
    later = read_moment(text, start.at, zone, ahead=True)
    is_same_date = (later.at.month, later.at.day) == (as_written.at.month, as_written.at.day)
    is_same_time = as_written.has_time and later.at.time() == as_written.at.time()
    is_weekday = re.fullmatch(WEEKDAY, text.strip().lower())
    return later if is_same_date or is_same_time or is_weekday else as_written


def _converted(moment: Moment, now: datetime, zone: ZoneInfo) -> str:
    here = moment.at
    if not moment.has_time:  # The gap between two zones depends on the day.
        here = datetime.combine(here.date(), now.astimezone(here.tzinfo).timetz())
    there = here.astimezone(zone)
    gap = (there.utcoffset() or timedelta()) - (here.utcoffset() or timedelta())
    way = "ahead" if gap > timedelta() else "behind"
    comparison = f", which is {span_in_words(gap, 3)} {way}" if gap else ""
    return f"{moment_in_words(here)} is {moment_in_words(there)}{comparison}."


def _from_today(day: date, today: date) -> str:
    days = (day - today).days
    if days == 0:
        return "today"
    return f"in {counted(days, 'day')}" if days > 0 else f"{counted(-days, 'day')} ago"


def _between(start: Moment, end: Moment) -> str:
    if start.has_time and end.has_time:
        span = end.at.astimezone(UTC) - start.at.astimezone(UTC)
        way = "after" if span >= timedelta() else "before"
        later, earlier = moment_in_words(end.at), moment_in_words(start.at)
        return f"{later} is {span_in_words(span, 3)} {way} {earlier}."
    first, last = sorted((start.at.date(), end.at.date()))
    days = (last - first).days
    way = "after" if end.at.date() >= start.at.date() else "before"
    return (
        f"{day_in_words(end.at)} is {counted(days, 'day')} {way} {day_in_words(start.at)}"
        f"{_in_larger_units(first, last)}."
    )


def _in_larger_units(first: date, last: date) -> str:
    days, span = (last - first).days, relativedelta(last, first)
    if days < 7:
        return ""
    amounts = (
        [(span.years, "year"), (span.months, "month"), (span.days, "day")]
        if days > 90
        else [(days // 7, "week"), (days % 7, "day")]
    )
    return f" ({' '.join(counted(*amount) for amount in amounts if amount[0])})"
