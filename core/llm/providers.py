"""What differs from one provider to the next.

A new provider is an entry in `PRESETS`, and its name in `core.settings.llm.Provider`. One that does
not speak OpenAI's protocol also names its own `Engine`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal
from urllib.parse import urlsplit

from core.settings.llm import Provider

GROQ_LARGE = "openai/gpt-oss-120b"
GROQ_SMALL = "openai/gpt-oss-20b"
_NO_EFFORT = {"reasoning_effort": "none"}
_TEMPLATE_SWITCH = {"chat_template_kwargs": {"enable_thinking": False}}


@dataclass(frozen=True)
class FreeTier:
    """No header tells the daily token limit, but the minute's limit gives a free tier away."""

    minute_tokens: int
    daily_tokens: int


@dataclass(frozen=True)
class Preset:
    label: str
    base_url: str = ""
    model: str = ""
    light_model: str = ""  # the default for reflection, and the default fallback
    needs_key: bool = True
    engine: str = "core.llm.remote:RemoteEngine"
    client: Literal["openai", "groq"] = "openai"
    one_at_a_time: bool = False
    timeout_seconds: float = 60
    lists_models: bool = True

    # Limits
    context_limit: int = 128_000  # if neither the settings nor the server name one
    tells_window: bool = False
    default_cap: int | None = None  # where it ends an answer when a call sets no cap
    free_tier: FreeTier | None = None

    # Requests
    cap_field: str = "max_tokens"
    temperature: float | None = None  # None leaves it to the server
    top_p: float | None = None
    max_temperature: float = 2.0
    thinking_off: Mapping[str, Any] = field(default_factory=_NO_EFFORT.copy)
    enforces_schema: bool = True
    # Servers that enforce a schema by a grammar never show it to the model.
    schema_in_prompt: bool = False
    takes_own_fields: bool = True  # those that it added to its earlier replies
    needs_signatures: bool = False
    takes_cache_key: bool = False

    # Usage. Prices are US dollars for a million prompt and answer tokens, by model.
    prices: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    cached_price_share: float = 1.0
    counts_cached_tokens: bool = True  # toward its rate limits and quotas


_SELF_HOSTED = Preset(
    "The model server",
    needs_key=False,
    timeout_seconds=120,
    context_limit=32_768,
    tells_window=True,
    schema_in_prompt=True,
)

PRESETS: dict[Provider, Preset] = {
    "groq": Preset(
        "Groq",
        "https://api.groq.com",
        GROQ_LARGE,
        # Its limits are by model, so the second one has an allowance of its own.
        light_model=GROQ_SMALL,
        client="groq",
        timeout_seconds=20,
        context_limit=131_072,
        tells_window=True,
        default_cap=2048,
        free_tier=FreeTier(minute_tokens=8_000, daily_tokens=200_000),
        cap_field="max_completion_tokens",
        takes_own_fields=False,
        prices={GROQ_LARGE: (0.15, 0.60), GROQ_SMALL: (0.075, 0.30)},
        cached_price_share=0.5,
        counts_cached_tokens=False,
    ),
    "openai": Preset(
        "OpenAI",
        "https://api.openai.com/v1",
        cap_field="max_completion_tokens",
        takes_cache_key=True,
        cached_price_share=0.1,
    ),
    "anthropic": Preset(
        "Anthropic",
        "https://api.anthropic.com/v1",
        # The list is part of its native API, which wants the key in another header.
        lists_models=False,
        max_temperature=1.0,
        thinking_off={},
        enforces_schema=False,
        schema_in_prompt=True,
    ),
    "gemini": Preset(
        "Gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        needs_signatures=True,
        cached_price_share=0.1,
    ),
    "ollama": replace(
        _SELF_HOSTED,
        label="Ollama",
        base_url="http://localhost:11434/v1",
        # It cuts a longer prompt silently, so assume its smallest default.
        context_limit=4096,
        # Left out, both would be 1.0 in place of the model's own.
        temperature=0.6,
        top_p=0.9,
    ),
    "vllm": replace(
        _SELF_HOSTED,
        label="vLLM",
        base_url="http://localhost:8000/v1",
        thinking_off=_TEMPLATE_SWITCH,
    ),
    "compatible": replace(_SELF_HOSTED, thinking_off=_NO_EFFORT | _TEMPLATE_SWITCH),
    "embedded": Preset(
        "The embedded model",
        model="HuggingFaceTB/SmolLM2-1.7B-Instruct",
        needs_key=False,
        engine="core.llm.embedded.engine:EmbeddedEngine",
        one_at_a_time=True,
        context_limit=4096,
    ),
}


def provider_at(base_url: str) -> Provider:
    address = urlsplit(base_url)
    for provider, preset in PRESETS.items():
        if preset.needs_key and address.hostname == urlsplit(preset.base_url).hostname:
            return provider
    return "ollama" if address.port == 11434 else "compatible"
