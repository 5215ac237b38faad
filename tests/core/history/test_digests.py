from datetime import timedelta

import pytest

from core.store.reminders import Reminder
from core.text.catch_up import is_digest
from tests.servers.llm import call
from tests.stored import rows


async def run_next(team, clock):
    [reminder] = rows(team.services, Reminder)
    return await team.do(lambda: clock.set(reminder.due_at + timedelta(seconds=1)))


def days_until(moment, clock):
    return (moment - (clock.now() - clock.offset)) / timedelta(days=1)


async def test_a_digest_covers_the_time_since_the_last_with_the_rights_of_the_day(
    team, slack, model, clock
):
    slack.members["CHR"].add("UBEN")
    team.said_earlier("UADA", "CENG", "Ancient news.", days_ago=15)
    slack.say("UADA", "CENG", "We ship on Friday.")
    slack.say("UADA", "CHR", "Raises are due.")
    await team.start()
    model.queue(call("reminders", when="every Monday at 9", text="what happened in #eng and #hr"))
    await team.ask("UBEN", "CGENERAL", "Every Monday at 9, DM me what happened in #eng and #hr")

    first = await run_next(team, clock)
    assert "ship on Friday" in first
    assert "Raises" in first
    assert "Ancient" not in first
    assert slack.posts[-1].channel == slack.dm("UBEN")

    assert await run_next(team, clock) == ""
    assert slack.posts[-1].text.startswith("Nothing was said in #eng or #hr since Mon")

    ahead = days_until(clock.now(), clock) + 1
    team.said_earlier("UADA", "CENG", "It shipped.", days_ago=-ahead)
    team.said_earlier("UADA", "CHR", "Ben is leaving.", days_ago=-ahead)
    slack.remove("UBEN", "CHR")
    third = await run_next(team, clock)
    assert "It shipped." in third
    assert "Friday" not in third
    assert "leaving" not in third
    assert "can't read #hr" in slack.posts[-1].text


async def test_a_digest_that_names_no_channel_is_of_its_own_and_is_refused_in_a_dm(
    team, slack, clock
):
    slack.say("UADA", "CENG", "We ship on Friday.")
    await team.start()
    wording = "every Monday at 9 run: a digest of last week's discussion"
    assert "Name the channels" in await team.command("UBEN", None, f"remind {wording}")
    await team.command("UBEN", "CENG", f"remind here {wording}")
    assert "ship on Friday" in await run_next(team, clock)


async def test_a_task_that_is_more_than_a_digest_gets_the_messages_and_its_tools(
    team, slack, model, clock
):
    slack.say("UADA", "CENG", "We ship on Friday.")
    await team.start()
    await team.command(
        "UBEN", None, "remind daily at 9 run: list new deadlines from #eng in French"
    )
    assert "ship on Friday" in await run_next(team, clock)
    assert "read_chat" in str(model.chat_requests[-1]["tools"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("DM me what happened in #eng and #support", True),
        ("a digest of last week's discussion", True),
        ("catch me up on #eng since Monday", True),
        ("summarize the news about Rust", False),
        ("a recap of #eng, and the weather in Oslo", False),
        ("post the agenda in #eng", False),
    ],
)
def test_a_digest_asks_for_nothing_else(text, expected):
    assert is_digest(text) == expected
