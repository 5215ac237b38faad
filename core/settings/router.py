"""Settings for a fine-tuned router model."""

from pydantic import Field, SecretStr

from core.settings.section import Section, ServerUrl


class RouterSettings(Section):
    """A fine-tuned model that takes the built-in router's place."""

    base_url: ServerUrl | None = Field(
        None, description="Its OpenAI-compatible server, such as `http://localhost:11434/v1`."
    )
    model: str = Field("corvid-router", description="The model or LoRA adapter on that server.")
    api_key: SecretStr | None = Field(None, description="The key for `base_url`.")
    timeout_seconds: float = Field(
        1.0, gt=0, description="How long to wait before the built-in router decides."
    )
