"""Reading settings from where people write them, remembering where each one came from."""

import io
import json
import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dotenv.parser import parse_stream

from core.base.errors import CorvidError
from core.text.decoding import decode_text

PREFIX = "CORVID_"
CONFIG_VARIABLE = "CORVID_CONFIG"

# The variables that are not spelled CORVID_<SECTION>__<NAME>.
SHORT_NAMES = {
    "GROQ_API_KEY": "llm.groq_api_key",
    "GROQ_BASE_URL": "llm.groq_base_url",
    "CORVID_LLM_BASE_URL": "llm.base_url",
    "CORVID_LLM_MODEL": "llm.model",
    "CORVID_LLM_API_KEY": "llm.api_key",
    "DISCORD_TOKEN": "discord.token",
    "CORVID_DISCORD_API_URL": "discord.api_url",
    "CORVID_DISCORD_GATEWAY_URL": "discord.gateway_url",
    "SLACK_BOT_TOKEN": "slack.bot_token",
    "SLACK_APP_TOKEN": "slack.app_token",
    "SLACK_SIGNING_SECRET": "slack.signing_secret",
    "CORVID_SLACK_API_URL": "slack.api_url",
}

# Not passwords or `encryption_key`, which may really hold any character.
_ISSUED_KEY = re.compile(
    r"(?<!encryption)_key$|(?:token|secret)$|^llm\.credentials\.", re.IGNORECASE
)
_CURLY_QUOTES = "“”„‘’‚«»"


class SettingsError(CorvidError):
    """A setting is wrong or unknown."""


@dataclass(frozen=True)
class Entry:
    path: tuple[str, ...]
    value: Any
    origin: str  # as its author would look for it: "CORVID_API_PORT in .env"

    def __post_init__(self) -> None:
        is_key = isinstance(self.value, str) and _ISSUED_KEY.search(".".join(self.path))
        if is_key and (fault := _pasting_fault(self.value.strip())):
            raise SettingsError(f"Wrong setting {self.origin}: it has {fault}.")


def from_tree(tree: Mapping[str, Any], where: str, path: tuple[str, ...] = ()) -> Iterator[Entry]:
    for name, value in tree.items():
        here = (*path, name)
        if isinstance(value, Mapping) and value:
            yield from from_tree(value, where, here)
        else:
            yield Entry(here, value, f"{'.'.join(here)}{where}")


def from_toml(path: Path) -> list[Entry]:
    text = _read(path).replace("\xa0", " ")  # as pasted from a web page
    try:
        return list(from_tree(tomllib.loads(text), f" in {path}"))
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{path} is not valid TOML: {error}.") from None


def from_variables(variables: Mapping[str, str], where: str = "") -> Iterator[Entry]:
    for name, value in variables.items():
        # Compose files and templates leave unused variables empty.
        if value.strip() and (path := _path_of(name)):
            yield Entry(path, _parsed(value.strip()), f"{name}{where}")


def read_dotenv(path: Path) -> dict[str, str]:
    """Values are literal: a `$` in a password is not a reference to a variable."""
    if not path.is_file():
        return {}
    variables = {}
    for binding in parse_stream(io.StringIO(_read(path))):
        if binding.error or (binding.key and binding.value is None):
            text = binding.original.string
            line = binding.original.line + text[: len(text) - len(text.lstrip())].count("\n")
            raise SettingsError(f"{path}, line {line}: expected NAME=value.")
        if binding.key:
            meant = binding.key.encode("ascii", "ignore").decode()
            if _path_of(meant) and (fault := _pasting_fault(binding.key)):
                raise SettingsError(f"{path}: the name {meant} has {fault}.")
            variables[binding.key] = binding.value or ""
    return variables


def _pasting_fault(text: str) -> str | None:
    """What a word processor or a chat app put into a key. Never the key itself."""
    for position, character in enumerate(text, 1):
        if character in _CURLY_QUOTES:
            return "curly quotes. Remove them, or type straight ones"
        if character != " " and unicodedata.category(character) in ("Cf", "Zs", "Zl", "Zp"):
            name = unicodedata.name(character).lower()
            return f"an invisible character ({name}) at position {position}. Paste it as plain text"
    return None


def _path_of(variable: str) -> tuple[str, ...]:
    if variable in SHORT_NAMES:
        return tuple(SHORT_NAMES[variable].split("."))
    if variable.startswith("CREDENTIAL_"):
        return ("llm", "credentials", variable.removeprefix("CREDENTIAL_").lower())
    if variable.startswith(PREFIX) and variable != CONFIG_VARIABLE:
        written = variable.removeprefix(PREFIX).split("__")
        path = tuple(name.lower() for name in written)
        if len(path) == 4 and (path[0], path[2]) == ("mcp", "env"):
            return (*path[:3], written[3])  # a variable of the server's own, whose case matters
        return path
    return ()


def _parsed(value: str) -> Any:
    try:
        return json.loads(value) if value[0] in "[{" else value
    except ValueError:
        return value


def _read(path: Path) -> str:
    try:
        return decode_text(path.read_bytes())
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}.") from None
    except CorvidError:
        raise SettingsError(f"{path} is not text. Save it as UTF-8.") from None
