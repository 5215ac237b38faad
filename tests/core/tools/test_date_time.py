from datetime import UTC, datetime

import pytest


@pytest.fixture(autouse=True)
def _friday_afternoon_in_madrid(clock):
    clock.set(datetime(2027, 3, 26, 14, tzinfo=UTC))


@pytest.mark.parametrize(
    ("arguments", "answer"),
    [
        ({}, "Friday 26 March 2027 at 15:00 (Europe/Madrid, UTC+1)"),
        (
            {"when": "today", "timezone": "Oslo", "to_timezone": "Oslo", "until": "now"},
            "Friday 26 March 2027 at 15:00 (Europe/Oslo, UTC+1)",
        ),
        ({"timezone": "dallas"}, "Friday 26 March 2027 at 09:00 (America/Chicago, UTC-5)"),
        ({"timezone": "Tromsø"}, "Friday 26 March 2027 at 15:00 (Europe/Oslo, UTC+1)"),
        ({"when": "in 5 days"}, "Wednesday 31 March 2027 (in 5 days)"),
        ({"when": "31 January 2028 + 1 month"}, "Tuesday 29 February 2028 (in 340 days)"),
        ({"when": "in 48 hours"}, "Sunday 28 March 2027 at 16:00 (Europe/Madrid, UTC+2)"),
        ({"when": "20 July 1969"}, "Sunday 20 July 1969 (21068 days ago)"),
        (
            {"when": "6pm", "timezone": "PST", "to_timezone": "India"},
            "Friday 26 March 2027 at 18:00 (America/Los_Angeles, UTC-7) is Saturday 27 March 2027 "
            "at 06:30 (Asia/Kolkata, UTC+5:30), which is 12 hours 30 minutes ahead.",
        ),
        (
            {"until": "new year"},
            "Saturday 1 January 2028 is 281 days after Friday 26 March 2027 (9 months 6 days).",
        ),
        (
            {"when": "Monday", "until": "Friday"},
            "Friday 2 April 2027 is 4 days after Monday 29 March 2027.",
        ),
        (
            {"when": "2027-05-01", "until": "2027-04-28"},
            "Wednesday 28 April 2027 is 3 days before Saturday 1 May 2027.",
        ),
    ],
)
async def test_answers_in_the_persons_zone(use, arguments, answer):
    assert (await use("datetime", **arguments)).output == answer


async def test_hours_between_two_times_count_the_clock_change(use):
    result = await use("datetime", when="saturday 22:00", until="sunday 06:00")
    assert "is 7 hours after" in result.output


async def test_a_towns_name_stays_here_when_web_tools_are_off(use, web):
    result = await use("datetime", timezone="Tromsø", tools={"off": ["web"]})
    assert "Unknown time zone" in result.error
    assert web.requests == []
