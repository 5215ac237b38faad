"""The stand-ins for Discord and Slack, as fixtures."""

import pytest

from tests.servers.discord import DiscordServer
from tests.servers.slack import SlackServer


@pytest.fixture
def discord():
    with DiscordServer() as server:
        yield server


@pytest.fixture
def slack():
    with SlackServer() as server:
        server.add_user("UADA", "Ada")
        server.add_channel("CGENERAL", "general", ["UADA"])
        yield server
