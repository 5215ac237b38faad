"""Settings of a turn."""

from pydantic import Field

from core.settings.section import Section


class AgentSettings(Section):
    """How a turn is answered."""

    system_prompt: str | None = Field(
        default=None, description="Replaces the built-in description of who Corvid is."
    )
    context_tokens: int = Field(
        default=48_000,
        ge=1000,
        description="The most in one prompt, where the model and its provider allow that much.",
    )
    max_tool_rounds: int | None = Field(
        default=None,
        ge=0,
        description="Rounds of tool calls in a turn: 25, or 2 for a small model.",
    )
    max_iterations: int | None = Field(
        default=None,
        ge=1,
        description="Model calls in the loop, of which the last must answer. Follows the rounds.",
    )
    history_tokens: int | None = Field(
        default=None, ge=0, description="The most for earlier turns, in place of half of a prompt."
    )
    memory_tokens: int | None = Field(
        default=None, ge=0, description="The most for memories, in place of up to 600."
    )
