"""Dates and durations in words that read one way only."""

from datetime import date, datetime, timedelta

from core.text.timezones import utc_offset


def day_in_words(day: date) -> str:
    return f"{day:%A} {day.day} {day:%B} {day.year}"


def zone_in_words(moment: datetime) -> str:
    name, offset = str(moment.tzinfo), utc_offset(moment)
    if name == "UTC":
        return name
    # Etc/GMT-2 is two hours ahead of UTC, so its name would mislead.
    return offset if name.startswith("Etc/") else f"{name}, {offset}"


def moment_in_words(moment: datetime) -> str:
    return f"{day_in_words(moment)} at {moment:%H:%M} ({zone_in_words(moment)})"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + ("" if count == 1 else "s")


def span_in_words(span: timedelta, parts: int = 2) -> str:
    """Such as "2 days 3 hours", whichever way the span runs."""
    seconds = round(abs(span.total_seconds()))
    if seconds < 60:
        return counted(seconds, "second")
    hours, minutes = divmod(round(seconds / 60), 60)
    amounts = [(hours // 24, "day"), (hours % 24, "hour"), (minutes, "minute")]
    first = next(index for index, (amount, _) in enumerate(amounts) if amount)
    return " ".join(counted(*amount) for amount in amounts[first : first + parts] if amount[0])
