"""The chat platforms. A new one is an entry here, and a package `bots/NAME` with an `ADAPTER`."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from core.settings import Settings


@dataclass(frozen=True)
class ChatPlatform:
    is_on: Callable[[Settings], bool]
    needs: str  # the variables that turn it on
    account_id: str  # a pattern
    space: str = "server"  # its word for a team's set of channels
    command_prefix: str = "/"
    ids_are_per_channel: bool = False  # two channels can hold messages with the same id
    edits_are_per_channel: bool = True  # else its limit on edits covers all channels together


REGISTERED = {
    "discord": ChatPlatform(
        is_on=lambda settings: bool(settings.discord.token),
        needs="DISCORD_TOKEN",
        account_id=r"\d{15,20}",
    ),
    "slack": ChatPlatform(
        is_on=lambda settings: settings.slack.enabled,
        needs="SLACK_BOT_TOKEN and SLACK_APP_TOKEN",
        account_id=r"[UW][A-Z0-9]{6,}",
        space="workspace",
        command_prefix="/corvid ",
        ids_are_per_channel=True,
        edits_are_per_channel=False,
    ),
}


def command_prefix(platform: str) -> str:
    return REGISTERED[platform].command_prefix if platform in REGISTERED else "/"


def platform_of_account(user_id: str) -> str:
    """Empty if it is no platform's kind of id."""
    fitting = (name for name, one in REGISTERED.items() if re.fullmatch(one.account_id, user_id))
    return next(fitting, "")
