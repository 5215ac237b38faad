"""Settings of what Corvid remembers."""

from pydantic import Field

from core.settings.section import Section


class MemorySettings(Section):
    """Learning and tidying. An admin turns memory off by place."""

    extraction_delay_seconds: float = Field(
        default=120,
        ge=0,
        description="How long a message waits for others to share its fact extraction call.",
    )
    max_per_person: int = Field(
        default=10_000,
        ge=1,
        description="Beyond this, a person's least useful memories are pruned.",
    )
