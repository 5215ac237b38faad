"""Daily token budgets, and what Corvid goes without as they run low."""

import logging
from datetime import datetime, time, timedelta
from enum import IntEnum
from typing import TYPE_CHECKING

from core.audience import Caller
from core.llm.types import Completion, Request
from core.messages import CHAT_PLATFORMS
from core.store import usage
from core.store.database import DatabaseUnavailable

if TYPE_CHECKING:
    from core.services import Services

log = logging.getLogger(__name__)


class Thrift(IntEnum):
    """Each level includes those before it."""

    NONE = 0
    NO_CRITIC = 1
    NO_BACKGROUND = 2  # extraction waits, and research is declined
    FALLBACK_MODEL = 3
    NO_MODEL = 4


_BEGINS_BELOW = (
    (0.08, Thrift.FALLBACK_MODEL),
    (0.15, Thrift.NO_BACKGROUND),
    (0.3, Thrift.NO_CRITIC),
)


class Budget:
    def __init__(self, services: "Services") -> None:
        self._services = services
        self._limits = services.settings.limits

    async def record(self, request: Request, completion: Completion) -> None:
        today = self._services.clock.now().date()
        try:
            await self._services.db.call(usage.record, today, request, completion)
        except DatabaseUnavailable:
            log.warning("A model call went uncounted, because the database is unavailable.")

    async def spent(self, identities: list[str], model: str = "") -> int:
        today = self._services.clock.now().date()
        return await self._services.db.call(usage.tokens_spent, today, identities, model)

    def allowance(self, caller: Caller) -> int:
        """The person's tokens a day; 0 if there is no limit."""
        limited = caller.sender.platform in CHAT_PLATFORMS and not caller.is_admin
        return self._limits.daily_tokens_per_person if limited else 0

    async def is_spent(self, caller: Caller) -> bool:
        allowance = self.allowance(caller)
        return bool(allowance) and await self.spent(list(caller.scope.owners)) >= allowance

    async def thrift(self) -> Thrift:
        own = await self._share_left(self._limits.daily_tokens)
        if own <= 0:
            return Thrift.NO_MODEL
        # The provider's figure is an estimate, so only its own refusal ends the day.
        left = min(own, await self._providers_share_left())
        return next((level for share, level in _BEGINS_BELOW if left < share), Thrift.NONE)

    def renews_at(self) -> datetime:
        now = self._services.clock.now()
        return datetime.combine(now.date() + timedelta(days=1), time(), now.tzinfo)

    async def _providers_share_left(self) -> float:
        models = self._services.models
        profile = models.profile("action")
        return min(models.quota_left(), await self._share_left(profile.daily_tokens, profile.name))

    async def _share_left(self, daily_tokens: int | None, model: str = "") -> float:
        return 1 - await self.spent([usage.EVERYONE], model) / daily_tokens if daily_tokens else 1
