"""Turning what an admin asks for into a change that is safe to store."""

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from core.live_settings import keys
from core.live_settings.merging import merged, without_keys
from core.live_settings.names import is_editable, is_given, is_key, is_secret
from core.settings import Settings, SettingsError
from core.store.stored_settings import present
from core.types.messages import PLATFORMS
from core.types.platforms import platform_of_account

MAX_VALUE_CHARACTERS = 20_000

_SHOWN_CHARACTERS = 120

Values = Mapping[str, Any]  # by name; None removes a stored value


def as_stored(given: Settings, stored: Values, asked: Values) -> dict[str, Any]:
    """What was asked for, with each new key bound to its address."""
    for name, value in asked.items():
        _check(given, name, value)
    addresses = without_keys(given, present({**stored, **asked}))
    return {
        name: keys.bound(addresses, name, value) if is_key(name) and value is not None else value
        for name, value in asked.items()
    }


def difference(given: Settings, current: Settings, stored: Values, wanted: Values) -> Values:
    """The values that change. A key whose address changes is removed. Raises if it is not valid."""
    after = present({**stored, **wanted})
    addresses = without_keys(given, after)
    for name in list(filter(is_key, after)):
        if not keys.has_same_address(addresses, name, after[name]):
            del after[name]
    typed = {value["secret"] for name, value in after.items() if name.endswith(".api_key")}
    keys.check_given_keys(given, current, merged(given, after), typed)
    return {n: after.get(n) for n in sorted({*stored, *after}) if after.get(n) != stored.get(n)}


def describe(name: str, before: Any, after: Any) -> str:
    """For the audit log and the list of changes. It never quotes a secret."""
    if is_secret(name):
        return "removed" if after is None else "set" if before is None else "replaced"
    return f"{_shown(before)} → {_shown(after)}"


def _check(given: Settings, name: str, value: Any) -> None:
    if not is_editable(name):
        raise SettingsError(f"{name[:80]} cannot be set here.")
    if value is None:
        return
    if is_given(given, name):
        raise SettingsError(f"{name} is set in the environment or corvid.toml. Change it there.")
    if len(written := json.dumps(value, ensure_ascii=False)) > MAX_VALUE_CHARACTERS:
        raise SettingsError(f"{name} can have up to {MAX_VALUE_CHARACTERS:,} characters.")
    if "\\u0000" in written:
        raise SettingsError(f"{name} holds a NUL character.")
    if is_key(name) and isinstance(value, str) and not (value.isascii() and value.isprintable()):
        raise SettingsError(f"{name} holds a character that no key has. Copy it again.")
    if name in ("access.admins", "access.people") and isinstance(value, list):
        _check_people(name, value)
    if name.endswith(".base_url") and _has_password(str(value)):
        raise SettingsError(f"{name} would show its password. Give that as the key.")


def _check_people(name: str, people: list[Any]) -> None:
    """A display name would be kept, and match nobody."""
    for person in map(str, people):
        platform, _, user_id = person.partition(":")
        if not (platform_of_account(person) or (user_id and platform in PLATFORMS)):
            raise SettingsError(f"{name} takes ids such as slack:U024BE7LH, and not names.")


def _has_password(url: str) -> bool:
    try:
        return "@" in urlsplit(url).netloc
    except ValueError:
        return False  # validation names what is wrong with it


def _shown(value: Any) -> str:
    text = "default" if value is None else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}…"
