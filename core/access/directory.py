"""From a sender and a place to a `Caller`: their rights, and the scope of their reply."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass

from sqlmodel import Session, col, select

from core.access import rules
from core.access.departures import Departures
from core.access.live import LiveFacts
from core.access.servers import Servers, is_served, spaces_among
from core.base.clock import Clock
from core.settings import Settings
from core.store import controls, people, turns
from core.store.database import Database
from core.store.documents import Document
from core.store.memories import Memory
from core.store.people import Identity
from core.types.audience import Caller, channel_audience, scope_for
from core.types.messages import CHAT_PLATFORMS, Message, Place, Sender

DEPARTED = (
    "This account, or one linked to it, has left the team, so I can't answer. "
    "If it is back, mention me in a channel from that account. Otherwise, `unlink` it."
)
_UNSERVED = "Sorry, I am not set up to answer in this server. One of my admins can allow it."
_NOT_A_MEMBER = "Sorry, I only answer members of my own team's servers."
_UNCHECKED = "I can't check just now that you are in one of my servers. Please try again shortly."


@dataclass(frozen=True)
class _Stored:
    identities: list[Identity]  # the sender's first
    controls: dict[str, str]
    channels: list[Place]  # other places whose memories or documents might be of use
    instructions: str = ""


class Directory:
    def __init__(self, db: Database, clock: Clock, settings: Settings, live: LiveFacts) -> None:
        self._db = db
        self._settings = settings
        self.live = live
        self.servers = Servers(db, clock, settings)
        self._departures = Departures(db, clock, self.servers, live)

    async def caller(
        self, sender: Sender, place: Place, typed_in: Place | None = None, widen: bool = True
    ) -> Caller:
        """`place` is where the reply is read, and `typed_in` where it was asked, if elsewhere."""
        typed_in = typed_in or place
        access = self._settings.access
        served = await self.servers.served(sender.platform)
        sender = await self._as_member(await self._verified(sender), served)
        stored = await self._db.call(self._read, sender, place, typed_in, widen)
        own, here = stored.identities[0], rules.settings_for(self._settings, typed_in)
        await self._departures.notice(_in_doubt(stored.identities, typed_in))
        departed = any(identity.left_at for identity in stored.identities)
        refusal = self._server_refusal(sender, place, typed_in, served, own)
        present = [identity for identity in stored.identities if not identity.left_at]
        is_vouched_for = sender.verified and not (departed or refusal)
        scope = scope_for(
            sender if is_vouched_for else sender.model_copy(update={"standing": "outsider"}),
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
            was_introduced=own.introduced_at is not None,
            collections=tuple(here.documents or ()),
            instructions=stored.instructions,
            refusal=DEPARTED if departed else refusal or self._refusal(sender, place, stored),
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
        linked = await self._db.call(people.linked_identities, identity)
        await self._departures.notice(linked)
        return any(member.left_at for member in linked)

    async def _verified(self, sender: Sender) -> Sender:
        if sender.verified:
            return sender
        return await self.live.lookup(sender.platform, sender.user_id, sender.space) or sender

    async def _as_member(self, sender: Sender, served: Collection[str] | None) -> Sender:
        """A Discord DM names no server, so its sender is looked for in those that are served."""
        if sender.platform != "discord":
            return sender
        access = self._settings.access
        if served is None:
            if sender.space or not (
                access.roles or access.admin_roles or self._settings.tools.roles
            ):
                return sender
        elif sender.space in served:
            return sender
        spaces = spaces_among(served, "discord")
        found = await asyncio.gather(
            *(self.live.membership("discord", sender.user_id, space) for space in spaces)
        )
        members = [one for one in found if one and (served is None or one.space in served)]
        roles = tuple(role for member in members for role in member.roles)
        if members:
            return sender.model_copy(update={"space": members[0].space, "roles": roles})
        unvouched = {"verified": False} if None in found else {"standing": "outsider"}
        return sender.model_copy(update={"space": "", "roles": (), **unvouched})

    def _server_refusal(
        self,
        sender: Sender,
        place: Place,
        typed_in: Place,
        served: Collection[str] | None,
        own: Identity,
    ) -> str | None:
        if sender.platform != "discord" or served is None:
            return None
        access = self._settings.access
        is_admin = rules.is_admin(access, sender)
        # An admin's private commands work anywhere, so that they can allow a server from inside.
        if not is_served(served, place if is_admin else typed_in):
            return _UNSERVED
        if sender.space or is_admin or rules.is_named(sender, access.people):
            return None
        if sender.verified:
            return _NOT_A_MEMBER
        # While Discord cannot say, a known member is answered, without what is the team's.
        return None if own.space in served else _UNCHECKED

    def _refusal(self, sender: Sender, place: Place, stored: _Stored) -> str | None:
        access = self._settings.access
        if not rules.serves(access, place):
            return "I am not set up to answer here."
        if "blocked" in stored.controls and not rules.is_admin(access, sender):
            return "An admin has blocked you from using Corvid."
        if (
            "paused" in stored.controls
            and place.kind != "dm"
            and not rules.is_admin(access, sender)
        ):
            return "An admin has paused me here."
        return rules.refusal(access, sender)

    def _read(
        self, session: Session, sender: Sender, place: Place, typed_in: Place, widen: bool
    ) -> _Stored:
        identities = people.meet(session, sender)
        if sender.platform not in CHAT_PLATFORMS:
            return _Stored(identities, {}, [], self._instructions(session, typed_in))
        by_role = rules.has_admin_role(self._settings.access, sender)
        if sender.space and by_role != identities[0].has_admin_role:  # no space, no word on roles
            people.change(session, [sender.identity], {"has_admin_role": by_role})
        owners = [identity.id for identity in identities]
        switches = controls.read(session, [*owners, *rules.control_subjects(typed_in)])
        is_instructed = "instructions" in switches or bool(self._settings.places)
        instructions = self._instructions(session, typed_in) if is_instructed else ""
        if not widen:
            return _Stored(identities, switches, [], instructions)
        audiences = set(session.exec(select(Document.audience).distinct()))
        if place.kind != "dm":  # a DM takes all of the asker's memories, so those need no check
            learned = select(Memory.audience).where(col(Memory.owner).in_(owners)).distinct()
            audiences |= set(session.exec(learned))
        others = people.channels(session, audiences - {channel_audience(place)})
        return _Stored(identities, switches, others, instructions)

    def _instructions(self, session: Session, place: Place) -> str:
        """The server's, then the channel's. For each, those set from chat replace the setting."""
        levels = zip(rules.subjects(place), rules.control_subjects(place), strict=True)
        texts = (
            controls.read(session, [control]).get("instructions")
            or rules.section_of(self._settings, subject).instructions
            for subject, control in levels
        )
        return "\n".join(dict.fromkeys(filter(None, texts)))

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
                await self._db.call(note_place, now)
        return [channel for channel in described if channel]


def _in_doubt(identities: list[Identity], typed_in: Place) -> list[Identity]:
    """A message shows that its sender is still here, unless it is a DM on Discord."""
    own, *linked = identities
    could_be_gone = own.platform == "discord" and typed_in.kind == "dm" and own.space
    return identities if could_be_gone else linked


def note_place_of_message(session: Session, place: Place) -> None:
    """A place with no name could not be looked up, which is no news that it became private."""
    if place.kind != "dm" and (
        place.name or place.visibility == "shared" or not _is_known(session, place)
    ):
        note_place(session, place)


def _is_known(session: Session, place: Place) -> bool:
    return bool(people.channels(session, [channel_audience(place)]))


def note_place(session: Session, place: Place) -> None:
    """Store a channel as it is now. Once it is not open, admins no longer see its past turns."""
    if place.kind != "dm" and people.note_channel(session, place) and place.visibility != "open":
        turns.hide_audience(session, channel_audience(place))
