"""Reminders are tested through the whole of Corvid, connected to the Slack stand-in."""

from tests.bots.slack.conftest import make_bot, running, slack, start

__all__ = ["make_bot", "running", "slack", "start"]
