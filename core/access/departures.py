"""Who has left. An event can be missed, as when Corvid is stopped, so the platform is asked too."""

import asyncio
from collections.abc import Sequence

from core.access.live import LiveFacts
from core.access.servers import Servers, spaces_among
from core.base.clock import Clock
from core.store import people
from core.store.database import Database
from core.store.people import Identity


class Departures:
    def __init__(self, db: Database, clock: Clock, servers: Servers, live: LiveFacts) -> None:
        self._db = db
        self._clock = clock
        self._servers = servers
        self._live = live

    async def notice(self, identities: Sequence[Identity]) -> None:
        """Set and store `left_at` for those that their platform says are gone."""
        await asyncio.gather(*(self._check(one) for one in identities if not one.left_at))

    async def _check(self, identity: Identity) -> None:
        platform, user_id = identity.platform, identity.user_id
        spaces = spaces_among(await self._servers.served(platform), platform)
        found = await asyncio.gather(*(self._live.membership(platform, user_id, s) for s in spaces))
        if not identity.space:  # never seen in a server, so being in none is no news
            if member := next(filter(None, found), None):
                await self._db.call(people.change, [identity.id], {"space": member.space})
        elif all(member is False for member in found):
            identity.left_at = self._clock.now()
            await self._db.call(people.note_departure, identity.id, identity.left_at)
