from urllib.parse import parse_qs, urlsplit

import pytest
from discord import Permissions

from bots.discord import check
from core.settings.discord import DiscordSettings


async def problems(discord, **options):
    findings = await check(DiscordSettings(**discord.settings | options))
    return [detail for _, ok, detail in findings if not ok]


async def test_a_good_setup_has_no_problem(discord):
    findings = await check(DiscordSettings(**discord.settings))
    assert findings[0] == ("Discord token", True, "Logged in as Corvid.")
    assert [ok for _, ok, _ in findings] == [True] * 5


@pytest.mark.parametrize("token", ["wrong-token", "two\nlines", "“quoted”"])
async def test_a_bad_token_is_named_with_the_fix_and_not_repeated(discord, token):
    [problem] = await problems(discord, token=token)
    assert "Reset Token" in problem
    assert token not in problem


async def test_a_missing_intent_and_permission_are_named(discord):
    discord.intents.remove("message_content")
    discord.set_permissions(
        discord.guild.everyone, "view_channel", "send_messages", "read_message_history"
    )
    intent, permission = await problems(discord)
    assert "Message Content Intent is off" in intent
    assert "Send Messages in Threads and Attach Files in Team" in permission


async def test_a_bot_in_no_server_is_told_so(discord):
    discord.guilds.clear()
    [problem] = await problems(discord)
    assert "in no server yet" in problem


async def test_an_outage_is_not_blamed_on_the_token(discord):
    discord.fail("GET /users/@me", 503)
    [problem] = await problems(discord)
    assert "cannot be reached (HTTP 503)" in problem


async def test_the_invite_link_asks_for_no_more_than_is_used(discord):
    details = {name: text for name, _, text in await check(DiscordSettings(**discord.settings))}
    query = parse_qs(urlsplit(details["Discord invite link"]).query)
    assert query["client_id"] == [discord.bot.id]
    assert query["scope"] == ["bot applications.commands"]
    assert Permissions(int(query["permissions"][0])) == Permissions(
        view_channel=True,
        send_messages=True,
        send_messages_in_threads=True,
        read_message_history=True,
        attach_files=True,
    )
