"""Slack: events become Messages, and Replies become Web API calls."""

from bots.connector import Adapter
from bots.slack.bot import SlackBot
from bots.slack.install import check, manifest
from bots.slack.outlet import SlackOutlet
from bots.slack.setup import set_up

__all__ = ["ADAPTER", "SlackBot", "SlackOutlet", "check", "manifest"]

ADAPTER = Adapter(
    outlet=lambda settings: SlackOutlet(settings.slack),
    connector=SlackBot,
    check=lambda services: check(services.settings.slack),
    set_up=set_up,
)
