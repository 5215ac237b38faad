import pytest

from core.types.messages import Place
from core.types.outlet import Undeliverable


def place_of(channel):
    return Place(platform="discord", kind="channel", space=channel.guild.id, channel=channel.id)


async def test_pages_hold_each_message_once(discord, outlet, ada):
    said = [discord.say(ada, discord.general, f"line {n}").id for n in range(6)]
    read, before = [], ""
    while True:
        page = await outlet.reader.page(place_of(discord.general), before=before, limit=3)
        read[:0] = [message.id for message in page.messages]
        if not (before := page.next):
            break
    assert read == said


async def test_threads_are_listed_though_archived_and_unless_private(discord, outlet, ada):
    root = discord.say(ada, discord.general, "Which queue?")
    thread = discord.add_thread(root)
    discord.say(ada, thread, "Postgres")
    thread.archived = True
    discord.add_private_thread(discord.general, ada, discord.bot)
    [found] = await outlet.reader.threads(place_of(discord.general))
    first, second = (await outlet.reader.page(found.place)).messages
    assert (first.text, second.text) == ("Which queue?", "Postgres")
    for message in (first, second):
        assert await outlet.reader.locate(message.link) == (found.place, message.id)


async def test_a_forum_is_read_through_its_posts(discord, outlet, ada):
    forum = discord.add_channel("help", forum_tags=["Solved"])
    discord.add_forum_post(ada, forum, "No sound", "It is silent.", tags=["Solved"])
    discord.add_channel("hidden", only=[ada])
    assert {one.name for one in await outlet.reader.channels("")} == {"general", "help"}
    [post] = await outlet.reader.threads(place_of(forum))
    [opening] = (await outlet.reader.page(post.place)).messages
    assert not await outlet.reader.is_unsolved(post.place)
    assert opening.text.startswith("No sound")


async def test_a_missing_permission_does_not_pass_for_an_empty_channel(discord, outlet, ada):
    discord.say(ada, discord.general, "Hello")
    discord.deny(discord.general, discord.bot, "read_message_history")
    with pytest.raises(Undeliverable, match="Read Message History"):
        await outlet.reader.page(place_of(discord.general))


async def test_a_missing_intent_does_not_pass_for_an_empty_channel(discord, outlet):
    discord.intents.discard("message_content")
    with pytest.raises(Undeliverable, match="Message Content"):
        await outlet.reader.page(place_of(discord.general))


@pytest.mark.parametrize("permission", ["view_channel", "read_message_history"])
async def test_a_channel_that_shuts_out_a_role_is_not_open_to_others(discord, outlet, permission):
    eng, role = discord.add_channel("eng"), discord.add_role("Contractors")
    pair = place_of(eng), place_of(discord.general)
    assert await outlet.reader.is_open_to(*pair)
    discord.deny(eng, role, permission)
    assert not await outlet.reader.is_open_to(*pair)
    discord.deny(discord.general, role, permission)
    assert await outlet.reader.is_open_to(*pair)
