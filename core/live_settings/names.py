"""Which settings can change while Corvid runs, by their dotted names."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from core.settings import Settings
from core.settings.access import PlaceSettings

ROLES = ("action", "reasoning", "reflection", "vision", "fallback")
SECTIONS = ("llm", "access", "limits", "places", "tools", "mcp", "history", "discord", "slack")

# Nothing here starts a program on the host, or lets one start unasked. So there is no
# `mcp.*.command`, `workspace.*` or `tools.trusted`.
_EDITABLE = re.compile(
    rf"llm(\.({'|'.join(ROLES)}))?\.(provider|model|base_url|api_key|context_limit)"
    r"|access\.(admins|admin_roles|servers|channels|roles|people|allow_guests|allow_outsiders)"
    r"|limits\.(messages_per_minute|daily_tokens_per_person|daily_tokens)"
    rf"|places\.[A-Za-z0-9]{{1,40}}\.({'|'.join(PlaceSettings.model_fields)})"
    r"|tools\.(off|admins_only|roles|channels)"
    r"|mcp\.[A-Za-z0-9_-]{1,40}\.(url|headers|trusted|timeout_seconds)"
    r"|history\.retention_days|discord\.token|slack\.(bot|app)_token"
)


def is_editable(name: str) -> bool:
    return bool(_EDITABLE.fullmatch(name))


def is_key(name: str) -> bool:
    """Whether it is a secret that is sent to a server."""
    return name.endswith((".api_key", ".headers", "token"))


def is_secret(name: str) -> bool:
    return is_key(name) or name.endswith(".url")  # an MCP server's address may hold its key


def is_given(given: Settings, name: str) -> bool:
    """Whether the environment or corvid.toml sets it."""
    path = name.split(".")
    if path[0] == "mcp":
        return _is_set(given, path[:2])
    # An address implies its provider.
    implied = path[-1] == "provider" and _is_set(given, [*path[:-1], "base_url"])
    return implied or _is_set(given, path)


def value_of(settings: Settings, name: str) -> Any:
    node: Any = settings
    for part in name.split("."):
        node = _member(node, part) if isinstance(node, Mapping) else getattr(node, part, None)
    return node


def _is_set(node: Any, path: list[str]) -> bool:
    for part in path:
        if isinstance(node, BaseModel):
            node = getattr(node, part) if part in node.model_fields_set else None
        elif node is not None:
            node = _member(node, part)
    return node is not None


def _member(table: Mapping[str, Any], name: str) -> Any:
    """Names in the environment arrive in lower case."""
    return next((value for key, value in table.items() if key.lower() == name.lower()), None)
