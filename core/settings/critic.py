"""Settings for the model critic."""

from typing import Literal

from pydantic import Field

from core.settings.section import Section


class CriticSettings(Section):
    """The `reflection` model's review. The model-free grounding check always runs."""

    review: Literal["auto", "always", "never"] = Field(
        "auto",
        description="Whether the model reviews answers. `auto` does unless the model is small, "
        "since a small model's scores are slow and mean little.",
    )
    sample_rate: float = Field(
        0.1, ge=0, le=1, description="The share of direct answers that are scored after the reply."
    )
