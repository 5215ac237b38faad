"""Settings for the index of the team's chat."""

from pydantic import Field

from core.settings.section import Section


class HistorySettings(Section):
    """The index of the team's chat, which `admin history on` starts."""

    index_all: bool = Field(
        default=False,
        description="Start indexing each channel that Corvid can read, with a notice there, "
        "unless an admin turned it off. Only `admin history off` stops and erases.",
    )
    retention_days: int = Field(
        default=0, ge=0, description="Indexed messages are erased at this age. 0 keeps them."
    )
