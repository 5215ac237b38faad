"""What a Slack message says, as text that a model can read."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from bots.slack.web import Json

_ENTITY = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_USER = re.compile(r"<@([^<>|]+)")
_UNNAMED_CHANNEL = re.compile(r"<#([^<>|]+)\|?>")
_ESCAPES = {"&lt;": "<", "&gt;": ">", "&amp;": "&"}
_ESCAPE = re.compile("|".join(_ESCAPES))
_ATTACHMENT_FIELDS = ("pretext", "author_name", "title", "text")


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


def content(message: Json) -> str:
    """All of a message's mrkdwn. Apps often leave `text` empty, and use blocks or attachments."""
    pieces = [message.get("text") or ""]
    blocks = message.get("blocks") or []
    if pieces[0]:  # `text` is made from the rich text, so that would say it twice
        blocks = [block for block in blocks if block.get("type") != "rich_text"]
    pieces += _texts(blocks)
    for attachment in message.get("attachments") or []:
        if not attachment.get("from_url") or is_quote(attachment):
            pieces += _attachment(attachment)
    pieces += (f"[file: {file.get('name', 'unnamed')}]" for file in message.get("files") or [])
    said = ""
    for piece in pieces:
        if piece and f"\n{piece}\n" not in f"{said}\n":
            said += f"\n{piece}"
    return said.strip()


def is_quote(attachment: Json) -> bool:
    """Whether it is a forwarded or linked Slack message, and not a web page's preview."""
    return bool(attachment.get("is_share") or attachment.get("is_msg_unfurl"))


def _attachment(attachment: Json) -> list[str]:
    pieces = [attachment[field] for field in _ATTACHMENT_FIELDS if attachment.get(field)]
    for field in attachment.get("fields") or []:
        pieces.append(": ".join(str(field[key]) for key in ("title", "value") if field.get(key)))
    pieces += _texts(attachment.get("blocks"))
    return [*(pieces or [attachment.get("fallback") or ""]), attachment.get("footer") or ""]


def _texts(node: Any) -> Iterator[str]:
    """The lines of text in a tree of blocks, without the labels of its controls."""
    match node:
        case list():
            for child in node:
                yield from _texts(child)
        case {"type": "actions" | "button" | "input"}:
            return
        case {"type": "rich_text_section" | "rich_text_quote" | "rich_text_preformatted"}:
            yield "".join(map(_rich_text, node.get("elements") or []))
        case {"type": "table", "rows": rows}:
            yield from (" | ".join(_texts(row)) for row in rows)
        case {"text": str(text)}:
            yield text
        case dict():
            for field in ("title", "text", "fields", "elements"):
                yield from _texts(node.get(field))


def _rich_text(element: Json) -> str:
    match element:
        case {"type": "user", "user_id": user_id}:
            return f"<@{user_id}>"
        case {"type": "channel", "channel_id": channel_id}:
            return f"<#{channel_id}>"
        case {"type": "link", "url": url}:
            return f"<{url}|{element.get('text') or ''}>"
        case {"type": "emoji", "name": name}:
            return f":{name}:"
    return str(element.get("text") or "").replace("<", "&lt;").replace(">", "&gt;")
