"""Discord: gateway events become messages for the core, and its replies become REST calls."""

from bots.discord.bot import DiscordBot
from bots.discord.checks import check
from bots.discord.outlet import DiscordOutlet

__all__ = ["DiscordBot", "DiscordOutlet", "check"]
