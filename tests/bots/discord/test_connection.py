"""Getting on Discord and staying there."""

from itertools import pairwise

import pytest

from bots.discord import DiscordBot, gateway
from core.base.errors import CorvidError
from tests.servers.discord import EDIT, SEND


def health(services):
    return services.health.parts["discord"]


async def assert_answers(discord, ada):
    channel = discord.add_channel("fresh")
    discord.mention(ada, channel, "hi")
    assert (await discord.answer(channel)).text == "Hello."


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(gateway, "QUIET_SECONDS", 0.1)
    monkeypatch.setattr(gateway, "SILENT_SECONDS", 1.5)
    monkeypatch.setattr(gateway, "FIRST_PAUSE_SECONDS", 0.5)


async def test_a_silent_socket_shows_in_health_and_is_replaced(discord, impatient, start, ada):
    services = await start()
    discord.go_silent()
    discord.say_in_dm(ada, "hi")

    await discord.until(lambda: "went silent" in health(services).detail)
    assert not health(services).ok
    await discord.answer(discord.dm(ada))  # a resumed session brings what was missed
    assert health(services).ok
    await assert_answers(discord, ada)
    assert discord.gateway.identifies == 1


async def test_a_socket_that_is_only_quiet_is_kept(discord, impatient, start):
    services = await start()
    since, [connection] = health(services).since, discord.gateway.connections
    await discord.until(lambda: connection.heartbeats > 20 or not health(services).ok)
    assert (health(services).ok, health(services).since) == (True, since)


@pytest.mark.parametrize(("code", "resumable"), [(4000, True), (1000, False), (4009, False)])
async def test_it_comes_back_after_a_close(discord, bot, ada, code, resumable):
    [old] = discord.gateway.connections
    discord.disconnect(code, resumable)
    await discord.until(lambda: discord.ready and discord.gateway.session.connection is not old)
    await assert_answers(discord, ada)
    assert discord.gateway.identifies == (1 if resumable else 2)


async def test_the_pauses_grow_while_the_gateway_keeps_closing(discord, start, ada):
    discord.gateway.closes_with = 4000
    services = await start(waits=False)
    await discord.until(lambda: len(discord.gateway.opened_at) > 4)
    assert not health(services).ok
    pauses = [after - before for before, after in pairwise(discord.gateway.opened_at[:5])]
    assert all(pause >= 0.05 * 2**number for number, pause in enumerate(pauses))

    discord.gateway.closes_with = None
    await discord.until(lambda: health(services).ok)
    await assert_answers(discord, ada)


async def test_an_outage_at_the_start_is_waited_out(discord, start, ada):
    discord.fail("GET /users/@me", 503, times=2)
    discord.fail("PUT /applications", 503)
    await start()
    await discord.until(lambda: discord.commands)
    await assert_answers(discord, ada)


async def test_an_event_that_cannot_be_read_does_not_end_the_connection(discord, bot, ada):
    discord.gateway.dispatch("MESSAGE_CREATE", {"id": "1"})
    await assert_answers(discord, ada)
    assert len(discord.gateway.opened_at) == 1


async def test_a_bad_token_is_named_with_its_fix(discord, make_assistant):
    assistant = make_assistant({"token": "wrong"})
    with pytest.raises(CorvidError, match="Reset Token"):
        await DiscordBot(assistant).run()
    assert "DISCORD_TOKEN" in health(assistant.services).detail


async def test_a_token_that_is_reset_later_stops_the_retries(discord, running):
    with pytest.raises(CorvidError, match="Reset Token"):
        async with running() as services:
            discord.disconnect(4004)
            await discord.until(lambda: "Reset Token" in health(services).detail)


@pytest.mark.parametrize("granted", [set(), {"members"}, {"message_content"}])
async def test_it_carries_on_without_a_privileged_intent_and_names_it(discord, start, ada, granted):
    discord.intents = granted
    detail = health(await start()).detail
    assert ("Message Content Intent is off" in detail) == ("message_content" not in granted)
    assert ("Server Members Intent is off" in detail) == ("members" not in granted)
    await assert_answers(discord, ada)


@pytest.mark.parametrize("lists_guilds", [True, False])
async def test_a_server_with_only_the_routes_for_posting_is_enough(
    discord, start, ada, lists_guilds
):
    discord.keep_only(SEND, EDIT)
    discord.gateway.lists_guilds = lists_guilds
    await start()
    await assert_answers(discord, ada)
    thread = discord.add_thread(discord.say(ada, discord.general, "Root"))
    for channel in (thread, discord.dm(ada)):
        discord.mention(ada, channel, "hi")
        await discord.answer(channel)
    assert discord.replies(discord.general) == []  # an unknown channel is not taken for a DM


async def test_a_lookup_that_hangs_does_not_stop_the_answer(discord, start, ada):
    discord.gateway.lists_guilds = False
    discord.stall(r"GET /channels/\d+$")
    await start()
    discord.mention(ada, discord.general, "hi")
    assert (await discord.answer(discord.general)).text == "Hello."
