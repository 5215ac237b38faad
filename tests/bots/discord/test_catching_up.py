"""What happens on Discord while Corvid is stopped, or has no session."""

import json
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from discord.utils import time_snowflake

from core.store import controls, seen_messages, work
from core.store.restore import restore
from core.store.turns import TurnRecord
from tests.servers.discord import File
from tests.servers.llm import prompt_text
from tests.stored import all_bytes, rows, sql
from tests.waiting import until

ADDRESS = "I live at 12 Heron Lane."
HISTORY = r"GET /channels/\d+/messages"


def answers(discord, post):
    return [reply for reply in discord.replies(post.channel) if reply.reply_to is post]


async def answered(discord, post):
    return (await until(lambda: [one for one in answers(discord, post) if one.buttons]))[0]


async def is_checked(services):
    return not await services.db.call(seen_messages.any_in_doubt)


@pytest.fixture
def told(discord, running, ada):
    """Ada says this in her DM, and then Corvid stops."""

    async def tell(*texts):
        async with running() as services:
            posts = []
            for text in texts:
                await answered(discord, post := discord.say_in_dm(ada, text))
                posts.append(post)
            await until(lambda: services.db.run(_is_idle))
        return posts

    return tell


def _is_idle(session):
    return not work.unfinished(session, "turn")


async def test_what_was_sent_meanwhile_is_answered_once_and_as_late(
    discord, running, ada, bob, told
):
    before = discord.mention(ada, discord.general, "Said before Corvid ever ran")
    [earlier] = await told("hi")
    thread = discord.add_thread(discord.say(bob, discord.general, "A topic"))
    missed = [
        discord.mention(ada, discord.general, "What is a rook?"),
        discord.mention(bob, thread, "And a jay?"),
        discord.say_in_dm(ada, "And a crow?"),
        discord.say_in_dm(discord.add_user("Cy"), "My first message ever"),
    ]
    chatter = discord.say(bob, discord.general, "Lunch?")
    for _ in range(2):
        async with running():
            for post in missed:
                assert "late" in (await answered(discord, post)).text
            live = await answered(discord, discord.mention(ada, discord.general, "hi"))
            assert "late" not in live.text
    counts = [len(answers(discord, post)) for post in (*missed, earlier, before, chatter)]
    assert counts == [1, 1, 1, 1, 1, 0, 0]


async def test_only_the_last_day_is_answered_in_archived_threads_too(
    discord, running, ada, make_services
):
    def ago(**span):
        return datetime.now(UTC) - timedelta(**span)

    make_services().db.run(controls.put, "discord", "heard_until", ago(days=3).isoformat())
    old = discord.mention(ada, discord.general, "Old", id=str(time_snowflake(ago(hours=25))))
    thread = discord.add_thread(discord.say(ada, discord.general, "A topic"))
    recent = discord.mention(ada, thread, "Recent", id=str(time_snowflake(ago(hours=5))))
    thread.archived = True
    async with running():
        await answered(discord, recent)
    assert not answers(discord, old)


async def test_a_lost_session_is_made_up_for_with_the_askers_roles(discord, start, ada):
    staff = discord.add_role("Staff")
    discord.join(ada, staff)
    await start(access={"roles": [staff.id]})
    await answered(discord, discord.mention(ada, discord.general, "hi"))
    with discord.lock:
        discord.disconnect(resumable=False)
        missed = discord.mention(ada, discord.general, "What is a rook?")
    assert (await answered(discord, missed)).text.startswith("Hello.")


async def test_a_deletion_is_learned_before_the_next_answer(discord, running, model, ada, told):
    address, _ = await told(ADDRESS, "I keep bees.")
    discord.delete(address)
    discord.fail(HISTORY, times=3)
    model.requests.clear()
    async with running() as services:
        await answered(discord, discord.say_in_dm(ada, "Where do I live, and what do I keep?"))
        prompts = "".join(map(prompt_text, model.requests))
        assert ("Heron" in prompts, "bees" in prompts) == (False, True)
        assert b"Heron" not in all_bytes(services.settings.home)


async def test_an_edit_is_learned_with_nobody_asking(discord, running, model, ada, told):
    [address] = await told(ADDRESS)
    discord.edit(address, "I live at 9 Finch Road.")
    async with running() as services:
        await until(lambda: is_checked(services))
        await answered(discord, discord.say_in_dm(ada, "Where do I live?"))
    prompt = prompt_text(model.chat_requests[-1])
    assert ("Heron" in prompt, "Finch" in prompt) == (False, True)


@pytest.mark.parametrize("change", ["deleted", "unreadable"])
async def test_a_document_goes_with_its_message_and_only_then(
    discord, running, model, ada, bob, change
):
    file = File("door.md", b"The door code of the office is 4711.")
    async with running():
        added = discord.mention(ada, discord.general, "docs add", files=[file])
        await until(lambda: discord.replies(discord.general) or discord.replies(discord.dm(ada)))
    if change == "deleted":
        discord.delete(added)
    else:
        discord.deny(discord.general, discord.bot, "read_message_history")
    async with running():
        await answered(discord, discord.say_in_dm(bob, "What is the door code of the office?"))
    assert ("4711" in prompt_text(model.chat_requests[-1])) == (change == "unreadable")


async def test_an_edit_that_adds_the_mention_is_answered_once(discord, bot, model, ada):
    post = discord.say(ada, discord.general, "What is a rook?")
    discord.edit(post, f"{discord.bot.mention} What is a rook?")
    await answered(discord, post)
    discord.unfurl(post)
    discord.edit(post, f"{discord.bot.mention} What is a rook, please?")
    await answered(discord, discord.mention(ada, discord.general, "hi"))
    assert len(answers(discord, post)) == 1


async def test_a_mention_added_meanwhile_is_answered(discord, running, ada, told):
    def said(text, minutes_ago):
        sent_at = datetime.now(UTC) - timedelta(minutes=minutes_ago)
        return discord.say(ada, discord.general, text, id=str(time_snowflake(sent_at)))

    other = said(f"{discord.bot.mention} Said before Corvid ever ran", 20)
    post = said("What is a rook?", 10)
    await told("hi")
    discord.edit(post, f"{discord.bot.mention} What is a rook?")
    async with running():
        assert "late" in (await answered(discord, post)).text
    assert not answers(discord, other)


async def test_an_upgraded_install_catches_up_from_its_last_turn(
    discord, running, services, ada, tmp_path
):
    deleted = discord.say_in_dm(ada, ADDRESS)
    discord.delete(deleted)
    old = shutil.copy(Path(__file__).parents[2] / "fixtures/format-0001.db", tmp_path / "old.db")
    place = {"platform": "discord", "kind": "dm", "channel": deleted.channel.id, "thread": ""}
    address, ref = {"place": place, "reply_to": deleted.id}, f"message:discord::{deleted.id}"
    sql(
        old,
        f"UPDATE turn SET platform = 'discord', message_ref = '{ref}', question = '{ADDRESS}', "
        f"identity = 'discord:{ada.id}', address = '{json.dumps(address)}', "
        f"created_at = '{datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f}' "
        "WHERE message_ref = 'message:slack:Dana:1000'",
    )
    sql(old, f"UPDATE derivation SET source = '{ref}' WHERE source = 'message:slack:Dana:1000'")
    restore(services.settings, old)
    missed = discord.say_in_dm(ada, "Where do I live?")
    async with running() as upgraded:
        assert "late" in (await answered(discord, missed)).text
        assert not rows(upgraded, TurnRecord, TurnRecord.question == ADDRESS)
