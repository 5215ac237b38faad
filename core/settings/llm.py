"""Settings for the language models."""

from typing import Literal

from pydantic import Field, SecretStr

from core.settings.section import Section, ServerUrl

Provider = Literal[
    "groq", "ollama", "vllm", "openai", "anthropic", "gemini", "compatible", "embedded"
]


class ModelSettings(Section):
    """One model. A role takes what it leaves out from `llm`, if their provider is the same."""

    provider: Provider | None = Field(
        None,
        description="Who serves the model. Unset: the server at `base_url`, else Groq if it has "
        "a key, else the embedded model.",
    )
    model: str | None = Field(
        None,
        description="The model's name. Groq and the embedded engine have defaults; the embedded "
        "engine takes a Hugging Face name or a folder.",
    )
    base_url: ServerUrl | None = Field(
        None, description="An OpenAI-compatible server, such as `http://localhost:11434/v1`."
    )
    api_key: SecretStr | None = Field(
        None, description="Its key, or several with commas. Unset: `CREDENTIAL_<PROVIDER>`."
    )
    context_limit: int | None = Field(
        None,
        ge=512,
        description="The most tokens in one call, prompt and answer together. Unset: the window "
        "that the server reports.",
    )
    temperature: float | None = Field(
        None, ge=0, le=2, description="How freely answers vary. Unset: the server's; Ollama 0.6."
    )
    top_p: float | None = Field(
        None, gt=0, le=1, description="Nucleus sampling. Unset: the server's; Ollama 0.9."
    )
    thinking: bool | None = Field(
        None, description="`false` turns a reasoning model's thinking off, or as low as it goes."
    )
    input_price: float | None = Field(
        None, ge=0, description="US dollars for a million prompt tokens, for the cost figures."
    )
    cached_price: float | None = Field(
        None,
        ge=0,
        description="The same for cached prompt tokens. Unset: half of `input_price` on Groq, a "
        "tenth on OpenAI and Gemini, all of it elsewhere.",
    )
    output_price: float | None = Field(
        None, ge=0, description="US dollars for a million answer tokens."
    )


class LlmSettings(ModelSettings):
    """The main model. The last five are roles: a table such as `[llm.vision]` takes the settings
    from `provider` to `output_price`.
    """

    groq_api_key: SecretStr | None = Field(
        None, description="A Groq key, or several with commas (`GROQ_API_KEY`)."
    )
    groq_base_url: ServerUrl | None = Field(
        None, description="A proxy in front of Groq (`GROQ_BASE_URL`)."
    )
    credentials: dict[str, SecretStr] = Field(
        {}, description="Keys by provider name (`CREDENTIAL_<NAME>`)."
    )
    timeout_seconds: float | None = Field(
        None,
        gt=0,
        description="How long a server may stay silent. Unset: 20 for Groq, 60 for other services, "
        "120 for your own server.",
    )
    localhost: str = Field(
        "localhost",
        pattern=r"^[\w.-]+$",
        description="The host that `localhost` means in a model's address. The compose file sets "
        "`host.docker.internal`.",
    )
    transcription_model: str = Field(
        "whisper-large-v3-turbo", description="Groq's model for voice messages."
    )
    reasoning: ModelSettings = Field(
        default_factory=ModelSettings, description="The model that plans and writes reports."
    )
    action: ModelSettings = Field(
        default_factory=ModelSettings, description="The model that answers and calls tools."
    )
    reflection: ModelSettings = Field(
        default_factory=ModelSettings, description="The model that criticises and learns."
    )
    vision: ModelSettings = Field(
        default_factory=ModelSettings, description="The model that reads images. Unset: none."
    )
    fallback: ModelSettings = Field(
        default_factory=ModelSettings,
        description="The model to use when another fails. Unset: on Groq its other gpt-oss "
        "model, elsewhere none.",
    )
