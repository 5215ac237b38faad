"""Adds the workspace tools when they are turned on."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from core.features import Feature
from core.tools.definition import Tool

if TYPE_CHECKING:
    from core.services import Services


def _tools(services: "Services") -> Sequence[Tool]:
    if not services.settings.workspace.enabled:
        return ()
    from core.tools.workspace.tools import workspace_tools

    return workspace_tools(services.settings.workspace)


FEATURE = Feature(tools=_tools)
