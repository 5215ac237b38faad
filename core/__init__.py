"""Corvid's core. Only the names in `__all__` are public: they are what a tool package needs."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from core.events import Evidence
    from core.tools.base import ToolContext, ToolError, ToolOutput
    from core.tools.definition import tool

__all__ = ["Evidence", "ToolContext", "ToolError", "ToolOutput", "tool"]

_HOMES = {"Evidence": "core.events", "tool": "core.tools.definition"}


def __getattr__(name: str) -> object:
    """Import on first use, which keeps `corvid --help` quick."""
    if name not in __all__:
        raise AttributeError(f"module 'core' has no attribute {name!r}")
    return getattr(import_module(_HOMES.get(name, "core.tools.base")), name)
