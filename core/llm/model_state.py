"""One model at one endpoint, with what its responses have taught so far."""

import time

from core.llm.engine import Engine, Fault
from core.llm.limiter import Limiter
from core.llm.providers import GROQ_FREE_DAILY_TOKENS, GROQ_FREE_MINUTE_TOKENS
from core.llm.targets import Endpoint, Target

# Token counts are estimates, so stay this far inside a limit that the provider counts exactly.
SAFE_SHARE = 0.92
FAULT_SECONDS = 60.0


class ModelState:
    def __init__(self, endpoint: Endpoint, engine: Engine) -> None:
        self.engine = engine
        self.limiter = Limiter(endpoint)
        self.needs_cap = False  # it counts an answer of its own choosing when a call sets none
        self._fault: Fault | None = None
        self._is_groq = endpoint.provider == "groq"
        self._failed_at = 0.0
        self._named_limits: dict[str, int] = {}

    def token_ceiling(self, target: Target) -> int:
        """The most tokens that one call can hold, prompt and answer together."""
        told = [self._minute_tokens, self._named_limits.get("overflow")]
        return min([target.context_limit, *(int(limit * SAFE_SHARE) for limit in told if limit)])

    @property
    def daily_tokens(self) -> int | None:
        free = self._is_groq and self._minute_tokens == GROQ_FREE_MINUTE_TOKENS
        return self._named_limits.get("quota") or (GROQ_FREE_DAILY_TOKENS if free else None)

    @property
    def fault(self) -> Fault | None:
        """Why its latest call failed. It lapses, since an idle model cannot show recovery."""
        return self._fault if time.monotonic() - self._failed_at < FAULT_SECONDS else None

    def learn(self, fault: Fault) -> None:
        if fault.limit:
            self._named_limits[fault.kind] = fault.limit

    def answered(self) -> None:
        self._fault = None

    def gave_up(self, fault: Fault) -> None:
        # The other kinds say something about one request, and nothing about the model.
        if fault.kind in ("down", "silent", "bad_key", "quota", "missing"):
            self._fault, self._failed_at = fault, time.monotonic()

    @property
    def _minute_tokens(self) -> int | None:
        return self.limiter.minute_tokens or self._named_limits.get("too_large")
