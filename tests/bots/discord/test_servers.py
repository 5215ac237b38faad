"""Anyone can add the bot to a server of their own, or send it a DM."""

import pytest

from core.knowledge.library import Library
from tests.servers.llm import prompt_text
from tests.waiting import until

QUESTION = "What is the salary band?"
SECRET = "90,000"


@pytest.fixture
def with_salaries(tmp_path):
    async def add(services):
        (file := tmp_path / "salaries.md").write_text(f"The salary band is {SECRET} euros.")
        await Library(services).add([str(file)], None, lambda *_: None)
        return services

    return add


def elsewhere(discord, name="Elsewhere"):
    guild = discord.add_guild(name)
    return discord.add_user("Eve", guild=guild), discord.add_channel("lobby", guild=guild)


async def reply_to(discord, post, channel=None):
    def replies():
        return [p for p in discord.replies(channel or post.channel) if int(p.id) > int(post.id)]

    return (await until(replies))[0].text


async def test_a_later_server_is_refused_until_an_admin_allows_it(
    discord, start, model, ada, with_salaries
):
    await with_salaries(await start({"threads": True}, access={"admins": [ada.id]}))
    eve, lobby = elsewhere(discord)
    assert "not set up" in await reply_to(discord, discord.mention(eve, lobby, QUESTION))
    for command in ("!docs search salary band", "!docs list"):
        asked = discord.mention(eve, lobby, command)
        assert "not set up" in await reply_to(discord, asked, discord.dm(eve))
    assert "only answer members" in await reply_to(discord, discord.say_in_dm(eve, "!docs list"))
    assert not model.requests

    (news,) = await until(lambda: discord.replies(discord.dm(ada)))
    assert "Elsewhere" in news.text
    assert f"!admin allow {lobby.guild.id}" in news.text
    order = discord.say_in_dm(ada, f"!admin allow {lobby.guild.id}")
    assert "I now answer in Elsewhere" in await reply_to(discord, order)
    discord.say_in_dm(eve, QUESTION)
    await discord.answer(discord.dm(eve))
    assert SECRET in prompt_text(model.chat_requests[0])


async def test_an_admin_can_allow_a_server_from_inside_but_not_ask_there(
    discord, start, model, ada
):
    await start(access={"admins": [ada.id]})
    await until(lambda: discord.ready)
    eve, lobby = elsewhere(discord)
    discord.join(ada, guild=lobby.guild)
    assert "not set up" in await reply_to(discord, discord.mention(ada, lobby, QUESTION))
    for user, outcome in ((eve, "not set up"), (ada, "I now answer")):
        used = discord.slash(user, lobby, "admin", text="allow")
        assert outcome in (await until(lambda used=used: used.replies))[0].text
    assert not model.requests


@pytest.mark.parametrize("access", [{}, {"allow_outsiders": True}])
async def test_a_dm_needs_a_current_member(discord, start, model, access):
    await start(access=access)
    eve, _ = elsewhere(discord)
    assert "only answer members" in await reply_to(discord, discord.say_in_dm(eve, QUESTION))
    assert not model.requests


async def test_when_discord_cannot_say_nobody_gets_the_documents(
    discord, start, model, clock, ada, bob, with_salaries
):
    await with_salaries(await start())
    discord.mention(ada, discord.general, "hi")
    await discord.answer(discord.general)
    discord.fail(r"GET /guilds/\d+/members/", times=99)
    assert "can't check" in await reply_to(discord, discord.say_in_dm(bob, QUESTION))
    discord.say_in_dm(ada, QUESTION)
    await discord.answer(discord.dm(ada))
    assert not any(SECRET in prompt_text(request) for request in model.chat_requests)


async def test_a_server_added_while_stopped_is_not_adopted(discord, running, ada):
    first, first_lobby = elsewhere(discord, "Sister")
    async with running():
        assert await reply_to(discord, discord.mention(first, first_lobby, "hi")) == "Hello."
    eve, lobby = elsewhere(discord)
    async with running() as services:
        assert "not set up" in await reply_to(discord, discord.mention(eve, lobby, "hi"))
        known = {one.name: one.served for one in await services.directory.servers.known()}
    assert known == {"Team": True, "Sister": True, "Elsewhere": False}


async def test_with_no_server_the_first_to_add_it_is_served(discord, start):
    discord.guilds.clear()
    await start()
    (first, one), (second, other) = elsewhere(discord, "One"), elsewhere(discord, "Other")
    assert "not set up" in await reply_to(discord, discord.mention(second, other, "hi"))
    assert await reply_to(discord, discord.mention(first, one, "hi")) == "Hello."


async def test_the_command_line_says_who_reads_and_denies_a_server(
    discord, running, corvid, tmp_path, ada
):
    async with running():
        await reply_to(discord, discord.mention(ada, discord.general, "hi"))
    (file := tmp_path / "a.md").write_text("The office opens at nine.")
    assert f"every member of the Discord server Team ({discord.guild.id})" in (
        corvid("docs", "add", file).stdout
    )
    assert "not served" in corvid("servers", "deny", discord.guild.id).stdout
    async with running():
        assert "not set up" in await reply_to(discord, discord.mention(ada, discord.general, "hi"))
