"""Discord: gateway events become messages for the core, and its replies become REST calls."""

from bots.connector import Adapter, Finding
from bots.discord.bot import DiscordBot
from bots.discord.checks import check
from bots.discord.outlet import DiscordOutlet
from bots.discord.setup import set_up
from core.app.services import Services

__all__ = ["ADAPTER", "DiscordBot", "DiscordOutlet", "check"]


async def _check(services: Services) -> list[Finding]:
    served = await services.directory.servers.served("discord")
    return await check(services.settings.discord, served)


ADAPTER = Adapter(
    outlet=lambda settings: DiscordOutlet(settings.discord),
    connector=DiscordBot,
    check=_check,
    set_up=set_up,
)
