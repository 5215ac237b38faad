"""Turns the settings into the model that each role calls."""

import re
from base64 import b64encode
from dataclasses import dataclass, field, replace
from urllib.parse import unquote, urlsplit

from pydantic import SecretStr

from core.base.errors import CorvidError
from core.llm.providers import PRESETS, Preset, provider_at
from core.settings.llm import LlmSettings, ModelSettings, Provider
from core.types.llm import Role

CACHE_WRITE_SURCHARGE = 0.25
_LOCALHOST = re.compile(r"^(https?://(?:[^/]*@)?)localhost(?=[:/]|$)")


@dataclass(frozen=True)
class Endpoint:
    provider: Provider
    base_url: str
    timeout_seconds: float
    keys: tuple[str, ...] = field(repr=False)
    headers: tuple[tuple[str, str], ...] = field(repr=False)
    weights: str = ""  # each embedded model has its own engine, which frees it on closing

    @property
    def preset(self) -> Preset:
        return PRESETS[self.provider]

    @property
    def address(self) -> str:
        """The server's address without any password in it."""
        parts = urlsplit(self.base_url)
        return parts.netloc.rpartition("@")[2] + parts.path

    def authorization(self, key: str) -> dict[str, str]:
        """A user and password in the address are for a proxy in front, and take the key's place."""
        login = urlsplit(self.base_url).netloc.rpartition("@")[0]
        basic = b64encode(unquote(login).encode()).decode()
        return {"Authorization": f"Basic {basic}" if login else f"Bearer {key}"}


@dataclass(frozen=True)
class Target:
    endpoint: Endpoint
    model: str
    context_limit: int | None = None  # as configured
    thinking: bool | None = None
    temperature: float | None = None
    top_p: float | None = None
    prices: tuple[float, float] | None = None
    cached_price: float | None = None

    @property
    def origin(self) -> str:
        """Marks a reply, so that its provider's own fields go back to this model alone."""
        return f"{self.endpoint.provider}:{self.endpoint.address}:{self.model}"

    def with_model(self, model: str) -> "Target":
        if model == self.model:
            return self
        return replace(self, model=model, prices=None, cached_price=None)

    def cost_usd(self, prompt: int, answer: int, *, cached: int, cache_writes: int) -> float:
        """Tokens read from the cache, and those written to it, are among the prompt's."""
        preset = self.endpoint.preset
        prompt_price, answer_price = self.prices or preset.prices.get(self.model, (0.0, 0.0))
        cached_price = self.cached_price
        if cached_price is None:
            cached_price = prompt_price * preset.cached_price_share
        fresh = prompt - cached + cache_writes * CACHE_WRITE_SURCHARGE
        return (fresh * prompt_price + cached * cached_price + answer * answer_price) / 1e6


def resolve_roles(settings: LlmSettings) -> dict[Role, Target]:
    """The three main roles, and `vision` and `fallback` if they are set."""
    roles: list[Role] = ["action", "reasoning", "reflection"]
    optional: list[Role] = ["vision", "fallback"]
    roles += [role for role in optional if getattr(settings, role) != ModelSettings()]
    return {role: _target(settings, role) for role in roles}


def fallback_for(target: Target, roles: dict[Role, Target]) -> Target | None:
    if chosen := roles.get("fallback"):
        return None if chosen.origin == target.origin else chosen
    preset = target.endpoint.preset
    if light := preset.light_model:
        return target.with_model(preset.model if target.model == light else light)
    return None


def transcription_endpoint(settings: LlmSettings, roles: dict[Role, Target]) -> Endpoint | None:
    if _keys(settings, "groq", None):
        return _endpoint(settings, "groq", ModelSettings(), "llm")
    return next((t.endpoint for t in roles.values() if t.endpoint.provider == "groq"), None)


