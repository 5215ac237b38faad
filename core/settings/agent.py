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
    max_iterations: int = Field(
        default=4, ge=1, description="Model calls in the loop. The last one must answer."
    )
    max_tool_rounds: int = Field(default=2, ge=0, description="Rounds of tool calls in the loop.")
    history_tokens: int = Field(
        default=400,
        ge=0,
        description="Tokens of recent turns in a prompt. The latest turn may take more.",
    )
    memory_tokens: int = Field(default=250, ge=0, description="Tokens of memories in a prompt.")
