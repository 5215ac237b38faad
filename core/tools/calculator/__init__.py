"""Arithmetic as people write it. The text is parsed here, and never run as code."""

from typing import Annotated

from core.plugin.tool import tool
from core.tools.calculator.arithmetic import format_number
from core.tools.calculator.parser import evaluate


@tool(gives="figure", status="Calculating")
def calculator(
    expression: Annotated[str, "Such as (2+3)^2, 15% of 80, sqrt(2), sin(30°), ln(5), mean(1, 2)"],
) -> str:
    """Calculate an arithmetic expression exactly."""
    return format_number(evaluate(expression))
