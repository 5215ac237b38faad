"""Who has left. An event can be missed, as when Corvid is stopped, so the platform is asked too."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from core.access import rules
from core.store import people
from core.store.people import Identity

if TYPE_CHECKING:
    from core.services import Services


async def notice_departures(services: "Services", identities: Sequence[Identity]) -> None:
    """Set and store `left_at` for those that their platform says are gone."""
    await asyncio.gather(*(_check(services, one) for one in identities if not one.left_at))


async def _check(services: "Services", identity: Identity) -> None:
    live, platform = services.directory.live, identity.platform
    spaces = rules.spaces_of(services.settings.access, platform)
    found = await asyncio.gather(*(live.membership(platform, identity.user_id, s) for s in spaces))
    if not identity.space:  # never seen in a server, so being in none is no news
        if member := next(filter(None, found), None):
            await services.db.call(people.change, [identity.id], {"space": member.space})
    elif all(member is False for member in found):
        identity.left_at = services.clock.now()
        await services.db.call(people.note_departure, identity.id, identity.left_at)
