"""What differs from one provider to the next."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from core.settings.llm import Provider

GROQ_LARGE = "openai/gpt-oss-120b"
GROQ_SMALL = "openai/gpt-oss-20b"
# US dollars for a million prompt and answer tokens.
GROQ_PRICES = {GROQ_LARGE: (0.15, 0.60), GROQ_SMALL: (0.075, 0.30)}
# No header tells the daily token limit, but the minute's limit gives the free tier away.
GROQ_FREE_MINUTE_TOKENS = 8_000
GROQ_FREE_DAILY_TOKENS = 200_000


@dataclass(frozen=True)
class Preset:
    label: str
    base_url: str = ""
    model: str = ""
    context_limit: int = 128_000
    timeout_seconds: float = 60
    needs_key: bool = True
    cap_field: str = "max_tokens"
    max_temperature: float = 2.0
    enforces_schema: bool = True
    # Servers that enforce a schema by a grammar never show it to the model.
    schema_in_prompt: bool = False


def _self_hosted(label: str, base_url: str, context_limit: int) -> Preset:
    return Preset(
        label,
        base_url,
        context_limit=context_limit,
        timeout_seconds=120,
        needs_key=False,
        schema_in_prompt=True,
    )


PRESETS: dict[Provider, Preset] = {
    "groq": Preset(
        "Groq",
        "https://api.groq.com",
        GROQ_LARGE,
        context_limit=131_072,
        timeout_seconds=20,
        cap_field="max_completion_tokens",
    ),
    "openai": Preset("OpenAI", "https://api.openai.com/v1", cap_field="max_completion_tokens"),
    "anthropic": Preset(
        "Anthropic",
        "https://api.anthropic.com/v1",
        max_temperature=1.0,
        enforces_schema=False,
        schema_in_prompt=True,
    ),
    "gemini": Preset("Gemini", "https://generativelanguage.googleapis.com/v1beta/openai"),
    # Ollama cuts a longer prompt silently, so the limit has to be its smallest default.
    "ollama": _self_hosted("Ollama", "http://localhost:11434/v1", 4096),
    "vllm": _self_hosted("vLLM", "http://localhost:8000/v1", 32_768),
    "compatible": _self_hosted("The model server", "", 32_768),
    "embedded": Preset(
        "The embedded model",
        model="HuggingFaceTB/SmolLM2-1.7B-Instruct",
        context_limit=4096,
        needs_key=False,
    ),
}


def provider_at(base_url: str) -> Provider:
    address = urlsplit(base_url)
    for provider, preset in PRESETS.items():
        if preset.needs_key and address.hostname == urlsplit(preset.base_url).hostname:
            return provider
    return "ollama" if address.port == 11434 else "compatible"
