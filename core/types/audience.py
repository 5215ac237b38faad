"""The audience rule: what may enter a prompt, given who will read the reply.

Every read of memories or documents takes a `Scope`, and `scope_for` is where one is made.
"""

from collections.abc import Collection
from dataclasses import dataclass

from core.types.messages import Place, Sender

TEAM = "team"  # the audience of documents added from the command line or the dashboard


def dm_audience(identity: str) -> str:
    return f"dm:{identity}"


def channel_audience(place: Place) -> str:
    return f"channel:{place.platform}:{place.channel}"


def audience_of(sender: Sender, place: Place) -> str:
    """Who could read what `sender` says in `place`."""
    return dm_audience(sender.identity) if place.kind == "dm" else channel_audience(place)


@dataclass(frozen=True)
class Scope:
    identity: str
    owners: frozenset[str]  # the asker's identity and those linked to it
    audience: str  # of the reply, and so of whatever is learned now
    private: bool  # only the asker reads the reply
    trusted: bool  # the team's documents and MCP tools may be used
    channels: frozenset[str]  # audiences whose memories may enter a channel's turn
    documents: frozenset[str]  # audiences whose documents may enter
    takes_shared: bool  # memories shared on purpose may enter

    def admits(self, owner: str, audience: str, shared: bool = False) -> bool:
        """Whether a memory may enter this turn."""
        if owner not in self.owners:
            return False
        return self.private or audience in self.channels or (shared and self.takes_shared)

    def admits_document(self, audience: str) -> bool:
        return audience in self.documents


def scope_for(
    sender: Sender,
    place: Place,
    *,
    linked: Collection[str] = (),
    others: Collection[Place] = (),
    granted: bool = False,
) -> Scope:
    """The scope of a reply to `sender` in `place`.

    `others` are channels as the platform describes them now: for a DM, those that the asker can
    read. One that could not be checked is left out, so the rule fails closed.
    """
    owners = frozenset({sender.identity, *linked})
    audience = audience_of(sender, place)
    private = place.kind == "dm"
    outsiders_read = not private and place.visibility == "shared"
    trusted = granted or (sender.standing == "member" and not outsiders_read)
    if private:
        own = {dm_audience(owner) for owner in owners}
        reachable = {channel_audience(other) for other in others}
    else:
        own = {audience}
        reachable = {
            channel_audience(other)
            for other in others
            if other.visibility == "open"
            and (other.platform, other.space) == (place.platform, place.space)
        }
    return Scope(
        identity=sender.identity,
        owners=owners,
        audience=audience,
        private=private,
        trusted=trusted,
        channels=frozenset(own if outsiders_read else own | reachable),
        documents=frozenset(own | reachable | {TEAM} if trusted else own),
        takes_shared=not outsiders_read,
    )


@dataclass(frozen=True)
class Caller:
    """Who a turn, command or tool acts for. It comes from the platform, never from a model."""

    sender: Sender
    place: Place  # the asker's DM whenever only they see the reply
    scope: Scope
    person: str  # the same for all linked identities
    is_admin: bool = False
    timezone: str = "UTC"
    remembers: bool = True  # false when they paused memory, or an admin turned it off here
    was_introduced: bool = True  # they have been told what is remembered
    collections: tuple[str, ...] = ()  # the document sets that this place is tied to
    instructions: str = ""  # an admin's, for this server or channel
    refusal: str | None = None  # why Corvid does not answer them, if it does not

    @property
    def identity(self) -> str:
        return self.sender.identity

    @property
    def in_help_desk(self) -> bool:
        """A help desk is a place that answers from its own document sets alone."""
        return bool(self.collections)
