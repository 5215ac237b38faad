from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from core.text.times.periods import read_period, take_period
from core.text.times.phrase import UnclearTime

MADRID = ZoneInfo("Europe/Madrid")
NOW = datetime(2027, 3, 10, 15, 0, tzinfo=MADRID)  # a Wednesday


def shown(period):
    edges = (period.since, period.until)
    return tuple(f"{at.astimezone(MADRID):%y-%m-%d %H}" if at else "" for at in edges)


@pytest.mark.parametrize(
    ("text", "since", "until", "rest"),
    [
        ("since Monday", "27-03-08 00", "", ""),
        ("since Friday, the launch", "27-03-05 00", "", "the launch"),
        ("since Wednesday", "27-03-10 00", "", ""),
        ("since 9am", "27-03-10 09", "", ""),
        ("since 5pm", "27-03-09 17", "", ""),
        ("since 20 December", "26-12-20 00", "", ""),
        ("since 2027-03-01 hiring", "27-03-01 00", "", "hiring"),
        ("since 3 days ago", "27-03-07 00", "", ""),
        ("since last week", "27-03-01 00", "", ""),
        ("from Monday to Tuesday", "27-03-08 00", "27-03-10 00", ""),
        ("between 1 March and 3 March", "27-03-01 00", "27-03-04 00", ""),
        ("yesterday", "27-03-09 00", "27-03-10 00", ""),
        ("today", "27-03-10 00", "", ""),
        ("last week's decisions", "27-03-01 00", "27-03-08 00", "decisions"),
        ("last month", "27-02-01 00", "27-03-01 00", ""),
        ("the last 2 hours", "27-03-10 13", "", ""),
        ("24h", "27-03-09 15", "", ""),
        ("in November", "26-11-01 00", "26-12-01 00", ""),
        ("what changed since the launch", "", "", "what changed since the launch"),
        ("notes from Ada and Ben", "", "", "notes from Ada and Ben"),
        ("what may ship", "", "", "what may ship"),
    ],
)
def test_a_period_is_taken_out_of_a_request(text, since, until, rest):
    period, left = take_period(text, NOW, MADRID)
    assert (*shown(period), left) == (since, until, rest)


def test_an_exact_end_is_kept_to_the_microsecond():
    exact = "2027-03-09T10:00:00.000123+00:00"
    assert read_period("", exact, NOW, MADRID).until == datetime.fromisoformat(exact)


def test_a_period_that_runs_backwards_is_refused():
    with pytest.raises(UnclearTime, match="ends"):
        read_period("2027-03-09", "2027-03-01", NOW, MADRID)
