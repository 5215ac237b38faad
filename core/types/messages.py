"""What a platform hands to the core: who said what, where, and where the reply goes."""

from datetime import datetime
from typing import Literal
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field

from core.types.platforms import REGISTERED

Platform = str  # one of PLATFORMS
Standing = Literal["member", "guest", "outsider"]
Visibility = Literal["open", "private", "shared"]

CHAT_PLATFORMS = tuple(REGISTERED)
PLATFORMS = (*CHAT_PLATFORMS, "api", "terminal", "dashboard")


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Sender(Frozen):
    """One account on one platform."""

    platform: Platform
    user_id: str
    name: str = ""
    space: str = ""  # the server or workspace that the roles belong to
    standing: Standing = "member"
    roles: tuple[str, ...] = ()  # role or user group ids; names can be copied by anyone
    timezone: str | None = None
    verified: bool = True  # false if the platform did not say whether they are a guest

    @property
    def identity(self) -> str:
        return f"{self.platform}:{self.user_id}"


class Place(Frozen):
    """A DM, a channel or a thread."""

    platform: Platform
    kind: Literal["dm", "channel", "thread"] = "dm"
    space: str = ""
    # Whoever can read `channel` is the audience. A private Discord thread has readers of its
    # own, so it is its own `channel`, and `parent` names the one that it hangs under.
    channel: str = ""
    parent: str = ""
    thread: str = ""
    visibility: Visibility = "private"
    name: str = ""

    @property
    def ids(self) -> set[str]:
        """Every id by which a setting may name this place."""
        return {self.channel, self.parent, self.thread} - {""}

    @property
    def key(self) -> str:
        """As it is stored. Slack's thread ids are unique only within their channel."""
        return f"{self.platform}:{self.channel}/{self.thread}"


class Address(Frozen):
    """All that an outlet needs to reach someone, even from another process."""

    place: Place
    user_id: str
    private: bool = False  # only that user sees it; by DM when there is no other way
    reply_to: str = ""
    # The platform's own, such as an interaction token. Never logged or traced.
    extra: dict[str, str] = Field(default_factory=dict, repr=False)


class Attachment(Frozen):
    name: str
    url: str = Field(repr=False)
    media_type: str = ""
    size_bytes: int = 0
    message_ref: str = ""  # of the message that it came with, if that is another


class Remark(Frozen):
    """A message that is context for a turn: a thread's root, or the one replied to."""

    id: str
    user_id: str
    name: str
    text: str
    is_own: bool = False  # Corvid wrote it
    link: str = ""
    sent_at: datetime | None = None  # none for a forward, which is a copy from elsewhere
    attachments: tuple[Attachment, ...] = ()


class Message(Frozen):
    id: str
    sender: Sender
    address: Address
    text: str  # without the mention of Corvid, and with other mentions written as names
    attachments: tuple[Attachment, ...] = ()
    called: bool = True  # a DM, a mention, a command or a reply to Corvid
    to_others: bool = False  # it mentions, or replies to, another person
    replied_to: Remark | None = None
    opens_post: bool = False  # the first message of a forum post
    solved: bool = False  # its forum post is marked solved
    sees_history: bool = True  # the sender may read what was written here before
    # By the platform's clock. A slash command or a press has none, being no message there.
    sent_at: datetime | None = None
    edited_at: datetime | None = None
    late: bool = False  # it was sent while Corvid was not listening
    scheduled: bool = False  # a saved prompt, not something said just now
    covers_from: datetime | None = None  # when a repeating prompt last ran
    context: tuple[str, ...] = ()  # facts that an API caller supplies for this turn alone

    @property
    def place(self) -> Place:
        """Where it was typed."""
        return self.address.place

    @property
    def read_in(self) -> Place:
        """Where its reply counts as being read: the asker's DM, if only they see it."""
        if self.address.private and self.place.kind != "dm":
            return Place(platform=self.place.platform, space=self.place.space)
        return self.place

    @property
    def ref(self) -> str:
        return message_ref(self.place, self.id)

    @classmethod
    def direct(
        cls, text: str, user: str, platform: Platform = "terminal", context: tuple[str, ...] = ()
    ) -> "Message":
        """A private message from a user of the API, the terminal or the dashboard."""
        return cls(
            id=uuid4().hex,
            sender=Sender(platform=platform, user_id=user, name=user),
            address=Address(place=Place(platform=platform, channel=user), user_id=user),
            text=text,
            context=context,
        )


def message_ref(place: Place, message_id: str) -> str:
    """The name of a platform message in the work and derivation tables."""
    # Discord's ids are unique by themselves, and its deletion events name no parent channel.
    platform = REGISTERED.get(place.platform)
    channel = place.channel if platform and platform.ids_are_per_channel else ""
    return f"message:{place.platform}:{channel}:{message_id}"


def conversation_of(message: Message) -> str:
    """A thread is one conversation for all who speak there. Elsewhere each person has their own."""
    place = message.read_in
    if place.kind == "dm":
        # The dashboard's Chat has many, and names each as a thread.
        chat = f":{place.thread}" if place.platform == "dashboard" and place.thread else ""
        return f"dm:{message.sender.identity}{chat}"
    within = place.thread if place.kind == "thread" else message.sender.user_id
    return f"{place.kind}:{place.platform}:{place.channel}:{within}"
