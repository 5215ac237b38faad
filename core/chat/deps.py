"""The parts that intake, turns and commands use."""

from typing import Protocol

from core.agent.deps import AgentDeps


class ChatDeps(AgentDeps, Protocol):
    """All that the agent uses."""
