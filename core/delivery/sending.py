"""Posting a finished reply."""

from collections.abc import Collection
from datetime import timedelta
from typing import TYPE_CHECKING

from core.delivery.posting import Poster
from core.messages import CHAT_PLATFORMS, Address
from core.outlet import Reply, Undeliverable
from core.store import posts, turns
from core.store.posts import Notice, Post

if TYPE_CHECKING:
    from core.services import Services

KEEP_TRYING_FOR = timedelta(days=1)  # through a platform's outage


def poster_for(services: "Services", address: Address, key: str) -> Poster:
    if address.place.platform not in services.outlets:
        raise Undeliverable(f"Corvid is not connected to {address.place.platform.title()}.")
    return Poster(services, address, key)


async def send(
    services: "Services", address: Address, reply: Reply, key: str, sources: Collection[str] = ()
) -> None:
    """Post a reply. Sending the same key again edits it, and never posts twice.

    Nothing can be pushed to a user of the API or the terminal. They get it with their next
    answer, unless one of `sources` is erased first.
    """
    if address.place.platform in CHAT_PLATFORMS:
        await poster_for(services, address, key).show(reply)
        return
    notice = Notice(identity=f"{address.place.platform}:{address.user_id}", text=reply.text)
    mark = Post(reply_key=key, position=0, message_id="", created_at=services.clock.now())
    await services.db.call(posts.leave_notice, notice, mark, sources)


async def amend(services: "Services", turn_id: str, reply: Reply) -> bool:
    """Replace a turn's posted answer. False if it has none that can be edited."""
    turn = await services.db.call(turns.get, turn_id)
    if turn is None or turn.platform not in services.outlets:
        return False
    address = Address.model_validate(turn.address)
    poster = Poster(services, address, turn_id)
    if (address.private and address.place.kind != "dm") or not await poster.has_posted():
        return False
    await poster.show(reply)
    return True
