"""The parts that admins' queries and jobs use."""

from typing import Protocol

from core.chat.deps import ChatDeps


class AdminDeps(ChatDeps, Protocol):
    """All that chat uses, since the dashboard has a chat of its own."""
