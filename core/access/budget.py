"""Daily token budgets, and what Corvid goes without as they run low."""

import logging
from datetime import datetime, time, timedelta
from enum import IntEnum
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from core.base.clock import Clock
from core.settings import Settings
from core.store import usage
from core.store.database import Database, DatabaseUnavailable
from core.types.audience import Caller
from core.types.llm import Completion, Request
from core.types.messages import CHAT_PLATFORMS

if TYPE_CHECKING:
    from core.llm.models import Models

log = logging.getLogger(__name__)


class BudgetLevel(IntEnum):
    """Each level includes those before it."""

    NONE = 0
    NO_CRITIC = 1
    NO_BACKGROUND = 2  # extraction waits, and research is declined
    FALLBACK_MODEL = 3
    NO_MODEL = 4


_BEGINS_BELOW = (
    (0.08, BudgetLevel.FALLBACK_MODEL),
    (0.15, BudgetLevel.NO_BACKGROUND),
    (0.3, BudgetLevel.NO_CRITIC),
)


class Budget:
    def __init__(self, db: Database, clock: Clock, settings: Settings, models: "Models") -> None:
        self._db = db
        self._clock = clock
        self._settings = settings
        self._models = models

    async def record(self, request: Request, completion: Completion) -> None:
        today = self._clock.now().date()
        try:
            await self._db.call(usage.record, today, request, completion)
        except DatabaseUnavailable:
            log.warning("A model call went uncounted, because the database is unavailable.")

    async def spent(self, identities: list[str], model: str = "") -> int:
        today = self._clock.now().date()
        return await self._db.call(usage.tokens_spent, today, identities, model)

    def allowance(self, caller: Caller) -> int:
        """The person's tokens a day; 0 if there is no limit."""
        limited = caller.sender.platform in CHAT_PLATFORMS and not caller.is_admin
        allowance = self._settings.limits.daily_tokens_per_person if limited else 0
        # On a free tier, nobody may use up the fallback model's day as well.
        return min(allowance, self._models.profile("action").daily_tokens or allowance)

    async def is_spent(self, caller: Caller) -> bool:
        allowance = self.allowance(caller)
        return bool(allowance) and await self.spent(list(caller.scope.owners)) >= allowance

    async def level(self) -> BudgetLevel:
        own = await self._share_left(self._settings.limits.daily_tokens)
        if own <= 0:
            return BudgetLevel.NO_MODEL
        # The provider's figure is an estimate, so only its own refusal ends the day.
        left = min(own, await self._providers_share_left())
        return next((level for share, level in _BEGINS_BELOW if left < share), BudgetLevel.NONE)

    def renews_at(self) -> datetime:
        now = self._clock.now()
        return datetime.combine(now.date() + timedelta(days=1), time(), now.tzinfo)

    def renewal(self, caller: Caller) -> str:
        """When budgets renew, on the caller's clock."""
        return f"{self.renews_at().astimezone(ZoneInfo(caller.timezone)):%H:%M} ({caller.timezone})"

    async def _providers_share_left(self) -> float:
        models = self._models
        profile = models.profile("action")
        return min(models.quota_left(), await self._share_left(profile.daily_tokens, profile.name))

    async def _share_left(self, daily_tokens: int | None, model: str = "") -> float:
        return 1 - await self.spent([usage.EVERYONE], model) / daily_tokens if daily_tokens else 1
