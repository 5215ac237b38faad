"""A reply as the fields of a Slack message."""

from html import escape

from bots.slack.web import Json
from core.types.outlet import Button, Reply

# In bytes. With its mentions, a part fits a section (3,000), and with a note too, an edit (4,000).
PART_LIMIT = 2900
_NOTE_BLOCK = "note"
_MAX_LABEL = 75
_BUTTONS_PER_ROW = 25


def fields(part: Reply) -> Json:
    """`text` holds everything, for notifications, search and screen readers."""
    text = " ".join(filter(None, [*_pings(part), part.text]))
    note = escape(part.note, quote=False)
    return {
        "text": "\n".join(filter(None, [text, note])) or "…",
        # An empty list makes an edit remove the blocks that were there.
        "blocks": _blocks(text, note, part.buttons) if note or part.buttons else [],
        "parse": "none",
        "link_names": False,
        # A preview would fetch whatever address a model was talked into writing.
        "unfurl_links": False,
        "unfurl_media": False,
    }


def marker(key: str) -> Json:
    """Message metadata, by which a post is recognised after a crash."""
    return {"event_type": "corvid_reply", "event_payload": {"key": key}}


def key_of(message: Json) -> str | None:
    key: str | None = ((message.get("metadata") or {}).get("event_payload") or {}).get("key")
    return key


def said(message: Json) -> str:
    """The text of one of Corvid's own messages, without its note."""
    text: str = message.get("text") or ""
    for block in message.get("blocks") or []:
        if block.get("block_id") == _NOTE_BLOCK:
            text = text.removesuffix(block["elements"][0]["text"])
    return text.strip()


def action_of(pressed: Json) -> str:
    return str(pressed.get("action_id", "")).rpartition(":")[0]


def _pings(part: Reply) -> list[str]:
    return [
        f"<!subteam^{part.notify_role}>" if part.notify_role else "",
        f"<@{part.notify_user}>" if part.notify_user else "",
    ]


def _blocks(text: str, note: str, buttons: tuple[Button, ...]) -> list[Json]:
    blocks: list[Json] = []
    if text:
        # Unless it is verbatim, Slack turns a plain "@here" into a ping.
        body = {"type": "mrkdwn", "text": text, "verbatim": True}
        blocks.append({"type": "section", "text": body, "expand": True})
    if note:
        line = {"type": "plain_text", "text": note}
        blocks.append({"type": "context", "block_id": _NOTE_BLOCK, "elements": [line]})
    elements = [_button(button, position) for position, button in enumerate(buttons)]
    for start in range(0, len(elements), _BUTTONS_PER_ROW):
        blocks.append({"type": "actions", "elements": elements[start : start + _BUTTONS_PER_ROW]})
    return blocks


def _button(button: Button, position: int) -> Json:
    # The button carries all that a press needs, so it outlives the process. Ids must differ.
    element = {
        "type": "button",
        "action_id": f"{button.action}:{position}",
        "text": {"type": "plain_text", "text": button.label[:_MAX_LABEL]},
    }
    return element | {"value": button.value} if button.value else element
