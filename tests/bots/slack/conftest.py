import asyncio
from contextlib import AsyncExitStack, asynccontextmanager

import pytest

from bots.slack import SlackBot, SlackOutlet
from core.app.assistant import Assistant
from core.settings.slack import SlackSettings
from core.store.people import Identity
from tests.waiting import until


@pytest.fixture
def slack(slack):
    slack.users["UADA"]["tz"] = "Europe/Madrid"
    slack.members["CGENERAL"].add(slack.add_user("UBEN", "Ben"))
    slack.add_channel("CSECRET", "secret", ["UADA"], private=True)
    return slack


@pytest.fixture
async def outlet(slack):
    outlet = SlackOutlet(SlackSettings(**slack.settings))
    yield outlet
    await outlet.aclose()


def have_had_the_notice(session, users, now):
    """So that the one-time notice about memory is not among the posts that a test counts."""
    for identity in (f"slack:{user}" for user in users):
        if session.get(Identity, identity) is None:
            session.add(Identity(id=identity, person=identity, introduced_at=now))


@pytest.fixture
def make_bot(make_services, slack):
    def make(**overrides):
        services = make_services(**{"slack": slack.settings, **overrides})
        services.outlets["slack"] = outlet = SlackOutlet(services.settings.slack)
        outlet.edit_interval_seconds = 0.02
        services.db.run(have_had_the_notice, slack.users, services.clock.now())
        assistant = Assistant(services)
        return SlackBot(assistant), assistant

    return make


@pytest.fixture
def running(make_bot):
    """`async with running(**settings) as (bot, services)`: all of Corvid, connected to Slack."""

    @asynccontextmanager
    async def run(**overrides):
        bot, assistant = make_bot(**overrides)
        parts = assistant.services.health.parts
        async with assistant.running():
            listening = asyncio.create_task(bot.run())
            try:
                await until(lambda: "slack" in parts and parts["slack"].ok)
                yield bot, assistant.services
            finally:
                listening.cancel()
                await asyncio.wait([listening])

    return run


@pytest.fixture
async def start(running):
    """`await start(**settings)` runs Corvid until the test ends, and returns its services."""
    async with AsyncExitStack() as stack:

        async def begin(**overrides):
            _, services = await stack.enter_async_context(running(**overrides))
            return services

        yield begin
