"""What Slack refuses in a message, and whom a message notifies."""

import re

SCOPE_OF = {
    "assistant.threads.setSuggestedPrompts": "assistant:write",
    "chat.postMessage": "chat:write",
    "conversations.history": "channels:history",
    "conversations.info": "channels:read",
    "conversations.open": "im:write",
    "conversations.replies": "channels:history",
    "files.getUploadURLExternal": "files:write",
    "usergroups.list": "usergroups:read",
    "users.info": "users:read",
}


class Refusal(Exception):
    def __init__(self, code, **fields):
        self.answer = {"ok": False, "error": code, **fields}


def check_message(fields):
    text, blocks = fields.get("text") or "", fields.get("blocks") or []
    if not text and not blocks:
        raise Refusal("no_text")
    if len(text) > 4000:
        raise Refusal("msg_too_long")
    if len(blocks) > 50 or not all(map(_is_valid, blocks)):
        raise Refusal("invalid_blocks")


def _is_valid(block):
    match block["type"]:
        case "section":
            return 0 < len(block["text"]["text"]) <= 3000
        case "context":
            return all(element["text"] for element in block["elements"])
        case "actions":
            buttons = block["elements"]
            are_distinct = len({button["action_id"] for button in buttons}) == len(buttons)
            are_filled = all(
                0 < len(button["text"]["text"]) <= 75 and button.get("value") != ""
                for button in buttons
            )
            return len(buttons) <= 25 and are_distinct and are_filled
    return False


def pings(fields):
    """Slack reads a bare @here as a mention too, unless it is told not to."""
    text = fields.get("text") or ""
    texts = [(text, fields.get("link_names") or fields.get("parse") == "full")]
    for block in fields.get("blocks") or []:
        if block["type"] == "section":
            texts.append((block["text"]["text"], not block["text"].get("verbatim")))
    found = set()
    for text, is_parsed in texts:
        found.update(re.findall(r"<([@!][^>|]+)", text))
        found.update(re.findall(r"@(?:here|channel|everyone)", text) if is_parsed else [])
    return sorted(found)
