"""The stand-in's people and places, and the JSON that Discord would send for each."""

import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

from discord import Permissions

EPOCH_MS = 1_420_070_400_000
TEXT, DM, PUBLIC_THREAD, PRIVATE_THREAD, FORUM = 0, 1, 11, 12, 15
JOINED = "2026-01-01T00:00:00+00:00"


def bits(*names):
    return Permissions(**dict.fromkeys(names, True)).value


MEMBER_PERMISSIONS = bits(
    "view_channel",
    "send_messages",
    "send_messages_in_threads",
    "create_public_threads",
    "read_message_history",
    "attach_files",
    "embed_links",
    "mention_everyone",
)


class Snowflakes:
    """Ids that carry the time, as Discord's do, and always grow."""

    def __init__(self):
        self.last = 0

    def __call__(self):
        self.last = max(self.last + 1, (int(time.time() * 1000) - EPOCH_MS) << 22)
        return str(self.last)


def time_of(snowflake):
    return datetime.fromtimestamp(((int(snowflake) >> 22) + EPOCH_MS) / 1000, UTC).isoformat()


@dataclass(eq=False)
class User:
    id: str
    name: str
    bot: bool = False
    accepts_dms: bool = True

    @property
    def mention(self):
        return f"<@{self.id}>"

    def json(self):
        return {
            "id": self.id,
            "username": self.name.lower(),
            "global_name": self.name,
            "discriminator": "0",
            "avatar": None,
            "bot": self.bot,
        }


@dataclass(eq=False)
class Role:
    id: str
    name: str
    permissions: int = 0
    mentionable: bool = True
    bot: User | None = None

    @property
    def mention(self):
        return f"<@&{self.id}>"

    def json(self):
        tags = {"tags": {"bot_id": self.bot.id}, "managed": True} if self.bot else {}
        return {
            "id": self.id,
            "name": self.name,
            "permissions": str(self.permissions),
            "mentionable": self.mentionable,
            **tags,
        }


@dataclass(eq=False)
class Guild:
    id: str
    name: str
    owner: User
    roles: list[Role]
    members: dict[User, list[Role]] = field(default_factory=dict)

    @property
    def everyone(self):
        return self.roles[0]

    def json(self):
        roles = [role.json() for role in self.roles]
        return {"id": self.id, "name": self.name, "owner_id": self.owner.id, "roles": roles}

    def member_json(self, user):
        roles = [role.id for role in self.members.get(user, [])]
        return {"user": user.json(), "roles": roles, "joined_at": JOINED, "flags": 0}


@dataclass(eq=False)
class Channel:
    """A text channel, forum, thread or DM."""

    id: str
    name: str
    type: int = TEXT
    guild: Guild | None = None
    parent: "Channel | None" = None
    owner: User | None = None
    members: list[User] = field(default_factory=list)  # of a thread or DM
    overwrites: dict[User | Role, tuple[int, int]] = field(default_factory=dict)  # allow, deny
    tags: dict[str, str] = field(default_factory=dict)  # name -> id
    archived: bool = False
    locked: bool = False
    posts: list = field(default_factory=list, repr=False)

    def permissions(self, user):
        if self.guild is None:
            return MEMBER_PERMISSIONS if user.bot or user in self.members else 0
        if user not in self.guild.members:
            return 0
        roles = self.guild.members[user]
        granted = self.guild.everyone.permissions
        for role in roles:
            granted |= role.permissions
        if user is self.guild.owner or granted & bits("administrator"):
            return Permissions.all().value
        if self.type == PRIVATE_THREAD and user not in self.members:
            return 0
        overwrites = (self.parent or self).overwrites
        for layer in ([self.guild.everyone], roles, [user]):
            pairs = [overwrites[target] for target in layer if target in overwrites]
            for _, deny in pairs:
                granted &= ~deny
            for allow, _ in pairs:
                granted |= allow
        return granted if granted & bits("view_channel") else 0

    def allows(self, user, permission):
        return bool(self.permissions(user) & bits(permission))

    def json(self):
        common = {"id": self.id, "type": self.type}
        if self.guild is None:
            return {**common, "recipients": [user.json() for user in self.members]}
        common |= {"guild_id": self.guild.id, "name": self.name}
        common["last_message_id"] = self.posts[-1].id if self.posts else None
        return common | (self._thread_json() if self.parent else self._channel_json())

    def json_for(self, bot):
        """On the gateway, a channel that the bot cannot view is obscured."""
        if self.parent or self.allows(bot, "view_channel"):
            return self.json()
        shut = {"id": self.guild.id, "type": 0, "allow": "0", "deny": str(bits("view_channel"))}
        hidden = {"name": "___hidden___", "flags": 1 << 17, "permission_overwrites": [shut]}
        return self.json() | hidden

    def _channel_json(self):
        overwrites = [
            {"id": who.id, "type": int(isinstance(who, User)), "allow": str(yes), "deny": str(no)}
            for who, (yes, no) in self.overwrites.items()
        ]
        tags = [{"id": id, "name": name, "emoji_name": None} for name, id in self.tags.items()]
        return {"position": 0, "permission_overwrites": overwrites, "available_tags": tags}

    def _thread_json(self):
        return {
            "parent_id": self.parent.id,
            "owner_id": self.owner.id,
            "message_count": len(self.posts),
            "member_count": len(self.members),
            "applied_tags": list(self.tags.values()),
            "thread_metadata": {
                "archived": self.archived,
                "locked": self.locked,
                "auto_archive_duration": 1440,
                "archive_timestamp": JOINED,
            },
        }
