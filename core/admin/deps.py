"""The parts that admins' queries and jobs use."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

from core.knowledge.deps import KnowledgeDeps
from core.memory.deps import MemoryDeps

if TYPE_CHECKING:
    from core.plugin.tool_registry import ToolRegistry
    from core.types.messages import Message


class AdminDeps(MemoryDeps, KnowledgeDeps, Protocol):
    @property
    def tools(self) -> ToolRegistry: ...

    async def queue_turn(self, message: Message) -> str | None:
        """Commit a turn. Returns its id, or None if the message is a duplicate."""
