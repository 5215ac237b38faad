"""The parts that the agent uses."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

from core.history.deps import HistoryDeps
from core.knowledge.deps import KnowledgeDeps
from core.memory.deps import MemoryDeps

if TYPE_CHECKING:
    from core.agent.router import Router
    from core.plugin.feature import Feature
    from core.plugin.tool_registry import ToolRegistry
    from core.types.events import Event
    from core.types.outlet import Outlet


class AgentDeps(MemoryDeps, KnowledgeDeps, HistoryDeps, Protocol):
    @property
    def features(self) -> list[Feature]: ...
    @property
    def router(self) -> Router: ...
    @property
    def tools(self) -> ToolRegistry: ...
    @property
    def outlets(self) -> dict[str, Outlet]: ...
    @property
    def watchers(self) -> dict[str, Callable[[Event], None]]: ...
