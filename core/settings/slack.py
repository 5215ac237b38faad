"""Settings of the Slack app."""

from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr

from core.settings.section import Section, ServerUrl


class SlackSettings(Section):
    """Slack starts when `bot_token` is set, and needs `app_token` or `signing_secret` too."""

    bot_token: SecretStr | None = Field(default=None, description="The bot token (`xoxb-…`).")
    app_token: SecretStr | None = Field(
        default=None, description="The app-level token (`xapp-…`), for Socket Mode."
    )
    signing_secret: SecretStr | None = Field(
        default=None,
        description="The signing secret, for events over HTTP. Used when there is no app token.",
    )
    api_url: Annotated[ServerUrl, AfterValidator(lambda url: f"{url}/")] = Field(
        default="https://slack.com/api/", description="The Web API, or a proxy for it."
    )

    @property
    def enabled(self) -> bool:
        return bool(self.bot_token)

    @property
    def over_http(self) -> bool:
        """Whether Slack sends events to the API's port, and not down a socket."""
        return self.enabled and bool(self.signing_secret) and not self.app_token
