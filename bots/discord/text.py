"""A Discord message's words, as a person reading it would see them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime

import discord

from core.types.messages import Attachment, Remark

SPOKEN = (
    discord.MessageType.default,
    discord.MessageType.reply,
    discord.MessageType.chat_input_command,
    discord.MessageType.context_menu_command,
)

_MENTION = re.compile(r"<(@!?|@&|#)(\d{1,20})>")
_EMOJI = re.compile(r"<a?(:\w+:)\d+>")
_TIME = re.compile(r"<t:(\d{1,10})(?::\w)?>")
_COMMAND = re.compile(r"<(/[\w -]+):\d+>")


def spell_out(text: str, guild: discord.Guild | None, people: Mapping[int, str]) -> str:
    """Write mentions, custom emoji and timestamps as names and dates."""

    def name(match: re.Match[str]) -> str:
        kind, id = match[1], int(match[2])
        if kind == "#":
            channel = guild.get_channel_or_thread(id) if guild else None
            return f"#{channel.name if channel else 'channel'}"
        if kind == "@&":
            role = guild.get_role(id) if guild else None
            return f"@{role.name if role else 'role'}"
        return f"@{people.get(id, 'someone')}"

    text = _TIME.sub(_date, _COMMAND.sub(r"\1", _EMOJI.sub(r"\1", text)))
    return _MENTION.sub(name, text)


def _date(match: re.Match[str]) -> str:
    return f"{datetime.fromtimestamp(int(match[1]), UTC):%Y-%m-%d %H:%M} UTC"


def text_of(message: discord.Message, without: Iterable[int] = ()) -> str:
    """All that the message says, less the mentions of the users and roles in `without`."""
    content = message.content
    for id in without:
        content = re.sub(rf"<@[!&]?{id}>[,:]? *", "", content)
    pieces = [content, *_embed_lines(message.embeds), *_component_lines(message.components)]
    for forwarded in message.message_snapshots:
        pieces += ["Forwarded message:", forwarded.content, *_embed_lines(forwarded.embeds)]
    text = "\n".join(piece.strip() for piece in pieces if piece.strip())
    return spell_out(text, message.guild, {who.id: who.display_name for who in message.mentions})


def _embed_lines(embeds: Iterable[discord.Embed]) -> Iterator[str]:
    # Other types are previews of links, which nobody in the conversation wrote.
    for embed in (embed for embed in embeds if embed.type in ("rich", None)):
        fields = [f"{field.name}: {field.value}" for field in embed.fields]
        lines = [embed.author.name, embed.title, embed.description, *fields, embed.footer.text]
        yield from filter(None, lines)


def _component_lines(components: Iterable[object]) -> Iterator[str]:
    """Newer bots write in layout components, and leave the content empty."""
    for component in components:
        if isinstance(component, discord.TextDisplay):
            yield component.content
        yield from _component_lines(getattr(component, "children", ()))


def post_heading(thread: discord.Thread, forum: discord.ForumChannel) -> str:
    tags = ", ".join(tag_names(thread, forum))
    return f"{thread.name}\nTags: {tags}" if tags else thread.name


def tag_names(thread: discord.Thread, forum: discord.ForumChannel) -> list[str]:
    # `Thread.applied_tags` is empty unless the forum is in the gateway's cache.
    return [tag.name for tag in forum.available_tags if tag.id in thread._applied_tags]


def attachments_of(message: discord.Message) -> tuple[Attachment, ...]:
    forwarded = [file for snapshot in message.message_snapshots for file in snapshot.attachments]
    return tuple(
        attachment(file.filename, file.url, file.content_type, file.size)
        for file in [*message.attachments, *forwarded]
    )


def attachment(name: str, url: str, content_type: str | None, size_bytes: int) -> Attachment:
    media_type = (content_type or "").partition(";")[0]
    return Attachment(name=name, url=url, media_type=media_type, size_bytes=size_bytes)


def remark_of(message: discord.Message, own_id: int, heading: str = "") -> Remark:
    files = [f"[file: {file.name}]" for file in attachments_of(message)]
    server = getattr(message.channel, "guild_id", None) or getattr(message.guild, "id", "@me")
    return Remark(
        id=str(message.id),
        user_id=str(message.author.id),
        name=message.author.display_name,
        text="\n".join(filter(None, [heading, text_of(message), *files])),
        is_own=message.author.id == own_id,
        link=f"https://discord.com/channels/{server}/{message.channel.id}/{message.id}",
        sent_at=message.created_at,
    )
