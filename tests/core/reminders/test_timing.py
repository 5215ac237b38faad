import random
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from core.reminders.schedule import Schedule
from core.reminders.sentence import split_sentence
from core.reminders.timing import read_timing
from core.text.times.phrase import UnclearTime

MADRID = ZoneInfo("Europe/Madrid")
NOW = datetime(2027, 3, 26, 14, tzinfo=UTC)  # Friday 15:00 there; clocks go forward on Sunday


def occurrences(text, count, now=NOW, zone=MADRID):
    timing = read_timing(text, now, zone)
    stored = Schedule.model_validate_json(timing.schedule.model_dump_json())
    found = [timing.due]
    while len(found) < count and (due := stored.next_after(found[-1], timing.zone)):
        found.append(due)
    return found


SCHEDULES = [
    ("every weekday at 8", "every weekday at 08:00", "03-29 08:00,03-30 08:00"),
    ("at 8am mon-fri", "every weekday at 08:00", "03-29 08:00,03-30 08:00"),
    ("every day except weekends", "every weekday at 09:00", "03-29 09:00,03-30 09:00"),
    ("daily at 9 and 17:30", "every day at 09:00 and 17:30", "03-26 17:30,03-27 09:00"),
    ("every evening", "every day at 18:00", "03-26 18:00,03-27 18:00"),
    ("every morning at 6", "every day at 06:00", "03-27 06:00,03-28 06:00"),
    (
        "Mondays and Thursdays at 5pm",
        "every Monday and Thursday at 17:00",
        "03-29 17:00,04-01 17:00",
    ),
    ("every other friday at 10", "every 2 weeks on Friday at 10:00", "04-02 10:00,04-16 10:00"),
    ("every 3 days at noon", "every 3 days at 12:00", "03-27 12:00,03-30 12:00"),
    ("every 90 minutes", "every 90 minutes", "03-26 16:30,03-26 18:00"),
    ("hourly", "every hour", "03-26 16:00,03-26 17:00"),
    ("on the 1st of every month", "every month on day 1 at 09:00", "04-01 09:00,05-01 09:00"),
    ("monthly on the 31st", "every month on the last day at 09:00", "03-31 09:00,04-30 09:00"),
    ("last day of each month", "every month on the last day at 09:00", "03-31 09:00,04-30 09:00"),
    (
        "every first monday of the month",
        "every month on the first Monday at 09:00",
        "04-05 09:00,05-03 09:00",
    ),
    (
        "last working day of every month",
        "every month on the last weekday at 09:00",
        "03-31 09:00,04-30 09:00",
    ),
    ("every year on 3 May", "every year on 3 May at 09:00", "05-03 09:00,05-03 09:00"),
    ("every day at 9 starting 1 April", "every day at 09:00", "04-01 09:00,04-02 09:00"),
    ("every day at 9am Tokyo time", "every day at 09:00", "03-27 01:00,03-28 01:00"),
    ("every day from Monday", "every day at 09:00", "03-29 09:00,03-30 09:00"),
    ("every evening starting tonight", "every day at 18:00", "03-26 18:00,03-27 18:00"),
    ("every hour starting in 10 minutes", "every hour", "03-26 15:10,03-26 16:10"),
    ("every 2 hours starting at 4pm", "every 2 hours", "03-26 16:00,03-26 18:00"),
    ("every 2 weeks", "every 2 weeks on Friday at 09:00", "04-09 09:00,04-23 09:00"),
    ("every 6 months", "every 6 months on day 26 at 09:00", "09-26 09:00,03-26 09:00"),
    ("every Friday night at 1", "every Saturday at 01:00", "03-27 01:00,04-03 01:00"),
    ("every day until tomorrow", "every day at 09:00 until Saturday 27 March 2027", "03-27 09:00"),
    (
        "daily for 2 days",
        "every day at 09:00 until Sunday 28 March 2027",
        "03-27 09:00,03-28 09:00",
    ),
]


@pytest.mark.parametrize(("text", "understood", "first_times"), SCHEDULES)
def test_schedules_as_people_say_them(text, understood, first_times):
    assert read_timing(text, NOW, MADRID).schedule.in_words() == understood
    times = [f"{due.astimezone(MADRID):%m-%d %H:%M}" for due in occurrences(text, 2)]
    assert times == first_times.split(",")


@pytest.mark.parametrize(
    "text",
    [
        "every so often",
        "every",
        "every second",
        "every 0 days",
        "every 99999999999 hours",
        "every hour on weekdays",
        "every month on the 32nd",
        "every day except holidays",
        "every year on 30 February",
        "every day until yesterday",
        "first Monday of every year",
        "every 2 hours at 9 and 10",
    ],
)
def test_a_schedule_is_refused_sooner_than_guessed(text):
    with pytest.raises(UnclearTime):
        read_timing(text, NOW, MADRID)


