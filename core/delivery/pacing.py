"""Sharing a platform's limit on edits among the drafts that it covers."""

import asyncio
import time


class EditPace:
    """A draft's first post takes a slot too, which stands for its final edit."""

    def __init__(self, interval_seconds: float) -> None:
        self._interval_seconds = interval_seconds
        self._free_at = 0.0
        self._queue = asyncio.Lock()

    async def wait(self) -> None:
        async with self._queue:
            await asyncio.sleep(self._free_at - time.monotonic())
            self._free_at = time.monotonic() + self._interval_seconds
