"""Slack: events become Messages, and Replies become Web API calls."""

from bots.slack.bot import SlackBot
from bots.slack.install import check, manifest
from bots.slack.outlet import SlackOutlet

__all__ = ["SlackBot", "SlackOutlet", "check", "manifest"]
