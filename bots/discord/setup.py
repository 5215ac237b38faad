"""Discord's part of `corvid setup`."""

from pydantic import SecretStr

from bots.connector import Finding, Questions
from bots.discord.checks import check
from core.settings import load_settings

STEPS = """1. At https://discord.com/developers/applications, press New Application.
2. Under Bot, turn on Server Members Intent and Message Content Intent.
3. Press Reset Token there, and copy the token."""


def set_up(ask: Questions) -> None:
    settings = load_settings().discord

    async def check_token(token: SecretStr) -> list[Finding]:
        return await check(settings.model_copy(update={"token": token}))

    ask.section("Discord", STEPS)
    ask.secret("Discord bot token", "DISCORD_TOKEN", settings.token, check_token)
