"""Erasing rows with all that came from them, down to the bytes on disk."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from functools import cached_property

from core.store import derivations
from core.store.database import Database
from core.store.derivations import Eraser
from core.work.queue import WorkQueue


class Erasure:
    def __init__(
        self, db: Database, work: WorkQueue, erasers: Callable[[], Mapping[str, Eraser]]
    ) -> None:
        self._db = db
        self._work = work
        self._list_erasers = erasers

    @cached_property
    def erasers(self) -> Mapping[str, Eraser]:
        return self._list_erasers()

    async def erase(self, refs: Collection[str]) -> set[str]:
        """Returns the refs of all that went."""
        gone = await self._db.call(derivations.erase, refs, self.erasers)
        await self.scrub()
        return gone

    async def scrub(self) -> None:
        """Clear deleted text from the database's files, now or as soon as no reader holds them."""
        if not await asyncio.to_thread(self._db.scrub):
            await self._work.enqueue("scrub", {})
