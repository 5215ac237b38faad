"""The stand-in's messages and interactions."""

import time
from dataclasses import dataclass, field

from tests.servers.discord.world import Channel, Role, User, time_of

EPHEMERAL, LOADING, VOICE = 1 << 6, 1 << 7, 1 << 13


@dataclass(eq=False)
class File:
    name: str
    data: bytes = field(repr=False)
    media_type: str | None = None
    voice: bool = False
    id: str = ""
    url: str = ""

    def json(self):
        voice = {"duration_secs": 2.0, "waveform": "AAAA"} if self.voice else {}
        return {
            "id": self.id,
            "filename": self.name,
            "size": len(self.data),
            "content_type": self.media_type,
            "url": self.url,
            "proxy_url": self.url,
            **voice,
        }


@dataclass(eq=False)
class Post:
    """A message. `versions` holds each text that it has shown."""

    id: str
    channel: Channel = field(repr=False)
    author: User
    text: str = ""
    versions: list[str] = field(default_factory=list, repr=False)
    reply_to: "Post | None" = field(default=None, repr=False)
    forwarded: "Post | None" = field(default=None, repr=False)
    mentions: list[User | Role] = field(default_factory=list, repr=False)
    files: list[File] = field(default_factory=list)
    embeds: list[dict] = field(default_factory=list, repr=False)
    components: list[dict] = field(default_factory=list, repr=False)
    extra: dict = field(default_factory=dict, repr=False)  # such as a poll or sticker_items
    flags: int = 0
    type: int = 0
    edited_at: str | None = None
    interaction: "Interaction | None" = field(default=None, repr=False)

    @property
    def ephemeral(self):
        return bool(self.flags & EPHEMERAL)

    @property
    def loading(self):
        """Still shows "Corvid is thinking"."""
        return bool(self.flags & LOADING)

    @property
    def buttons(self):
        """Label -> custom id."""
        return {
            button.get("label") or button["emoji"]["name"]: button.get("custom_id")
            for row in self.components
            for button in row["components"]
        }

    def visible_to(self, user):
        if self.ephemeral:
            return self.interaction.user is user
        return self.channel.allows(user, "view_channel")

    def json(self, readable, nested=False):
        """As history shows it, so with no nonce. `readable(post)` applies the content intent."""
        shown = readable(self)
        data = {
            "id": self.id,
            "channel_id": self.channel.id,
            "type": self.type or (19 if self.reply_to else 20 if self.interaction else 0),
            "author": self.author.json(),
            "content": self.text if shown else "",
            "timestamp": time_of(self.id),
            "edited_timestamp": self.edited_at,
            "mentions": [who.json() for who in self.mentions if isinstance(who, User)],
            "mention_roles": [who.id for who in self.mentions if isinstance(who, Role)],
            "attachments": [file.json() for file in self.files] if shown else [],
            "embeds": self.embeds if shown else [],
            "components": self.components,
            "mention_everyone": "@everyone" in self.text and not self.author.bot,
            "flags": self.flags,
            **(self.extra if shown else {}),
        }
        if asked := self.interaction:
            data["interaction_metadata"] = {"id": asked.id, "type": 2, "user": asked.user.json()}
        if source := self.reply_to or self.forwarded:
            data["message_reference"] = {
                "type": int(source is self.forwarded),
                "message_id": source.id,
                "channel_id": source.channel.id,
            }
        if self.forwarded:
            data["message_snapshots"] = [{"message": source.json(lambda _: shown, nested=True)}]
        elif source and not nested:
            exists = source in source.channel.posts
            data["referenced_message"] = source.json(readable, nested=True) if exists else None
        return data


@dataclass(eq=False)
class Interaction:
    """A slash command or a button press."""

    id: str
    token: str
    user: User
    channel: Channel = field(repr=False)
    pressed: Post | None = field(default=None, repr=False)
    started: float = field(default_factory=time.monotonic)
    acknowledged: bool = False
    expired: bool = False
    original: Post | None = None

    @property
    def replies(self):
        """The answers that it got through its token, without a "thinking" placeholder."""
        return [p for p in self.channel.posts if p.interaction is self and not p.loading]
