"""Posting a finished reply."""

from collections.abc import Collection, Mapping
from datetime import timedelta

from core.base.clock import Clock
from core.delivery.posting import Poster
from core.settings.redaction import Redactor
from core.store import posts, turns
from core.store.database import Database
from core.store.posts import Notice, Post
from core.types.messages import CHAT_PLATFORMS, Address
from core.types.outlet import Outlet, Reply, Undeliverable

KEEP_TRYING_FOR = timedelta(days=1)  # through a platform's outage


class Delivery:
    def __init__(
        self, db: Database, clock: Clock, redact: Redactor, outlets: Mapping[str, Outlet]
    ) -> None:
        self._db = db
        self._clock = clock
        self._redact = redact
        self._outlets = outlets

    def poster(self, address: Address, key: str) -> Poster:
        outlet = self._outlets.get(address.place.platform)
        if outlet is None:
            raise Undeliverable(f"Corvid is not connected to {address.place.platform.title()}.")
        return Poster(self._db, self._clock, self._redact, outlet, address, key)

    async def send(
        self, address: Address, reply: Reply, key: str, sources: Collection[str] = ()
    ) -> None:
        """Post a reply. Sending the same key again edits it, and never posts twice.

        Nothing can be pushed to a user of the API or the terminal. They get it with their next
        answer, unless one of `sources` is erased first.
        """
        if address.place.platform in CHAT_PLATFORMS:
            await self.poster(address, key).show(reply)
            return
        notice = Notice(identity=f"{address.place.platform}:{address.user_id}", text=reply.text)
        mark = Post(reply_key=key, position=0, message_id="", created_at=self._clock.now())
        await self._db.call(posts.leave_notice, notice, mark, sources)

    async def amend(self, turn_id: str, reply: Reply) -> bool:
        """Replace a turn's posted answer. False if it has none that can be edited."""
        turn = await self._db.call(turns.get, turn_id)
        if turn is None or turn.platform not in self._outlets:
            return False
        address = Address.model_validate(turn.address)
        poster = self.poster(address, turn_id)
        if (address.private and address.place.kind != "dm") or not await poster.has_posted():
            return False
        await poster.show(reply)
        return True
