"""What Corvid may still recall after people, messages and channels change on Discord."""

import pytest

from core.types.messages import Place
from tests.servers.llm import prompt_text
from tests.waiting import until

FACT = "I keep bees on my roof."


@pytest.fixture
def ask(discord, bot, model, ada):
    """Ada says this there. Returns what the model was shown."""

    async def ask(channel, text):
        post = discord.mention(ada, channel, text)
        await until(lambda: any(r.reply_to is post and r.buttons for r in discord.replies(channel)))
        return prompt_text(model.chat_requests[-1])

    return ask


@pytest.fixture
def recalls(discord, ask):
    """Whether the fact is recalled in a new open channel, which has no history of its own."""

    async def recalls(words="bees on my roof"):
        return words in await ask(discord.add_channel("fresh"), "What do I keep on my roof?")

    return recalls


@pytest.fixture
async def told(discord, ask, recalls):
    await ask(discord.general, FACT)
    await until(recalls, 20)
    return discord.general.posts[0]


@pytest.fixture
def forgets(recalls):
    async def forgotten():
        return not await recalls()

    return lambda: until(forgotten, 20)


async def test_a_dm_or_a_private_thread_is_not_recalled_in_a_channel(discord, ask, recalls, ada):
    thread = discord.add_private_thread(discord.general, ada)
    for place in (thread, discord.dm(ada)):
        await ask(place, FACT)
    assert not await recalls()
    assert "bees" not in await ask(discord.general, "What do I keep on my roof?")


async def test_a_deleted_message_is_forgotten(discord, told, forgets):
    discord.delete(told)
    assert await forgets()


async def test_a_purge_is_forgotten(discord, told, forgets):
    discord.delete(*discord.general.posts)
    assert await forgets()


async def test_a_deleted_channel_is_forgotten(discord, told, forgets):
    discord.remove_channel(discord.general)
    assert await forgets()


async def test_a_deleted_thread_takes_nothing_of_its_channel(discord, told, ask, recalls, bob):
    thread = discord.add_thread(discord.say(bob, discord.general, "Roofs"))
    await ask(thread, "I also keep pigeons on my roof.")
    await until(lambda: recalls("pigeons"))
    discord.remove_channel(thread)

    async def pigeons_are_gone():
        return not await recalls("pigeons")

    await until(pigeons_are_gone, 20)
    assert await recalls()


async def test_an_edit_erases_the_old_words_and_a_preview_does_not(discord, told, recalls, forgets):
    discord.unfurl(told)
    assert await recalls()
    discord.edit(told, f"{discord.bot.mention} I keep tomatoes on my roof.")
    assert await forgets()
    assert len(discord.replies(discord.general)) <= 1


async def test_making_a_channel_private_narrows_what_was_learned(discord, told, recalls, ada):
    discord.restrict(discord.general, [ada, discord.bot])
    assert not await recalls()


async def test_closing_the_server_to_everyone_narrows_it_too(discord, told, recalls, ada):
    permissions = ("view_channel", "send_messages", "read_message_history")
    members = discord.add_role("Members", *permissions)
    discord.join(ada, members)
    discord.join(discord.bot, members)
    discord.set_permissions(discord.guild.everyone)
    assert not await recalls()


async def test_access_ends_on_leaving_and_returns_on_joining(discord, bot, ask, ada):
    await ask(discord.general, "hi")
    identity = f"discord:{ada.id}"
    discord.leave(ada)
    await until(lambda: bot.directory.has_left(identity))
    discord.join(ada)

    async def is_back():
        return not await bot.directory.has_left(identity)

    assert await until(is_back)


async def test_a_lost_role_or_thread_is_noticed_before_the_cache_runs_out(
    discord, bot, clock, monkeypatch, ada, bob
):
    moment = clock.now()
    monkeypatch.setattr(clock, "now", lambda: moment)
    role = discord.add_role("Finance")
    discord.join(ada, role)
    channel = discord.add_channel("finance", only=[role, discord.bot])
    thread = discord.add_private_thread(discord.general, bob, ada, discord.bot)
    changes = {
        channel: lambda: discord.join(ada),
        thread: lambda: discord.remove_from_thread(thread, ada),
    }
    for room, change in changes.items():
        place = Place(platform="discord", kind="channel", channel=room.id)

        async def is_shut_out(place=place):
            return not await bot.directory.live.can_read(ada.id, place)

        assert not await is_shut_out()
        change()
        await until(is_shut_out)
