"""The people, channels and messages that the stand-in holds."""

import time
from dataclasses import dataclass, field
from itertools import count

TEAM = "T0HOME"
BOT = "U0CORVID"
BOT_ID = "B0CORVID"


@dataclass
class Posted:
    """A message of the bot's, as it stands now."""

    channel: str
    ts: str
    thread: str = ""
    text: str = ""
    blocks: list = field(default_factory=list)
    metadata: dict | None = None
    files: list = field(default_factory=list)
    only_for: str = ""  # the one user who sees it, if it is ephemeral
    is_response: bool = False  # it came through a response_url
    edits: int = 0

    @property
    def buttons(self):
        """Each button by its label."""
        rows = [block["elements"] for block in self.blocks if block["type"] == "actions"]
        return {button["text"]["text"]: button for row in rows for button in row}

    @property
    def note(self):
        notes = [block for block in self.blocks if block["type"] == "context"]
        return notes[0]["elements"][0]["text"] if notes else ""

    def as_message(self):
        optional = {"thread_ts": self.thread, "blocks": self.blocks, "files": self.files}
        return {
            "type": "message",
            "user": BOT,
            "bot_id": BOT_ID,
            "bot_profile": {"name": "Corvid"},
            "ts": self.ts,
            "text": self.text,
            "metadata": self.metadata,
            **{name: value for name, value in optional.items() if value},
        }


class Workspace:
    def __init__(self):
        self.users = {}
        self.channels = {}
        self.members = {}  # channel -> user ids
        self.groups = {}  # user group -> user ids
        self.said = {}  # (channel, ts) -> a message of anyone but the bot
        self.posts = []  # the bot's, in order, without those that it deleted
        self.files = {}  # id -> (Slack's record, bytes)
        self._ids = count(1)
        self._last_microsecond = 0
        self.add_user(BOT, "Corvid", is_bot=True)

    def new_id(self, prefix):
        return f"{prefix}{next(self._ids):06}"

    def new_ts(self):
        self._last_microsecond = now = max(time.time_ns() // 1000, self._last_microsecond + 1)
        return f"{now // 10**6}.{now % 10**6:06}"

    def add_user(self, user, name, *, guest=False, team=TEAM, tz="UTC", **fields):
        profile = {"display_name": name, "real_name": name}
        self.users[user] = {
            "id": user,
            "team_id": team,
            "name": name.lower(),
            "deleted": False,
            "is_restricted": guest,
            "tz": tz,
            "profile": profile,
            **fields,
        }
        return user

    def add_channel(
        self, channel, name, members=(), *, private=False, shared=False, joined=True, **fields
    ):
        self.members[channel] = {*members, BOT} if joined else set(members)
        self.channels[channel] = {
            "id": channel,
            "name": name,
            "is_private": private,
            "is_shared": shared,
            "is_ext_shared": shared,
            **fields,
        }
        return channel

    def dm(self, user):
        """The id of a user's DM with the bot."""
        channel = "D" + user[1:]
        self.members.setdefault(channel, {user, BOT})
        self.channels.setdefault(channel, {"id": channel, "is_im": True, "user": user})
        return channel

    def is_visible(self, channel):
        """Whether the bot can know of a channel."""
        if channel not in self.channels:
            return False
        return BOT in self.members[channel] or self.channels[channel].get("is_private") is False

    def channel_type(self, channel):
        record = self.channels[channel]
        kinds = {"im": "is_im", "mpim": "is_mpim", "group": "is_private"}
        return next((kind for kind, flag in kinds.items() if record.get(flag)), "channel")

    def messages(self, channel):
        """All that a channel and its threads hold, oldest first."""
        theirs = [message for (where, _), message in list(self.said.items()) if where == channel]
        own = [post.as_message() for post in self.replies(channel) if not post.only_for]
        return sorted([*theirs, *own], key=lambda message: message["ts"])

    def replies(self, channel, thread=None):
        """The bot's messages in a channel, or in one of its threads."""
        return [p for p in self.posts if p.channel == channel and thread in (None, p.thread)]
