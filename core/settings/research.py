"""Settings of research runs."""

from pydantic import Field

from core.settings.section import Section


class ResearchSettings(Section):
    """How far a run may go. A retry counts as a step; searching the documents is no tool call."""

    task_steps: int = Field(
        default=12, ge=1, description="Steps of a run that an ordinary message starts."
    )
    task_tool_calls: int = Field(default=6, ge=0, description="Tool calls of such a run.")
    max_steps: int = Field(default=30, ge=1, description="Steps of a run under `research`.")
    max_tool_calls: int = Field(default=24, ge=0, description="Tool calls under `research`.")
