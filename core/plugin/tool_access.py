"""Who may use a tool. The answer depends on the caller and the settings, never on the model."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from core.plugin.tool import Tool
from core.settings.tools import ToolSettings
from core.types.audience import Caller


def is_named(tool: Tool, rules: Iterable[str]) -> bool:
    """Whether one of the rules is the tool's name, its group or a pattern that fits its name."""
    name = tool.name.lower()
    return any(rule.lower() == tool.group or fnmatchcase(name, rule.lower()) for rule in rules)


def refusal(tool: Tool, caller: Caller, settings: ToolSettings) -> str | None:
    """Why the caller can't use the tool, as the end of a sentence, or None if they can."""
    if is_named(tool, settings.off):
        return "is turned off"
    if not caller.is_admin:
        if tool.group == "workspace" or is_named(tool, settings.admins_only):
            return "is for admins only"
        if not _meets(tool, settings.roles, set(caller.sender.roles)):
            return "is limited to certain roles"
    is_operator = caller.is_admin and caller.place.platform == "terminal"
    if not is_operator and not _meets(tool, settings.channels, caller.place.ids):
        return "is limited to certain channels"
    return _group_refusal(tool, caller)


def _meets(tool: Tool, limits: dict[str, list[str]], held: set[str]) -> bool:
    return all(held.intersection(ids) for rule, ids in limits.items() if is_named(tool, [rule]))


def _group_refusal(tool: Tool, caller: Caller) -> str | None:
    if tool.group in ("mcp", "documents") and not (caller.scope.trusted or tool.follows_scope):
        return "is not open to guests, or where outsiders can read"
    if tool.group == "memory" and not caller.remembers:
        return "needs memory, which is off here"
    if tool.group == "web" and caller.in_help_desk:
        return "is off in this channel, which answers from its documents"
    return None
