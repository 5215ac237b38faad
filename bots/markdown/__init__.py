"""Turns a model's Markdown into messages that a chat platform shows correctly."""

from bots.markdown.dialects import Discord, Slack
from bots.markdown.parse import parse
from bots.markdown.split import split

__all__ = ["for_discord", "for_slack"]


def for_discord(text: str, limit: int = 2000, *, draft: bool = False) -> list[str]:
    """Discord messages of at most `limit` characters. A draft hides its half-written end."""
    return split(parse(text, draft=draft), Discord(), limit)


def for_slack(text: str, limit: int = 3000, *, draft: bool = False) -> list[str]:
    """Slack mrkdwn texts of at most `limit` bytes. A draft hides its half-written end."""
    return split(parse(text, draft=draft), Slack(), limit)
