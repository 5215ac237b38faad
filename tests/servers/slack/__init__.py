"""A stand-in for Slack. Its payloads are constructed from Slack's documentation, not captured."""

from tests.servers.slack.server import SlackServer
from tests.servers.slack.workspace import BOT, TEAM, Posted

__all__ = ["BOT", "TEAM", "Posted", "SlackServer"]
