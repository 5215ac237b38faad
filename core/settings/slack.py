"""Settings of the Slack app."""

from pydantic import Field, SecretStr, field_validator

from core.settings.section import Section


class SlackSettings(Section):
    bot_token: SecretStr | None = Field(
        default=None, description="The bot token (`xoxb-…`). Slack starts when it is set."
    )
    app_token: SecretStr | None = Field(
        default=None, description="The app-level token (`xapp-…`), for Socket Mode."
    )
    signing_secret: SecretStr | None = Field(
        default=None,
        description="The signing secret, for events over HTTP. Used when there is no app token.",
    )
    api_url: str = Field(
        default="https://slack.com/api/", description="The Web API, or a proxy for it."
    )

    @field_validator("api_url")
    @classmethod
    def _is_a_base_address(cls, url: str) -> str:
        if not url.startswith(("http://", "https://")):
            raise ValueError("must start with http:// or https://")
        return url.rstrip("/") + "/"

    @property
    def enabled(self) -> bool:
        return bool(self.bot_token)

    @property
    def over_http(self) -> bool:
        """Whether Slack sends events to the API's port, and not down a socket."""
        return self.enabled and bool(self.signing_secret) and not self.app_token