@pytest.mark.parametrize(
    "text", ["every hour until 6", "every 10 minutes for 2 hours", "daily at 9 until Friday at 5"]
)
def test_a_schedule_cannot_end_within_a_day(text):
    with pytest.raises(UnclearTime, match="can end only with a day"):
        read_timing(text, NOW, MADRID)


def test_an_end_may_be_counted_from_another_day():
    schedule = read_timing("daily until a week from Monday", NOW, MADRID).schedule
    assert schedule.in_words() == "every day at 09:00 until Monday 5 April 2027"


def test_a_daily_time_stays_on_the_clock_across_a_clock_change():
    times = occurrences("every day at 07:30", 2)
    assert [f"{due:%d %H:%M %Z}" for due in times] == ["27 06:30 UTC", "28 05:30 UTC"]


@pytest.mark.parametrize("clock", ["00:00", "00:30", "01:30", "02:30"])
@pytest.mark.parametrize(
    "zone", ["America/New_York", "Europe/Berlin", "America/Santiago", "Australia/Lord_Howe"]
)
def test_a_daily_time_comes_once_on_every_day_of_the_year(clock, zone):
    zone = ZoneInfo(zone)
    days = [
        due.astimezone(zone).date() for due in occurrences(f"every day at {clock}", 366, zone=zone)
    ]
    assert days == [days[0] + timedelta(count) for count in range(366)]


def test_the_next_time_does_not_depend_on_when_it_is_asked_for():
    chance = random.Random(1)
    for text, _, _ in SCHEDULES[:-2]:
        timing, times = read_timing(text, NOW, MADRID), occurrences(text, 12)
        for index in chance.sample(range(11), 4):
            between = times[index] + (times[index + 1] - times[index]) * chance.random()
            assert timing.schedule.next_after(between, timing.zone) == times[index + 1]


