"""Discord's channels as places, and who can read them."""

import re
from dataclasses import dataclass

import discord

from bots.discord.text import post_heading, tag_names
from core.types.messages import Place, Sender

_OBSCURED_NAME = "___hidden___"
_SOLVED_TAG = re.compile(r"\W*(solved|resolved|answered|closed|done|fixed)\W*", re.IGNORECASE)
_SOLVED_TITLE = re.compile(r"\s*([\[(](solved|resolved)[\])]|✅|✔)", re.IGNORECASE)


@dataclass(frozen=True)
class Room:
    """A server's channel, or a thread along with the channel that it hangs under."""

    channel: discord.abc.GuildChannel
    thread: discord.Thread | None = None

    @property
    def is_private_thread(self) -> bool:
        return self.thread is not None and self.thread.is_private()

    @property
    def is_forum(self) -> bool:
        return isinstance(self.channel, discord.ForumChannel)

    @property
    def is_obscured(self) -> bool:
        """Discord gives a channel that the bot cannot view a dummy name and dummy permissions."""
        return self.channel.name == _OBSCURED_NAME

    @property
    def place(self) -> Place:
        channel, thread = self.channel, self.thread
        everyone = channel.guild.get_role(channel.guild.id)
        is_open = everyone is not None and channel.permissions_for(everyone).view_channel
        place = Place(
            platform="discord",
            kind="thread" if thread else "channel",
            space=str(channel.guild.id),
            channel=str(channel.id),
            thread=str(thread.id) if thread else "",
            visibility="open" if is_open and not self.is_obscured else "private",
            name="" if self.is_obscured else channel.name,
        )
        if thread and thread.is_private():
            own = {"channel": place.thread, "parent": place.channel, "name": thread.name}
            return place.model_copy(update=own | {"visibility": "private"})
        return place

    @property
    def heading(self) -> str:
        """A forum post's title and tags. Empty anywhere else."""
        if self.thread and isinstance(self.channel, discord.ForumChannel):
            return post_heading(self.thread, self.channel)
        return ""

    @property
    def solved(self) -> bool:
        if not (self.thread and isinstance(self.channel, discord.ForumChannel)):
            return False
        tagged = any(map(_SOLVED_TAG.fullmatch, tag_names(self.thread, self.channel)))
        return tagged or bool(_SOLVED_TITLE.match(self.thread.name))

    def hides_history_from(self, user: discord.User | discord.Member) -> bool:
        """Such a member sees only the messages that arrive while they watch."""
        if not isinstance(user, discord.Member):
            return False
        permissions = self.channel.permissions_for(user)
        return permissions.view_channel and not permissions.read_message_history


def bare_place(guild_id: int | None, channel_id: int) -> Place:
    """A DM, or a channel of which only the ids are known, and which so counts as private."""
    if guild_id is None:
        return Place(platform="discord", kind="dm", channel=str(channel_id))
    return Place(platform="discord", kind="channel", space=str(guild_id), channel=str(channel_id))


def channel_id_of(place: Place) -> int:
    """Where the place's messages are: Discord's threads are channels too."""
    return int(place.thread or place.channel)


def sender_of(user: discord.User | discord.Member, guild_id: int | None) -> Sender:
    # `Member.roles` drops the roles that the gateway's cache lacks.
    roles = user._roles if isinstance(user, discord.Member) else ()
    return Sender(
        platform="discord",
        user_id=str(user.id),
        name=user.display_name,
        space=str(guild_id or ""),
        roles=tuple(map(str, roles)),
    )
