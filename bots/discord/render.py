"""A reply as the body of a Discord message."""

import io
import re
from dataclasses import replace
from typing import Any

import discord
from discord.http import MultipartParameters, handle_message_parameters

from core.types.outlet import Button, Reply

MESSAGE_LIMIT = 2000
NOTE_LIMIT = 200
# What is left once a note, with some escapes, and two mentions have their room.
PART_LIMIT = MESSAGE_LIMIT - NOTE_LIMIT - 60
UPLOAD_LIMIT_BYTES = 20 * 2**20
LABEL_LIMIT = 80
BLANK = "…"  # Discord refuses a message with nothing in it
NO_FILE_NOTE = "The file is left out: Corvid lacks the Attach Files permission here."
BIG_FILE_NOTE = "The file is left out: it is over Discord's size limit."

_PINGS = re.compile(r"\A(<@&?\d+>\s+)+")


def without_big_file(part: Reply) -> Reply:
    return replace(part, file=None, note=BIG_FILE_NOTE)


def content_of(part: Reply) -> str:
    mentions = [f"<@&{part.notify_role}>"] if part.notify_role else []
    mentions += [f"<@{part.notify_user}>"] if part.notify_user else []
    note = discord.utils.escape_markdown(" ".join(part.note.split()))
    lines = [" ".join(mentions), part.text, note and f"-# {note}"]
    content = "\n".join(filter(None, lines)).strip()
    # Only a note's escapes can overrun.
    return content[:MESSAGE_LIMIT] or ("" if part.file else BLANK)


def shows(content: str | None, part: Reply) -> bool:
    """Whether a message is this part, by its words alone.

    Discord trims white space, and the journal of posts keeps no pings.
    """
    words = (_PINGS.sub("", content or "") or BLANK).split()
    notes = (part.note, NO_FILE_NOTE, BIG_FILE_NOTE)
    return any(words == content_of(Reply(part.text, note)).split() for note in notes)


def new_message(part: Reply, *, ephemeral: bool = False, **fields: Any) -> MultipartParameters:
    allowed = discord.AllowedMentions.none()
    if part.notify_role:
        allowed.roles = [discord.Object(part.notify_role)]
    if part.notify_user:
        allowed.users = [discord.Object(part.notify_user)]
    # With previews on, Discord would fetch any address that a model can be talked into writing.
    flags = discord.MessageFlags(suppress_embeds=True, ephemeral=ephemeral)
    return _body(part, allowed_mentions=allowed, flags=flags, **fields)


def first_answer(part: Reply) -> MultipartParameters:
    """It fills an interaction's placeholder, whose readers are settled already."""
    flags = discord.MessageFlags(suppress_embeds=True)
    return _body(part, allowed_mentions=discord.AllowedMentions.none(), flags=flags)


def edited_message(part: Reply) -> MultipartParameters:
    return _body(part, allowed_mentions=discord.AllowedMentions.none())


def _body(part: Reply, **fields: Any) -> MultipartParameters:
    files = [discord.File(io.BytesIO(part.file.data), part.file.name)] if part.file else []
    view = discord.ui.View(timeout=None)
    for button in part.buttons:
        view.add_item(
            discord.ui.Button(label=button.label[:LABEL_LIMIT], custom_id=custom_id_of(button))
        )
    return handle_message_parameters(content_of(part), attachments=files, view=view, **fields)


def custom_id_of(button: Button) -> str:
    """It carries all that a press needs, so a button outlives the process that posted it."""
    return f"{button.action}|{button.value}"


def pressed(custom_id: str) -> tuple[str, str]:
    """The action and value of the button with this id."""
    action, _, value = custom_id.partition("|")
    return action, value
