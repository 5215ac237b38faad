"""The settings in force: the stored ones, under those of the environment and corvid.toml."""

from collections.abc import Mapping
from typing import Any

from core.live_settings import keys
from core.live_settings.names import is_given, is_key
from core.llm.targets import resolve_roles
from core.settings import Settings
from core.settings.load import settings_from
from core.settings.sources import Entry, from_tree


def without_keys(given: Settings, stored: Mapping[str, Any]) -> Settings:
    """Enough to tell where each key would go."""
    return _overlaid(given, {name: value for name, value in stored.items() if not is_key(name)})


def merged(given: Settings, stored: Mapping[str, Any]) -> Settings:
    """Raises `CorvidError` if the result is not valid. A key whose address changed is left out."""
    addresses, values = without_keys(given, stored), dict(stored)
    for name in filter(is_key, stored):
        is_outranked = name == "llm.api_key" and keys.has_given_key(given, addresses)
        if keys.has_same_address(addresses, name, values.pop(name)) and not is_outranked:
            values[name] = stored[name]["secret"]
    settings = _overlaid(given, values)
    if settings.llm != given.llm:
        resolve_roles(settings.llm)
    return settings


def _overlaid(given: Settings, values: Mapping[str, Any]) -> Settings:
    free = {name: value for name, value in values.items() if not is_given(given, name)}
    sections = {name.partition(".")[0] for name in free}
    tree = given.model_dump(include=sections, exclude_unset=True)
    entries = [Entry(tuple(name.split(".")), value, name) for name, value in free.items()]
    read = settings_from([*from_tree(tree, ""), *entries])
    return given.model_copy(update={section: getattr(read, section) for section in sections})
