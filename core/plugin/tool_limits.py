"""The refusal of an argument that is too long."""

from core.plugin.tool_context import ToolError


def check_length(what: str, text: str, limit: int) -> None:
    """Checked here and not in the schema, where a limit would cost tokens in every prompt."""
    if len(text) > limit:
        raise ToolError(f"The {what} is too long: the limit is {limit:,} characters.")
