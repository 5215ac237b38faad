"""The parts that intake, turns and commands use."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

from core.agent.deps import AgentDeps

if TYPE_CHECKING:
    from core.plugin.feature import Feature


class ChatDeps(AgentDeps, Protocol):
    @property
    def features(self) -> list[Feature]: ...
