"""All that a person sees in a Slack message, as mrkdwn. What has no text is named as unread."""

from collections.abc import Iterable, Iterator
from typing import Any

from bots.slack.web import Json
from bots.unread import unread

_LAYOUT = {"context", "context_actions", "divider", "rich_text", "section"}


def content(message: Json) -> str:
    """For one that is read back: what it says, with its forwards, previews and files."""
    pieces = [written(message)]
    for attachment in message.get("attachments") or []:
        if _is_forward(attachment):
            pieces.append(forwarded(attachment))
        elif attachment.get("from_url"):
            pieces.append(unread("link preview"))
    pieces += (f"[file: {file_name(file)}]" for file in files_of(message))
    return _each_once(pieces)


def written(message: Json) -> str:
    """What its author put in it. Apps often leave `text` empty, and a table is never in it."""
    pieces = [message.get("text") or ""]
    blocks = message.get("blocks") or []
    if pieces[0]:  # `text` is made from the rich text, so that would say it twice
        blocks = [block for block in blocks if block.get("type") != "rich_text"]
    pieces += _blocks(blocks)
    for attachment in message.get("attachments") or []:
        if not (attachment.get("from_url") or _is_forward(attachment)):
            pieces += _attachment(attachment)
    return _each_once(pieces)


def forwards(message: Json) -> list[Json]:
    """The Slack messages that it forwards or links to."""
    return list(filter(_is_forward, message.get("attachments") or []))


def forwarded(forward: Json) -> str:
    author = forward.get("author_name") or "someone"
    return f"Forwarded from {author}:\n{forwarded_text(forward)}".strip()


def forwarded_text(forward: Json) -> str:
    copies = [one.get("message") or {} for one in forward.get("message_blocks") or []]
    blocks = [block for copy in (forward, *copies) for block in copy.get("blocks") or []]
    nested = [one for copy in (forward, *copies) for one in copy.get("attachments") or []]
    return written({"text": forward.get("text"), "blocks": blocks, "attachments": nested})


def files_of(message: Json) -> list[Json]:
    """Its own and those of its forwards, without the deleted."""
    files = (file for one in (message, *forwards(message)) for file in one.get("files") or [])
    return [file for file in files if file.get("mode") != "tombstone"]


def file_name(file: Json) -> str:
    return str(file.get("name") or file.get("title") or "file")


def _is_forward(attachment: Json) -> bool:
    return bool(attachment.get("is_share") or attachment.get("is_msg_unfurl"))


def _each_once(pieces: Iterable[str]) -> str:
    said = ""
    for piece in pieces:
        if piece and f"\n{piece}\n" not in f"{said}\n":
            said += f"\n{piece}"
    return said.strip()


def _attachment(attachment: Json) -> list[str]:
    title, link = attachment.get("title"), attachment.get("title_link")
    pieces = [attachment.get("pretext"), attachment.get("author_name")]
    pieces += [f"<{link}|{title}>" if title and link else title, attachment.get("text")]
    for field in attachment.get("fields") or []:
        pieces.append(": ".join(str(field[key]) for key in ("title", "value") if field.get(key)))
    pieces += _blocks(attachment.get("blocks") or [])
    if not any(pieces):
        pieces.append(attachment.get("fallback"))
    pieces += [attachment.get("image_url") and unread("image"), attachment.get("footer")]
    return [piece for piece in pieces if piece]


def _blocks(blocks: list[Json]) -> Iterator[str]:
    for block in blocks:
        kind = str(block.get("type") or "section")
        if text := "\n".join(filter(None, _texts(block))):
            yield text
        elif kind not in _LAYOUT:
            yield unread(kind.replace("_", " "))


def _texts(node: Any) -> Iterator[str]:
    """The lines of text in a tree of blocks."""
    match node:
        case list():
            for child in node:
                yield from _texts(child)
        case {"type": "button"}:
            label, url = " ".join(_texts(node.get("text"))), node.get("url")
            yield f"<{url}|{label}>" if url else f"[button: {label}]"
        case {"type": "image" | "video" as kind}:
            yield unread(kind, " ".join(_texts(node.get("title"))) or node.get("alt_text"))
        case {"type": "rich_text_section" | "rich_text_quote" | "rich_text_preformatted"}:
            yield "".join(map(_rich_text, node.get("elements") or []))
        case {"type": "rich_text_list", "elements": items}:
            mark = "{}. " if node.get("style") == "ordered" else "• "
            yield from (mark.format(number) + item for number, item in enumerate(_texts(items), 1))
        case {"rows": list(rows)}:
            yield from (f"| {' | '.join(map(_cell, row))} |" for row in rows)
        case {"type": "raw_text" | "raw_number"}:
            yield _escaped(str(node.get("text") or node.get("value", "")))
        case {"text": str(text)}:
            yield text
        case dict():
            for field in ("title", "label", "text", "body", "fields", "elements", "accessory"):
                yield from _texts(node.get(field))
            yield from _texts(node.get("options"))


def _cell(cell: Any) -> str:
    return " ".join(" ".join(_texts(cell)).split())


def _rich_text(element: Json) -> str:
    match element:
        case {"type": "user", "user_id": user_id}:
            return f"<@{user_id}>"
        case {"type": "channel", "channel_id": channel_id}:
            return f"<#{channel_id}>"
        case {"type": "usergroup", "usergroup_id": name} | {"type": "broadcast", "range": name}:
            return f"@{name}"
        case {"type": "emoji", "name": name}:
            return f":{name}:"
        case {"url": str(url)}:
            return f"<{url}|{_escaped(element.get('text') or '')}>"
    return _escaped(str(element.get("text") or element.get("fallback") or element.get("value", "")))


def _escaped(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
