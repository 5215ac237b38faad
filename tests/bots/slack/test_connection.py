"""Staying connected, and losing nothing when a connection or a store fails."""

import pytest
from sqlalchemy import text

from bots.slack import socket_mode
from core.base.errors import CorvidError
from tests.bots.slack.helpers import answer
from tests.waiting import until


@pytest.mark.parametrize("fault", ["go_silent", "drop"])
async def test_a_lost_socket_shows_in_health_and_is_replaced(slack, start, monkeypatch, fault):
    monkeypatch.setattr(socket_mode, "PING_SECONDS", 0.5)
    parts = (await start()).health.parts
    await until(lambda: slack.link.is_connected)
    getattr(slack.link, fault)()
    await until(lambda: not parts["slack"].ok)
    assert "Reconnecting" in parts["slack"].detail
    ts = slack.mention("UADA", "CGENERAL", "hello")
    assert [await answer(slack, "CGENERAL", ts)] == slack.posts
    await until(lambda: parts["slack"].ok)


async def test_slacks_routine_refresh_is_not_an_outage(slack, start):
    parts = (await start()).health.parts
    await until(lambda: slack.link.is_connected)
    up_since = parts["slack"].since
    slack.link.ask_to_reconnect()
    await until(lambda: slack.link.connections == 2)
    slack.say_in_dm("UADA", "hello")
    await answer(slack, slack.dm("UADA"))
    assert parts["slack"].since == up_since


async def test_an_outage_at_start_is_waited_out(slack, start):
    slack.lose_response("auth.test")
    await start()
    assert len(slack.calls_to("auth.test")) == 2


@pytest.mark.parametrize(
    ("changes", "fix"),
    [
        ({"bot_token": "xoxb-wrong"}, "SLACK_BOT_TOKEN"),
        ({"app_token": "xapp-wrong"}, "connections:write"),
        ({"app_token": None}, "SLACK_SIGNING_SECRET"),
    ],
)
async def test_a_bad_token_stops_the_bot_and_names_the_fix(slack, make_bot, changes, fix):
    bot, _ = make_bot(slack=slack.settings | changes)
    with pytest.raises(CorvidError, match=fix):
        await bot.run()


async def test_oauth_variables_in_the_environment_change_nothing(slack, start, monkeypatch):
    monkeypatch.setenv("SLACK_CLIENT_ID", "1.2")
    monkeypatch.setenv("SLACK_CLIENT_SECRET", "secret")
    await start()
    slack.say_in_dm("UADA", "hello")
    assert (await answer(slack, slack.dm("UADA"))).text == "Hello."


async def test_a_message_is_not_acknowledged_until_it_is_stored(slack, start):
    def rename(session, old, new):
        session.execute(text(f"ALTER TABLE {old} RENAME TO {new}"))

    db = (await start()).db
    await db.call(rename, "work", "away")
    slack.broken["chat.postMessage"] = "service_unavailable"  # so it cannot even say so
    slack.say_in_dm("UADA", "hello")
    [envelope] = slack.link.envelopes.values()
    await until(lambda: envelope.attempts > 1)
    assert not envelope.acked
    await db.call(rename, "away", "work")
    await until(lambda: envelope.acked)  # before posts work, or an attempt under way apologises
    slack.broken.clear()
    assert (await answer(slack, slack.dm("UADA"))).text == "Hello."


async def test_a_reply_whose_response_was_lost_is_not_posted_twice(slack, start):
    await start()
    slack.lose_response("chat.postMessage")
    ts = slack.mention("UADA", "CGENERAL", "hello")
    assert [await answer(slack, "CGENERAL", ts)] == slack.posts
