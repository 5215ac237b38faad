"""Slack's mrkdwn, as text that a model can read."""

import re
from collections.abc import Mapping

_ENTITY = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_USER = re.compile(r"<@([^<>|]+)")
_UNNAMED_CHANNEL = re.compile(r"<#([^<>|]+)\|?>")
_ESCAPES = {"&lt;": "<", "&gt;": ">", "&amp;": "&"}
_ESCAPE = re.compile("|".join(_ESCAPES))


def mentioned_users(mrkdwn: str) -> list[str]:
    return list(dict.fromkeys(_USER.findall(mrkdwn)))


def unnamed_channels(mrkdwn: str) -> list[str]:
    return list(dict.fromkeys(_UNNAMED_CHANNEL.findall(mrkdwn)))


def without_mention(mrkdwn: str, user_id: str) -> str:
    """Drops the mention that calls Corvid, along with the comma or colon that sets it off."""
    mention = rf"<@{re.escape(user_id)}(?:\|[^<>]*)?>"
    return re.sub(rf"{mention}(?:[,:](?=\s))? ?", "", mrkdwn).strip()


def decoded(mrkdwn: str, names: Mapping[str, str]) -> str:
    """Writes mentions as names and links as addresses, and undoes Slack's three escapes."""
    text = _ENTITY.sub(lambda found: _entity(found[1], found[2] or "", names), mrkdwn)
    return _ESCAPE.sub(lambda found: _ESCAPES[found[0]], text)


def _entity(target: str, label: str, names: Mapping[str, str]) -> str:
    sigil, name = target[0], target[1:]
    if sigil == "@":
        return "@" + (names.get(name) or label or name)
    if sigil == "#":
        return "#" + (label or names.get(name) or name)
    if sigil == "!":  # @here, a user group or a date
        return label or "@" + name.rpartition("^")[2]
    if not label:
        return target.removeprefix("mailto:")
    # Slack links whatever looks like an address, "setup.py" too: give back what was typed.
    typed = re.sub(r"^(https?://|mailto:|tel:)", "", target)
    return label if label in (target, typed) else f"[{label}]({target})"
