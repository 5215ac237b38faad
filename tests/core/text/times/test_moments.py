from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from core.text.times.moments import read_moment
from core.text.times.phrase import UnclearTime

MADRID = ZoneInfo("Europe/Madrid")
NOW = datetime(2027, 3, 26, 14, tzinfo=UTC)  # Friday 15:00 there; clocks go forward on Sunday

MOMENTS = {
    "tomorrow at 9": "03-27 09:00",
    "tomorrow 9h": "03-27 09:00",
    "this weekend": "03-27 09:00",
    "9 tomorrow": "03-27 09:00",
    "Tomorrow at five": "03-27 17:00",
    "tomorrow at 05:00": "03-27 05:00",
    "tomorrow at half past 7 in the evening": "03-27 19:30",
    "tomorrow morning": "03-27 09:00",
    "tomorrow at 9.30 a.m.": "03-27 09:30",
    "tomorrow at 12am": "03-27 00:00",
    "at 9": "03-26 21:00",
    "9am": "03-27 09:00",
    "noon": "03-27 12:00",
    "midnight": "03-27 00:00",
    "tonight at 8": "03-26 20:00",
    "tonight at 1": "03-27 01:00",
    "midnight tonight": "03-27 00:00",
    "tomorrow night at midnight": "03-28 00:00",
    "quarter to noon": "03-27 11:45",
    "quarter to midnight": "03-26 23:45",
    "around 5": "03-26 17:00",
    "2 hours before 9am": "03-27 07:00",
    "in 1:30": "03-26 16:30",
    "in 1h30": "03-26 16:30",
    "in 20 minutes": "03-26 15:20",
    "1h30m": "03-26 16:30",
    "in an hour and a half": "03-26 16:30",
    "in 2 days": "03-28 15:00",
    "in 48 hours": "03-28 16:00",
    "in 2 days at 9": "03-28 09:00",
    "in 3 business days": "03-31 15:00",
    "friday at 5": "03-26 17:00",
    "friday 9am": "04-02 09:00",
    "next friday": "04-02 09:00",
    "tuesday next week at 10": "03-30 10:00",
    "sunday at 02:30": "03-28 03:30",
    "on the 15th": "04-15 09:00",
    "end of the month": "03-31 09:00",
    "Monday, May 3rd at 2pm": "05-03 14:00",
    "4/5": "05-04 09:00",
    "12/25": "12-25 09:00",
    "2 days before christmas": "12-23 09:00",
    "2027-04-01": "04-01 09:00",
    "2027-04-01 at 9am": "04-01 09:00",
    "2027-04-01T09:00:00Z": "04-01 11:00",
    "9am EST tomorrow": "03-27 14:00",
    "tomorrow 18:00 Tokyo time": "03-27 10:00",
    "demain à 9h": "03-27 09:00",
}


@pytest.mark.parametrize(("text", "expected"), MOMENTS.items())
def test_times_as_people_say_them(text, expected):
    moment = read_moment(text, NOW, MADRID, ahead=True)
    assert f"{moment.at.astimezone(MADRID):%Y-%m-%d %H:%M}" == f"2027-{expected}"


def test_americans_put_the_month_first():
    assert read_moment("4/5", NOW, ZoneInfo("America/Chicago")).at.month == 4


def test_a_leap_day_waits_for_its_year():
    assert read_moment("29 Feb", NOW, MADRID, ahead=True).at.year == 2028


@pytest.mark.parametrize(
    "text",
    [
        "soon",
        "30 February",
        "2027-13-01",
        "25:00",
        "9999-12-31 23:00",
        "april",
        "in 2 hours 15",
        "tomorrow 9:00-10:00",
        "in 99999999 years",
        "tomorrow after the meeting",
        "Monday 4 May 2027",
        "morgen um 9 Uhr",
        "x" * 500,
    ],
)
def test_a_time_is_refused_sooner_than_guessed(text):
    with pytest.raises(UnclearTime):
        read_moment(text, NOW, MADRID, ahead=True)
