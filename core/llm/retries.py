"""What to do after a fault that a wait, or another key, may cure."""

import asyncio
import logging
import random

from core.llm.engine import Fault
from core.llm.limiter import Limiter

log = logging.getLogger(__name__)

MOST_RETRIES = 5
FIRST_BACKOFF_SECONDS = 0.2
LONGEST_BACKOFF_SECONDS = 2.0
# A rate limit lasts longer than a hiccup, so its backoff is this many times as long.
RATE_LIMIT_FACTOR = 4
QUOTA_REST_SECONDS = 600.0
LONGEST_RETRY_AFTER_SECONDS = 20.0


class Retries:
    def __init__(self, limiter: Limiter, most: int = MOST_RETRIES) -> None:
        self._limiter = limiter
        self._most = most
        self._made = 0

    async def recover(self, fault: Fault, key: str) -> None:
        """Return once it is worth asking the limiter again, or raise the fault."""
        log.info("A model call failed: %s", fault.kind)
        if fault.kind == "bad_key" and self._limiter.refuse(key):
            return
        backoff = min(FIRST_BACKOFF_SECONDS * 2**self._made, LONGEST_BACKOFF_SECONDS)
        backoff *= random.uniform(0.5, 1.0)
        if fault.kind in ("limited", "quota"):
            daily = fault.kind == "quota"
            unsaid = QUOTA_REST_SECONDS if daily else backoff * RATE_LIMIT_FACTOR
            seconds = unsaid if fault.retry_after is None else fault.retry_after
            self._limiter.rest(key, seconds, out_of_quota=daily)
        elif fault.kind != "down" or (fault.retry_after or 0) > LONGEST_RETRY_AFTER_SECONDS:
            raise fault
        if self._made >= self._most:
            raise fault
        self._made += 1
        if fault.kind == "down":
            await asyncio.sleep(fault.retry_after or backoff)
