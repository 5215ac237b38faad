"""One model at one endpoint, with what its responses have taught so far."""

import asyncio
import time
from collections.abc import Iterable

from core.llm.engine import Engine, Fault
from core.llm.limiter import Limiter
from core.llm.targets import Endpoint, Target

# Token counts are estimates, so stay this far inside a limit that the provider counts exactly.
SAFE_SHARE = 0.92
FAULT_SECONDS = 60.0
# A server can be restarted with another window.
WINDOW_SECONDS = 300.0


class ModelState:
    def __init__(
        self, endpoint: Endpoint, model: str, engine: Engine, siblings: Iterable["ModelState"]
    ) -> None:
        """`siblings` is a live view of the endpoint's models, which share an account."""
        self.engine = engine
        self.limiter = Limiter(endpoint)
        self.window: int | None = None  # as the server reports it
        self.needs_cap = False  # it counts an answer of its own choosing when a call sets none
        self._model = model
        self._preset = endpoint.preset
        self._siblings = siblings
        self._fault: Fault | None = None
        self._failed_at = 0.0
        self._has_answered = False
        self._named_limits: dict[str, int] = {}
        self._window_expires_at = 0.0
        self._asking = asyncio.Lock()

    async def ask_window(self) -> None:
        async with self._asking:
            if time.monotonic() >= self._window_expires_at:
                self.window = await self.engine.context_window(self._model) or self.window
                self._window_expires_at = time.monotonic() + WINDOW_SECONDS

    def token_ceiling(self, target: Target) -> int:
        """The most tokens that one call can hold, prompt and answer together."""
        reported = int(self.window * SAFE_SHARE) if self.window else self._preset.context_limit
        enforced = [self.minute_tokens, self._named_limits.get("overflow")]
        safe = [int(limit * SAFE_SHARE) for limit in enforced if limit]
        return min([target.context_limit or reported, *safe])

    @property
    def minute_tokens(self) -> int | None:
        """Until its own first response, a model is on the free tier if its account's others are."""
        if (told := self._told_minute_tokens) or not (tier := self._preset.free_tier):
            return told
        is_free = any(one._told_minute_tokens == tier.minute_tokens for one in self._siblings)
        return tier.minute_tokens if is_free else None

    @property
    def daily_tokens(self) -> int | None:
        tier = self._preset.free_tier
        free = tier.daily_tokens if tier and self.minute_tokens == tier.minute_tokens else None
        return self._named_limits.get("quota") or free

    @property
    def fault(self) -> Fault | None:
        """Why its latest call failed. It lapses, since an idle model cannot show recovery."""
        return self._fault if time.monotonic() - self._failed_at < FAULT_SECONDS else None

    def learn(self, fault: Fault) -> None:
        if fault.limit:
            self._named_limits[fault.kind] = fault.limit

    def answered(self) -> None:
        if self.window is None and not self._has_answered:
            self._window_expires_at = 0.0  # The server is up now, and the model is loaded.
        self._fault, self._has_answered = None, True

    def gave_up(self, fault: Fault) -> None:
        # The other kinds say something about one request, and nothing about the model.
        if fault.kind in ("down", "silent", "bad_key", "quota", "missing"):
            self._fault, self._failed_at = fault, time.monotonic()

    @property
    def _told_minute_tokens(self) -> int | None:
        return self.limiter.minute_tokens or self._named_limits.get("too_large")
