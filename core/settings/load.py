"""Merging the sources of settings, and naming what is wrong with them."""

import os
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from platformdirs import user_data_path
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from core.settings import sources
from core.settings.model import Settings
from core.settings.sources import Entry, SettingsError

__all__ = ["SettingsError", "load_settings", "settings_from"]


def load_settings(overrides: Mapping[str, Any] | None = None) -> Settings:
    """Read the settings. `overrides` is a tree like corvid.toml's, and outranks every source."""
    dotenv = sources.read_dotenv(Path(".env"))
    entries = [
        *sources.from_variables(dotenv, " in .env"),
        *sources.from_variables(os.environ),
        *sources.from_tree(overrides or {}, ""),
    ]
    named = os.environ.get(sources.CONFIG_VARIABLE) or dotenv.get(sources.CONFIG_VARIABLE)
    if file := _expanded(named) if named else _find_toml(_merge(entries).get("home")):
        entries = sources.from_toml(file) + entries
    return settings_from(entries)


def settings_from(entries: list[Entry]) -> Settings:
    """A later entry outranks an earlier one."""
    try:
        return Settings.model_validate(_merge(entries))
    except ValidationError as error:
        problems = (_describe(problem, entries) for problem in error.errors())
        raise SettingsError("\n".join(dict.fromkeys(problems))) from None


def _expanded(path: object) -> Path:
    try:
        return Path(str(path)).expanduser()
    except RuntimeError:  # an unknown ~user, which reading or validating it then names
        return Path(str(path))


def _find_toml(home: object) -> Path | None:
    folders = (Path(), _expanded(home) if home else user_data_path("corvid"))
    return next((file for folder in folders if (file := folder / "corvid.toml").is_file()), None)


def _merge(entries: list[Entry]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for entry in entries:
        node = tree
        for written in entry.path[:-1]:
            # CORVID_PLACES__C024__MEMORY arrives in lower case, and adds to [places.C024].
            name = next((known for known in node if known.lower() == written.lower()), written)
            if not isinstance(node.get(name), dict):
                node[name] = {}
            node = node[name]
        node[entry.path[-1]] = entry.value
    return tree


def _describe(problem: ErrorDetails, entries: list[Entry]) -> str:
    """Name the setting and the cause, and never its value, which may be a secret."""
    path = tuple(map(str, problem["loc"]))
    related = [entry for entry in entries if _overlap(entry.path, path)]
    if problem["type"] == "extra_forbidden":
        written = related[-1]
        known = get_close_matches(".".join(written.path), list(_names(Settings)), 1, 0.75)
        hint = f" Did you mean {_spelled_like(written, known[0])}?" if known else ""
        return f"Unknown setting {written.origin}.{hint}"
    origin = ", ".join(dict.fromkeys(e.origin for e in related[-3:])) or ".".join(path)
    return f"Wrong setting {origin}: {problem['msg'].removeprefix('Value error, ').rstrip('.')}."


def _overlap(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    return all(a.lower() == b.lower() for a, b in zip(one, other, strict=False))


def _names(section: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for name, field in section.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from _names(field.annotation, f"{prefix}{name}.")
        else:
            yield prefix + name


def _spelled_like(entry: Entry, name: str) -> str:
    if entry.origin.startswith(sources.PREFIX):
        return sources.PREFIX + name.upper().replace(".", "__")
    return name
