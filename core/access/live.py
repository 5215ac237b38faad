"""What the platforms say now about places and people. Whatever cannot be checked counts as no."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, Literal, TypeVar

from core.base.clock import Clock
from core.store.database import Database, DatabaseUnavailable
from core.store.sharing import announce
from core.types.messages import Place, Sender
from core.types.outlet import Outlet
from core.work.queue import WorkQueue

log = logging.getLogger(__name__)

Result = TypeVar("Result")

# Events clear the cache at once. This bounds the harm of one that never arrives.
_FRESH_FOR = timedelta(seconds=10)
_TIMEOUT_SECONDS = 2
_CHANGED = "live facts"


class LiveFacts:
    def __init__(
        self, db: Database, clock: Clock, outlets: Mapping[str, Outlet], work: WorkQueue
    ) -> None:
        self._db = db
        self._clock = clock
        self._outlets = outlets
        self._known: dict[tuple[str, ...], Any] = {}
        self._known_since: datetime = clock.now()
        work.listeners[_CHANGED] = self.clear

    async def changed(self) -> None:
        """Clear the cache here, and in the workers, which get no events of their own."""
        self.clear()
        if not self._db.is_sqlite:
            with suppress(DatabaseUnavailable):  # they clear theirs when it is back
                await self._db.call(announce, _CHANGED)

    def clear(self) -> None:
        self._known = {}
        self._known_since = self._clock.now()

    async def describe(self, place: Place) -> Place | None:
        key = (place.platform, "place", place.channel)
        return await self._ask(key, lambda outlet: outlet.describe(place))

    async def can_read(self, user_id: str, place: Place) -> bool:
        key = (place.platform, "reader", place.channel, user_id)
        return bool(await self._ask(key, lambda outlet: outlet.can_read(user_id, place)))

    async def is_open_to(self, source: Place, place: Place) -> bool:
        """Whether all who read `place` can read the past of the open channel `source`."""
        key = (place.platform, "audience", source.channel, place.channel)
        return bool(await self._ask(key, lambda outlet: outlet.reader.is_open_to(source, place)))

    async def lookup(self, platform: str, user_id: str, space: str) -> Sender | None:
        return await self.membership(platform, user_id, space) or None

    async def membership(
        self, platform: str, user_id: str, space: str
    ) -> Sender | Literal[False] | None:
        """False if the platform says that they are gone, and None if it did not answer."""

        async def question(outlet: Outlet) -> Sender | Literal[False]:
            return await outlet.lookup(user_id, space) or False

        return await self._ask((platform, "member", space, user_id), question)

    async def _ask(
        self, key: tuple[str, ...], question: Callable[[Outlet], Awaitable[Result]]
    ) -> Result | None:
        if self._clock.now() - self._known_since > _FRESH_FOR:
            self.clear()
        known = self._known  # an answer that an event overtakes must not enter the new cache
        if key not in known and (outlet := self._outlets.get(key[0])):
            try:
                known[key] = await asyncio.wait_for(question(outlet), _TIMEOUT_SECONDS)
            except Exception as error:
                log.warning("%s did not answer about a %s (%s).", *key[:2], type(error).__name__)
        return known.get(key)
