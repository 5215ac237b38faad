import pytest

from core.plugin.tool_context import ToolContext
from core.types.messages import Message
from tests.servers.web import WebServer


@pytest.fixture
def web():
    with WebServer() as server:
        yield server


@pytest.fixture
def use(make_services, web):
    """Call a tool as a turn would: await use("weather", location="Oslo")."""

    async def call(name, /, *, said="", known_urls=(), tools=None, **arguments):
        services = make_services(tools=web.settings | (tools or {}), timezone="Europe/Madrid")
        message = said if isinstance(said, Message) else Message.direct(said, "ana", "api")
        caller = await services.directory.caller_of(message)
        ctx = ToolContext(
            services.settings, services.clock, caller, message, known_urls=frozenset(known_urls)
        )
        return await services.tools.call(name, arguments, ctx)

    return call
