"""How Corvid reaches Discord."""

from pydantic import Field, SecretStr

from core.settings.section import Section, ServerUrl


class DiscordSettings(Section):
    """Discord starts when `token` is set."""

    token: SecretStr | None = Field(default=None, description="The bot's token.")
    api_url: ServerUrl = Field(
        default="https://discord.com/api/v10",
        description="The REST API, for a proxy or a test server.",
    )
    gateway_url: str = Field(
        default="wss://gateway.discord.gg/",
        pattern="^wss?://",
        description="The gateway, for a proxy or a test server.",
    )
    threads: bool = Field(
        default=False,
        description="Answer a mention in a new thread, where follow-ups need no mention. "
        "Otherwise the answer is a reply in the channel.",
    )
