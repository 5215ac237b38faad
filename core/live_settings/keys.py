"""A key goes only to the address that it was given for."""

from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from typing import Any, get_args

from pydantic import SecretStr

from core.base.errors import CorvidError
from core.live_settings.names import ROLES, value_of
from core.llm.targets import resolve_roles
from core.settings import Settings, SettingsError
from core.settings.llm import LlmSettings, ModelSettings, Provider

Use = tuple[str, str]  # a key, and the address that it is sent to

_PLACEHOLDERS = {"model": "any", "api_key": SecretStr("any")}
_NO_ROLES = dict.fromkeys(ROLES, ModelSettings())


def bound(settings: Settings, name: str, secret: Any) -> dict[str, Any]:
    """The key as it is stored: with a digest of its address, which may be a secret itself."""
    return {"secret": secret, "address": sha256(_address(settings, name).encode()).hexdigest()}


def has_same_address(settings: Settings, name: str, stored: Mapping[str, Any]) -> bool:
    return bound(settings, name, stored["secret"]) == stored


def has_given_key(given: Settings, settings: Settings) -> bool:
    """Whether a variable such as GROQ_API_KEY serves the main model's address."""
    return _address(settings, "llm.api_key") in {url for _, url in _credentials(given.llm)}


def check_given_keys(given: Settings, before: Settings, after: Settings, own: set[str]) -> None:
    """Refuse a change that sends a key of the environment to an address that is new to it."""
    allowed = _credentials(given.llm) | _uses(given.llm) | _uses(before.llm)
    for key, url in _uses(after.llm) - allowed:
        if key != "none" and not any(key in typed for typed in own):
            raise SettingsError(
                f"That would send a key from the environment or corvid.toml to {url}. "
                "Give that address a key of its own, or set the address where the key is set."
            )


def _address(settings: Settings, name: str) -> str:
    owner = name.rpartition(".")[0]
    if name.startswith("llm."):
        role = ModelSettings() if owner == "llm" else value_of(settings, owner)
        only = {**_NO_ROLES, **_PLACEHOLDERS, "action": role.model_copy(update=_PLACEHOLDERS)}
        return next((url for _, url in _uses(settings.llm.model_copy(update=only), "action")), "")
    if name.startswith("mcp."):
        url: SecretStr | None = value_of(settings, f"{owner}.url")
        return url.get_secret_value() if url else ""
    return str(value_of(settings, f"{owner}.api_url"))


def _uses(llm: LlmSettings, only_role: str = "") -> set[Use]:
    with suppress(CorvidError):
        ends = [t.endpoint for role, t in resolve_roles(llm).items() if only_role in ("", role)]
        return {(key, endpoint.base_url) for endpoint in ends for key in endpoint.keys}
    return set()


def _credentials(llm: LlmSettings) -> set[Use]:
    """Each provider's key, at that provider's own address."""
    shared = llm.model_dump(include={"groq_api_key", "groq_base_url", "credentials"})
    each = (LlmSettings(provider=name, model="any", **shared) for name in get_args(Provider))
    return {use for one in each for use in _uses(one) if use[0] != "none"}
