"""Whose chat may enter a reply: only what everyone who reads the reply can read, as of now.

Whatever the platform does not confirm counts as private.
"""

import asyncio
from dataclasses import dataclass

from sqlmodel import Session

from core.access import rules
from core.access.directory import note_place
from core.history.deps import HistoryDeps
from core.settings import Settings
from core.store import controls, people
from core.types.audience import TEAM, Caller, channel_audience
from core.types.messages import Message, Place


@dataclass(frozen=True)
class Rights:
    deps: HistoryDeps
    caller: Caller
    message: Message

    def is_here(self, source: Place) -> bool:
        """Whether it is the channel in which the question was asked."""
        asked_in = self.message.place
        return bool(source.channel) and channel_audience(source) == channel_audience(asked_in)

    def is_among_sources(self, source: Place) -> bool:
        """A help desk draws only on the channels that are listed among its document sets."""
        return not self.caller.in_help_desk or source.channel in self.caller.collections

    def could_read(self, source: Place) -> bool:
        """A first sieve that needs no call. It goes by the channel as it was last seen."""
        place = self.caller.place
        if self.is_here(source):
            return self.message.sees_history
        if not self.is_among_members:
            return False
        if place.kind == "dm":
            return bool(self._accounts_on(source.platform))
        return (source.platform, source.space) == (place.platform, place.space)

    async def readable(self, source: Place) -> Place | None:
        """The channel as it is now, if what was said there may enter the reply."""
        if not self.could_read(source):
            return None
        # A place without a name was not looked up, so neither was the right to its history.
        if self.is_here(source) and (self.message.place.name or self.message.place.kind == "dm"):
            return self.message.place
        now = await self.described(source)
        if not (now and self.could_read(now) and await self.deps.directory.servers.serves(now)):
            return None
        return now if await self._is_confirmed(now) else None

    @property
    def takes_the_teams(self) -> bool:
        """Whether notes for everyone, and the open channels of an export, may enter."""
        return self.is_among_members and TEAM in self.caller.scope.documents

    async def may_read_export_of(self, source: Place) -> bool:
        """For a channel that was open when exported, and that `readable` does not grant."""
        if not self.takes_the_teams:
            return False
        place, live = self.caller.place, self.deps.directory.live
        last_seen = await self.deps.db.call(people.channels, [channel_audience(source)])
        if source.platform not in self.deps.outlets:
            return all(one.visibility == "open" for one in last_seen)
        now = await self.described(source)
        # One that the platform never showed belongs to another workspace, or is long gone.
        if (now.visibility != "open") if now else last_seen:
            return False
        is_beside_it = place.kind != "dm" and place.platform == source.platform
        return not is_beside_it or await live.is_open_to(source, place)

    async def described(self, source: Place) -> Place | None:
        """As the platform has it now. It is noted, so that the dashboard follows suit."""
        now = await self.deps.directory.live.describe(source)
        if now:
            await self.deps.db.call(note_place, now)
        return now

    @property
    def is_among_members(self) -> bool:
        """A grant opens the team's documents to guests and outsiders, and not its chat."""
        sender, place = self.caller.sender, self.caller.place
        is_member = sender.standing == "member" and sender.verified and self.caller.scope.trusted
        return is_member and (place.kind == "dm" or place.visibility != "shared")

    def _accounts_on(self, platform: str) -> list[str]:
        linked = (identity.partition(":") for identity in self.caller.scope.owners)
        return [user_id for on, _, user_id in linked if on == platform]

    async def _is_confirmed(self, source: Place) -> bool:
        live, place = self.deps.directory.live, self.caller.place
        if self.is_here(source):
            return await live.can_read(self.caller.sender.user_id, source)
        if place.kind == "dm":
            checks = (self._is_reader(one, source) for one in self._accounts_on(source.platform))
            return any(await asyncio.gather(*checks))
        return source.visibility == "open" and all(
            await asyncio.gather(
                live.can_read(self.caller.sender.user_id, source), live.is_open_to(source, place)
            )
        )

    async def _is_reader(self, user_id: str, source: Place) -> bool:
        live = self.deps.directory.live
        account, can_read = await asyncio.gather(
            live.lookup(source.platform, user_id, source.space), live.can_read(user_id, source)
        )
        return can_read and account is not None and account.standing == "member"


def is_reading_off(session: Session, settings: Settings, place: Place) -> bool:
    if rules.settings_for(settings, place).read_chat is False:
        return True
    return "reading_off" in controls.read(session, rules.control_subjects(place))
