import asyncio
from contextlib import AsyncExitStack, asynccontextmanager

import pytest

from bots.discord import DiscordBot, DiscordOutlet, gateway
from core.app.assistant import Assistant
from core.settings.discord import DiscordSettings


@pytest.fixture
def ada(discord):
    return discord.add_user("Ada")


@pytest.fixture
def bob(discord):
    return discord.add_user("Bob")


@pytest.fixture
async def outlet(discord):
    """As in a worker: no gateway."""
    outlet = DiscordOutlet(DiscordSettings(**discord.settings))
    yield outlet
    await outlet.aclose()


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(gateway, "FIRST_PAUSE_SECONDS", 0.05)


@pytest.fixture
def make_assistant(discord, make_services):
    def make(options=None, **overrides):
        return Assistant(make_services(discord=discord.settings | (options or {}), **overrides))

    return make


@pytest.fixture
def running(discord, make_assistant):
    """`async with running(...) as services`: all of Corvid, on the stand-in."""

    @asynccontextmanager
    async def run(options=None, *, waits=True, **overrides):
        assistant = make_assistant(options, **overrides)
        services = assistant.services
        bot = DiscordBot(assistant)
        async with assistant.running():
            task = asyncio.create_task(bot.run())
            try:
                if waits:
                    await discord.until(lambda: task.done() or services.health.parts["discord"].ok)
                yield services
            finally:
                task.cancel()
                await asyncio.wait([task])
                if not task.cancelled():
                    task.result()

    return run


@pytest.fixture
async def start(running):
    """`await start(...)`: the same, until the test ends."""
    async with AsyncExitStack() as stack:
        yield lambda *args, **options: stack.enter_async_context(running(*args, **options))


@pytest.fixture
async def bot(discord, start):
    services = await start()
    await discord.until(lambda: discord.ready)
    return services
