"""The parts that intake, turns and commands use."""

from typing import Protocol

from core.agent.deps import AgentDeps
from core.live_settings.service import LiveSettings
from core.telemetry.tracing import Tracing
from core.work.health import Health


class ChatDeps(AgentDeps, Protocol):
    @property
    def health(self) -> Health: ...
    @property
    def live_settings(self) -> LiveSettings: ...
    @property
    def tracing(self) -> Tracing: ...
