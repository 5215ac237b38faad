"""A Discord message's words, as a person reading it would see them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime

import discord

from bots.unread import unread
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
    pieces = [content, *_extras(message), *_poll_lines(message.poll)]
    pieces += [unread("invitation to an activity")] if message.activity else []
    for forwarded in message.message_snapshots:
        pieces += ["Forwarded message:", forwarded.content, *_extras(forwarded)]
    text = "\n".join(piece.strip() for piece in pieces if piece.strip())
    return spell_out(text, message.guild, {who.id: who.display_name for who in message.mentions})


def _extras(message: discord.Message | discord.MessageSnapshot) -> Iterator[str]:
    for embed in filter(_is_written, message.embeds):
        yield from _embed_lines(embed)
    yield from _component_lines(message.components)
    yield from (f"[sticker: {sticker.name}]" for sticker in message.stickers)


def _is_written(embed: discord.Embed) -> bool:
    """The others are previews of links, which nobody in the conversation wrote."""
    return embed.type in ("rich", None)


def _embed_lines(embed: discord.Embed) -> Iterator[str]:
    fields = [f"{field.name}: {field.value}" for field in embed.fields]
    lines = [embed.author.name, embed.title, embed.url, embed.description, *fields]
    yield from filter(None, [*lines, embed.image.url and unread("image"), embed.footer.text])


def _component_lines(components: Iterable[object]) -> Iterator[str]:
    """Newer bots write in layout components, and leave the content empty."""
    for component in components:
        match component:
            case discord.TextDisplay():
                yield component.content
            case discord.Button(url=str(url)):
                yield f"[{component.label}]({url})"
            case discord.Button(custom_id=str(id)) if "|" not in id:  # Corvid's own have a bar
                yield f"[button: {component.label or component.emoji}]"
            case discord.SelectMenu():
                yield f"[menu: {', '.join(option.label for option in component.options)}]"
            case discord.MediaGalleryComponent():
                yield from (unread("image", item.description) for item in component.items)
            case discord.ThumbnailComponent():
                yield unread("image", component.description)
            case discord.FileComponent():
                yield unread("file", component.name)
        accessory = getattr(component, "accessory", None)
        yield from _component_lines(
            [*getattr(component, "children", ()), *filter(None, [accessory])]
        )


def _poll_lines(poll: discord.Poll | None) -> Iterator[str]:
    if poll:
        yield f"Poll: {poll.question}"
        for answer in poll.answers:
            votes = f" (votes: {answer.vote_count})" if poll.total_votes else ""
            yield f"- {answer.text or answer.emoji}{votes}"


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
    attachments = attachments_of(message)
    named = [f"[file: {file.name}]" for file in attachments]
    named += [] if all(map(_is_written, message.embeds)) else [unread("link preview")]
    server = getattr(message.channel, "guild_id", None) or getattr(message.guild, "id", "@me")
    return Remark(
        id=str(message.id),
        user_id=str(message.author.id),
        name=message.author.display_name,
        text="\n".join(filter(None, [heading, text_of(message), *named])),
        is_own=message.author.id == own_id,
        link=f"https://discord.com/channels/{server}/{message.channel.id}/{message.id}",
        sent_at=message.created_at,
        attachments=attachments,
    )
