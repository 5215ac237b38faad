"""Slack's recent answers to one kind of question."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Generic, TypeVar

from cachetools import TTLCache

from core.base.errors import CorvidError

T = TypeVar("T")

_MAX_ENTRIES = 5000
_PATIENCE_SECONDS = 1.5  # half of the time that Slack allows for an acknowledgement


class Cache(Generic[T]):
    """Those who ask at the same moment share one call. Nothing outlives `keep_seconds`."""

    def __init__(self, fetch: Callable[[str], Awaitable[T]], keep_seconds: float) -> None:
        self._fetch = fetch
        self._answers: TTLCache[str, tuple[float, T]] = TTLCache(_MAX_ENTRIES, keep_seconds)
        self._calls: dict[str, asyncio.Task[T]] = {}

    async def get(self, key: str, max_age_seconds: float) -> T:
        known = self._answers.get(key)
        if known and time.monotonic() - known[0] < max_age_seconds:
            return known[1]
        if key not in self._calls:
            self._calls[key] = call = asyncio.ensure_future(self._fetch(key))
            call.add_done_callback(lambda done: self._keep(key, done))
        return await asyncio.shield(self._calls[key])

    async def best_effort(self, key: str, max_age_seconds: float) -> T | None:
        """As `get`, but when Slack fails or is slow: its last answer, if there is one."""
        with suppress(CorvidError, TimeoutError):
            async with asyncio.timeout(_PATIENCE_SECONDS):
                return await self.get(key, max_age_seconds)
        known = self._answers.get(key)
        return known[1] if known else None

    def drop(self, key: str) -> None:
        """Forget the answer, and any that is on its way, since both predate a change."""
        self._answers.pop(key, None)
        self._calls.pop(key, None)

    def _keep(self, key: str, call: asyncio.Task[T]) -> None:
        succeeded = not call.cancelled() and call.exception() is None
        if self._calls.get(key) is call:
            del self._calls[key]
            if succeeded:
                self._answers[key] = (time.monotonic(), call.result())