@pytest.mark.parametrize(
    ("sentence", "due", "text"),
    [
        ("tomorrow at 9 to call Ana", "03-27 09:00", "call Ana"),
        ("to take 2 pills in 20 minutes", "03-26 15:20", "take 2 pills"),
        ("10m tea", "03-26 15:10", "tea"),
        ("tomorrow call Ana at 5", "03-27 17:00", "call Ana"),
        ("at 9 prepare for Friday", "03-26 21:00", "prepare for Friday"),
        ("tomorrow at 9 the meeting", "03-27 09:00", "the meeting"),
        ("tomorrow at 12 lunch with Ana", "03-27 12:00", "lunch with Ana"),
        ("tomorrow at 9 Jordan leaves", "03-27 09:00", "Jordan leaves"),
        ("tomorrow at 9 EST call", "03-27 14:00", "call"),
        ("meet Ana in Tokyo on Monday at 10", "03-29 10:00", "meet Ana in Tokyo"),
        ("check room 5 tomorrow", "03-27 09:00", "check room 5"),
        ("every weekday at 8, post the weather", "03-29 08:00", "post the weather"),
        ("every Monday at 9 weekly report", "03-29 09:00", "weekly report"),
        ("water the plants every sunday", "03-28 09:00", "water the plants"),
        ("tomorrow about the 3pm meeting", "03-27 09:00", "about the 3pm meeting"),
        ("in 2 hours 5 push-ups", "03-26 17:00", "5 push-ups"),
        ("every month start billing", "04-26 09:00", "start billing"),
        ("in 1 hour: pack\n- tent", "03-26 16:00", "pack\n- tent"),
        ("tomorrow 2 apples", "03-27 09:00", "2 apples"),
        ("tomorrow two apples", "03-27 09:00", "two apples"),
        ("Friday 5 invoices are due", "04-02 09:00", "5 invoices are due"),
        ("Monday 4 new hires start", "03-29 09:00", "4 new hires start"),
        ("tomorrow 1 on 1 with Sam", "03-27 09:00", "1 on 1 with Sam"),
        ("tomorrow morning 5 km run", "03-27 09:00", "5 km run"),
        ("every day 2 pills", "03-27 09:00", "2 pills"),
        ("every month 5 invoices", "04-26 09:00", "5 invoices"),
        ("3 May 2 cakes", "05-03 09:00", "2 cakes"),
        ("May 3 cake", "05-03 09:00", "cake"),
        ("tomorrow 3 call Ana", "03-27 15:00", "call Ana"),
        ("tomorrow 3, dentist", "03-27 15:00", "dentist"),
        ("tomorrow 10 minute stand-up", "03-27 09:00", "10 minute stand-up"),
        ("tomorrow at 7 30 min walk", "03-27 07:00", "30 min walk"),
        ("Monday 2 hours of study", "03-29 09:00", "2 hours of study"),
        ("every Monday 15 minute check-in", "03-29 09:00", "15 minute check-in"),
        ("in 1 hour 10 minute stand-up", "03-26 16:00", "10 minute stand-up"),
        ("in 1 hour 10 minutes tea", "03-26 16:10", "tea"),
        ("in half an hour tea", "03-26 15:30", "tea"),
        ("in an hour and a half tea", "03-26 16:30", "tea"),
        ("every 2 hours stretch", "03-26 17:00", "stretch"),
        ("30 min walk tomorrow at 5", "03-27 17:00", "30 min walk"),
        ("tomorrow at 9 CT scan", "03-27 09:00", "CT scan"),
        ("at 3 PT appointment", "03-27 15:00", "PT appointment"),
        ("tomorrow at 9am Mt Fuji tickets", "03-27 09:00", "Mt Fuji tickets"),
        ("tomorrow at 9 PT call Ana", "03-27 17:00", "call Ana"),
        ("tomorrow at 9 CT: scan", "03-27 15:00", "scan"),
        ("tomorrow at 9: PT call", "03-27 09:00", "PT call"),
        ("at 5 Christmas shopping", "03-26 17:00", "Christmas shopping"),
        ("at 5 SAT prep", "03-26 17:00", "SAT prep"),
        ("tomorrow at 9 Monday planning", "03-27 09:00", "Monday planning"),
        ("at 6 go for a run tomorrow morning", "03-27 06:00", "go for a run"),
        ("at 5 call Ana on Monday", "03-29 17:00", "call Ana"),
        ("at 8 take the pills every day", "03-27 08:00", "take the pills"),
        ("tomorrow go for a run in the evening", "03-27 18:00", "go for a run"),
        ("on 3 May call Ana at 5", "05-03 17:00", "call Ana"),
        ("tomorrow call Ana 5pm", "03-27 17:00", "call Ana"),
        ("tomorrow evening call Ana at 7", "03-27 19:00", "call Ana"),
        ("at 5 book a table for tomorrow", "03-26 17:00", "book a table for tomorrow"),
        ("at 5 the demo is on Monday", "03-26 17:00", "the demo is on Monday"),
        ("at 5: tell Ana we meet on Monday", "03-26 17:00", "tell Ana we meet on Monday"),
        ("tomorrow at 9 prepare the talk at 3", "03-27 09:00", "prepare the talk at 3"),
        ("in 2 hours check the build tomorrow", "03-26 17:00", "check the build tomorrow"),
    ],
)
def test_a_command_is_parted_into_time_and_text(sentence, due, text):
    timing, found = split_sentence(sentence, NOW, MADRID)
    assert (f"{timing.due.astimezone(MADRID):%m-%d %H:%M}", found) == (due, text)


@pytest.mark.parametrize(
    "sentence",
    [
        "",
        "call Ana",
        "tomorrow",
        "tomorrow at 9",
        "tomorrow at 25:00 call",
        "drink every hour until 6pm",
    ],
)
def test_a_command_needs_both_a_time_and_a_text(sentence):
    with pytest.raises(UnclearTime):
        split_sentence(sentence, NOW, MADRID)


@pytest.mark.parametrize(
    "sentence",
    [
        "tomorrow 3 call sheets",
        "tomorrow at 6 morning run",
        "on Monday at 8 evening class",
        "tomorrow at 9am PT standup",
        "at 9 daily standup",
        "at 5 sun cream",
        "at 5 tell Ana we meet on Monday",
    ],
)
def test_an_open_reading_is_asked_about_with_two_commands_that_work(sentence):
    with pytest.raises(UnclearTime, match="Do you mean") as asked:
        split_sentence(sentence, NOW, MADRID)
    offered = re.findall("`remind (.*?)`", str(asked.value))
    one, other = (split_sentence(command, NOW, MADRID) for command in offered)
    assert one[0] != other[0]


def test_any_jumble_gives_a_time_or_a_refusal():
    chance = random.Random(2)
    pieces = (
        "every,every,other,in,at,0,1,9,31st,999,9999999,2.5,9:30,12pm,day,hours,months,years,last,"
        "workdays,friday,tomorrow,midnight,until,for,starting,except,ago,UTC,0001-01-01,9999-12-31"
    )
    understood = []
    for _ in range(1500):
        jumble = " ".join(chance.choices(pieces.split(","), k=chance.randint(1, 5)))
        with suppress(UnclearTime):
            timing = read_timing(jumble, NOW, MADRID, english_only=True)
            understood.append(timing.due.astimezone(timing.zone))
    assert len(understood) > 100
