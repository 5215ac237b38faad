"""Adds the workspace tools when they are turned on."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from sqlmodel import Session

from core.plugin.feature import Feature
from core.tools.deps import ToolDeps


def _erase_copies(deps: ToolDeps, session: Session, ids: Sequence[str]) -> None:
    from core.tools.workspace.attachments import erase_copies

    erase_copies(deps, session, ids)


def feature(deps: ToolDeps) -> Feature:
    # Copies of attachments are still there after the workspace is turned off.
    erasing = Feature(erasers={"copy": partial(_erase_copies, deps)}, outlive_edits=["copy"])
    if not deps.settings.workspace.enabled:
        return erasing
    from core.tools.workspace.attachments import copy_in
    from core.tools.workspace.tools import send_workspace_file, workspace_tools

    tools = [*workspace_tools(deps.settings.workspace), send_workspace_file(deps)]
    return replace(erasing, tools=tools, take_upload=partial(copy_in, deps))
