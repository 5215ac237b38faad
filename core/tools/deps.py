"""The parts that the built-in tools use, beyond their `ToolContext`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from core.delivery.sending import Delivery
    from core.settings import Settings
    from core.store.database import Database
    from core.types.audience import Scope
    from core.types.events import Evidence


class ToolDeps(Protocol):
    @property
    def db(self) -> Database: ...
    @property
    def delivery(self) -> Delivery: ...
    @property
    def settings(self) -> Settings: ...

    async def recall(self, scope: Scope, query: str, limit: int) -> list[Evidence]:
        """The memories that bear on a query."""
