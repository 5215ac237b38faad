"""What Discord refuses, and whom a message pings."""

import re

from tests.servers.discord.world import Role

UPLOAD_BYTES = 20 * 1024 * 1024
MENTION = re.compile(r"<@[!&]?(\d+)>")
COMMAND_NAME = re.compile(r"[-_a-z0-9]{1,32}")


class Refusal(Exception):
    def __init__(self, status, code, message, **extra):
        self.status = status
        self.body = {"code": code, "message": message, **extra}


def form_requires(condition, field):
    if not condition:
        raise Refusal(400, 50035, f"Invalid Form Body: {field}")


def require(channel, user, *permissions):
    if not channel.allows(user, "view_channel"):
        raise Refusal(403, 50001, "Missing Access")
    if not all(channel.allows(user, permission) for permission in permissions):
        raise Refusal(403, 50013, "Missing Permissions")


def check_message(body, files, existing=None):
    text = body.get("content", existing and existing.text) or ""
    form_requires(len(text) <= 2000, "content must be 2000 or fewer in length")
    form_requires(len(str(body.get("nonce") or "")) <= 25, "nonce")
    form_requires(len(body.get("embeds") or []) <= 10 and len(files) <= 10, "embeds or files")
    if any(len(file.data) > UPLOAD_BYTES for file in files):
        raise Refusal(413, 40005, "Request entity too large")
    rows = body.get("components") or []
    form_requires(len(rows) <= 5 and all(0 < len(r["components"]) <= 5 for r in rows), "rows")
    buttons = [button for row in rows for button in row["components"]]
    ids = [button["custom_id"] for button in buttons if "url" not in button]
    form_requires(len(set(ids)) == len(ids) and all(0 < len(id) <= 100 for id in ids), "custom_id")
    form_requires(all(len(button.get("label") or "") <= 80 for button in buttons), "label")
    if not (text.strip() or files or rows or body.get("embeds") or (existing and existing.files)):
        raise Refusal(400, 50006, "Cannot send an empty message")


def check_commands(commands):
    form_requires(len(commands) <= 100, "at most 100 commands")
    _check_names(commands)
    for command in commands:
        options = command.get("options") or []
        required = [bool(option.get("required")) for option in options]
        form_requires(required == sorted(required, reverse=True), "required options come first")
        form_requires(len(options) <= 25, "at most 25 options")
        _check_names(options)


def _check_names(entries):
    form_requires(len({entry["name"] for entry in entries}) == len(entries), "names are unique")
    for entry in entries:
        form_requires(COMMAND_NAME.fullmatch(entry["name"]), f"name {entry['name']}")
        form_requires(0 < len(entry["description"]) <= 100, f"description of {entry['name']}")


def pinged_by(post, allowed, known):
    """Users, roles and "everyone". With no `allowed_mentions`, Discord allows them all."""
    if allowed is None:
        allowed = {"parse": ["users", "roles", "everyone"], "replied_user": True}
    kinds = allowed.get("parse", [])
    pinged = []
    for who in filter(None, map(known.get, MENTION.findall(post.text))):
        kind = "roles" if isinstance(who, Role) else "users"
        permitted = kind in kinds or who.id in map(str, allowed.get(kind, []))
        audible = (
            kind == "users"
            or who.mentionable
            or post.channel.allows(post.author, "mention_everyone")
        )
        if permitted and audible:
            pinged.append(who)
    if "everyone" in kinds and re.search("@(everyone|here)", post.text):
        pinged.append("everyone")
    if post.reply_to and allowed.get("replied_user"):
        pinged.append(post.reply_to.author)
    return pinged
