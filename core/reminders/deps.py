"""The parts that reminders use."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

from core.work.rechecking import RecheckDeps

if TYPE_CHECKING:
    from core.access.directory import Directory
    from core.base.clock import Clock
    from core.delivery.sending import Delivery
    from core.plugin.tool_registry import ToolRegistry
    from core.types.messages import Message
    from core.types.outlet import Outlet


class ReminderDeps(RecheckDeps, Protocol):
    @property
    def clock(self) -> Clock: ...
    @property
    def directory(self) -> Directory: ...
    @property
    def delivery(self) -> Delivery: ...
    @property
    def outlets(self) -> dict[str, Outlet]: ...
    @property
    def tools(self) -> ToolRegistry: ...

    async def queue_turn(self, message: Message) -> str | None:
        """Commit a turn. Returns its id, or None if the message is a duplicate."""
