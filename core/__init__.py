"""Corvid's core. Only the names in `__all__` are public: they are what a tool package needs."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from core.plugin.tool import tool
    from core.plugin.tool_context import ToolContext, ToolError, ToolOutput
    from core.types.events import Evidence

__all__ = ["Evidence", "ToolContext", "ToolError", "ToolOutput", "tool"]

_HOMES = {"Evidence": "core.types.events", "tool": "core.plugin.tool"}


def __getattr__(name: str) -> object:
    """Import on first use, which keeps `corvid --help` quick."""
    if name not in __all__:
        raise AttributeError(f"module 'core' has no attribute {name!r}")
    return getattr(import_module(_HOMES.get(name, "core.plugin.tool_context")), name)
