"""Adds the workspace tools when they are turned on."""

from core.plugin.feature import Feature
from core.tools.deps import ToolDeps


def feature(deps: ToolDeps) -> Feature:
    if not deps.settings.workspace.enabled:
        return Feature()
    from core.tools.workspace.tools import workspace_tools

    return Feature(tools=workspace_tools(deps.settings.workspace))