def _target(settings: LlmSettings, role: Role) -> Target:
    own: ModelSettings = getattr(settings, role)
    section = "llm" if own == ModelSettings() else f"llm.{role}"
    provider, chosen = _inherit(settings, own)
    preset = PRESETS[provider]
    light = preset.light_model if role in ("reflection", "fallback") else ""
    model = chosen.model or light or preset.model
    if not model:
        hint = " (CORVID_LLM_MODEL)" if section == "llm" else ""
        raise CorvidError(f"Set {section}.model{hint} to the name of the model to use.")
    priced = chosen.input_price is not None or chosen.output_price is not None
    endpoint = _endpoint(settings, provider, chosen, section)
    return Target(
        replace(endpoint, weights=model) if provider == "embedded" else endpoint,
        model,
        chosen.context_limit,
        thinking=settings.thinking if own.thinking is None else own.thinking,
        temperature=preset.temperature if chosen.temperature is None else chosen.temperature,
        top_p=chosen.top_p or preset.top_p,
        prices=(chosen.input_price or 0.0, chosen.output_price or 0.0) if priced else None,
        cached_price=chosen.cached_price,
    )


def _inherit(settings: LlmSettings, own: ModelSettings) -> tuple[Provider, ModelSettings]:
    """A role on another server inherits nothing, so that a key never goes to the wrong one."""
    default: Provider = "groq" if _keys(settings, "groq", None) else "embedded"
    main = _named_provider(settings) or default
    if own.base_url not in (None, settings.base_url) or own.provider not in (None, main):
        return _named_provider(own) or main, own
    shared = {"model", "base_url", "api_key", "context_limit", "temperature", "top_p"}
    if own.model in (None, settings.model):
        shared |= {"input_price", "cached_price", "output_price"}
    unset = {name: getattr(settings, name) for name in shared if getattr(own, name) is None}
    return main, own.model_copy(update=unset)


def _named_provider(chosen: ModelSettings) -> Provider | None:
    return chosen.provider or (provider_at(chosen.base_url) if chosen.base_url else None)


def _endpoint(
    settings: LlmSettings, provider: Provider, chosen: ModelSettings, section: str
) -> Endpoint:
    preset = PRESETS[provider]
    base_url = chosen.base_url or preset.base_url
    if provider == "groq":
        base_url = chosen.base_url or settings.groq_base_url or base_url
        base_url = base_url.removesuffix("/openai/v1")  # The SDK adds this path itself.
    elif provider == "ollama" and not urlsplit(base_url).path:
        base_url += "/v1"
    elif provider == "compatible" and not base_url:
        raise CorvidError(f"Set {section}.base_url to the address of the model server.")
    base_url = _LOCALHOST.sub(lambda found: found[1] + settings.localhost, base_url)
    keys = _keys(settings, provider, chosen.api_key)
    if preset.needs_key and not keys:
        variable = "GROQ_API_KEY" if provider == "groq" else f"CREDENTIAL_{provider.upper()}"
        raise CorvidError(f"{preset.label} needs a key: set {variable} or {section}.api_key.")
    if not all(key.isascii() and key.isprintable() for key in keys):
        raise CorvidError(f"The {provider} key holds a character that no key has. Copy it again.")
    workspace = settings.credentials.get("anthropic_workspace") if provider == "anthropic" else None
    headers = (("anthropic-workspace-id", workspace.get_secret_value()),) if workspace else ()
    timeout_seconds = settings.timeout_seconds or preset.timeout_seconds
    # With no key at all, the openai client would send OPENAI_API_KEY to this server.
    return Endpoint(provider, base_url, timeout_seconds, keys or ("none",), headers)


def _keys(settings: LlmSettings, provider: Provider, own: SecretStr | None) -> tuple[str, ...]:
    secret = (
        own
        or (settings.groq_api_key if provider == "groq" else None)
        or settings.credentials.get(provider)
        or settings.credentials.get(f"{provider}_api_key")
    )
    listed = secret.get_secret_value().split(",") if secret else []
    return tuple(dict.fromkeys(key.strip() for key in listed if key.strip()))
