"""From a sender and a place to a `Caller`: their rights, and the scope of their reply."""

import asyncio
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sqlmodel import Session, col, select

from core.access import rules
from core.access.live import LiveFacts
from core.audience import Caller, channel_audience, scope_for
from core.messages import CHAT_PLATFORMS, Message, Place, Sender
from core.store import controls, people, turns
from core.store.documents import Document
from core.store.memories import Memory
from core.store.people import Identity

if TYPE_CHECKING:
    from core.services import Services

DEPARTED = (
    "This account, or one linked to it, has left the team, so I can't answer. "
    "If that is a mistake, `unlink` it or ask an admin."
)


@dataclass(frozen=True)
class _Stored:
    identities: list[Identity]  # the sender's first
    controls: dict[str, str]
    channels: list[Place]  # other places whose memories or documents might be of use


class Directory:
    def __init__(self, services: "Services") -> None:
        self._services = services
        self._settings = services.settings
        self.live = LiveFacts(services)

    async def caller(
        self, sender: Sender, place: Place, typed_in: Place | None = None, widen: bool = True
    ) -> Caller:
        """`place` is where the reply is read, and `typed_in` where it was asked, if elsewhere."""
        typed_in = typed_in or place
        access = self._settings.access
        sender = await self.with_roles(sender)
        stored = await self._services.db.call(self._read, sender, place, typed_in, widen)
        own, here = stored.identities[0], rules.settings_for(self._settings, typed_in)
        departed = any(identity.left_at for identity in stored.identities)
        present = [identity for identity in stored.identities if not identity.left_at]
        scope = scope_for(
            sender.model_copy(update={"standing": "outsider"}) if departed else sender,
            place,
            linked=[identity.id for identity in present],
            others=await self._reachable(stored.channels, place, present),
            granted=rules.is_granted(access, sender, place) and not departed,
        )
        zones = (*(identity.timezone for identity in stored.identities), sender.timezone)
        paused = any(identity.memory_paused for identity in stored.identities)
        return Caller(
            sender=sender,
            place=place,
            scope=scope,
            person=own.person,
            is_admin=rules.is_admin(access, sender) and not departed,
            timezone=next((zone for zone in zones if zone), self._settings.timezone),
            remembers=not (paused or here.memory is False or "memory_off" in stored.controls),
            collections=tuple(here.documents or ()),
            instructions=stored.controls.get("instructions") or here.instructions or "",
            refusal=DEPARTED if departed else self._refusal(sender, stored),
        )

    async def caller_of(self, message: Message) -> Caller:
        """A reply that only the asker sees belongs to their DM, wherever it was typed."""
        return await self.caller(message.sender, message.read_in, message.place)

    async def screen(self, message: Message) -> Caller:
        """A quick `caller_of` for deciding whether to answer. Its scope omits other channels."""
        return await self.caller(message.sender, message.read_in, message.place, widen=False)

    async def local(self, user: str = "cli") -> Caller:
        """A user of the command line."""
        return await self.caller_of(Message.direct("", user))

    async def has_left(self, identity: str) -> bool:
        linked = await self._services.db.call(people.linked_identities, identity)
        return any(member.left_at for member in linked)

    async def with_roles(self, sender: Sender) -> Sender:
        """A Discord DM names no server, so the sender's roles are looked up where they matter."""
        access = self._settings.access
        matters = access.servers or access.roles or access.admin_roles or self._settings.tools.roles
        if sender.space or sender.platform not in CHAT_PLATFORMS or not matters:
            return sender
        spaces = access.servers or [""]  # no space means any of Corvid's
        lookups = (self.live.lookup(sender.platform, sender.user_id, space) for space in spaces)
        members = [member for member in await asyncio.gather(*lookups) if member]
        roles = tuple(role for member in members for role in member.roles)
        return sender.model_copy(
            update={"space": members[0].space, "roles": roles} if members else {}
        )

    def _refusal(self, sender: Sender, stored: _Stored) -> str | None:
        if "blocked" in stored.controls and not rules.is_admin(self._settings.access, sender):
            return "An admin has blocked you from using Corvid."
        return rules.refusal(self._settings.access, sender)

    def _read(
        self, session: Session, sender: Sender, place: Place, typed_in: Place, widen: bool
    ) -> _Stored:
        identities = people.meet(session, sender)
        if sender.platform not in CHAT_PLATFORMS:
            return _Stored(identities, {}, [])
        identities[0].has_admin_role = rules.has_admin_role(self._settings.access, sender)
        owners = [identity.id for identity in identities]
        switches = controls.read(session, [*owners, *rules.control_subjects(typed_in)])
        if not widen:
            return _Stored(identities, switches, [])
        learned = select(Memory.audience).where(col(Memory.owner).in_(owners)).distinct()
        audiences = {*session.exec(learned), *session.exec(select(Document.audience).distinct())}
        others = people.channels(session, audiences - {channel_audience(place)})
        return _Stored(identities, switches, others)

    async def _reachable(
        self, channels: list[Place], place: Place, identities: list[Identity]
    ) -> list[Place]:
        """For a DM, the channels that the asker can read now; else this server's, as of now."""
        if place.kind == "dm":
            pairs = [
                (i.user_id, c) for c in channels for i in identities if i.platform == c.platform
            ]
            readable = await asyncio.gather(*(self.live.can_read(*pair) for pair in pairs))
            return [channel for (_, channel), ok in zip(pairs, readable, strict=True) if ok]
        nearby = [c for c in channels if (c.platform, c.space) == (place.platform, place.space)]
        described = await asyncio.gather(*map(self.live.describe, nearby))
        for before, now in zip(nearby, described, strict=True):
            if now and now.visibility != before.visibility:
                await self._services.db.call(note_place, now)
        return [channel for channel in described if channel]


def note_place(session: Session, place: Place) -> None:
    """Store a channel as it is now. Once it is not open, admins no longer see its past turns."""
    if place.kind != "dm" and people.note_channel(session, place) and place.visibility != "open":
        turns.hide_audience(session, channel_audience(place))
