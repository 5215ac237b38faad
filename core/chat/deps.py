"""The parts that intake, turns and commands use."""

from typing import Protocol

from core.agent.deps import AgentDeps
from core.work.health import Health


class ChatDeps(AgentDeps, Protocol):
    @property
    def health(self) -> Health: ...
