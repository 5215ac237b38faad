"""Converts between units, named as people type them."""

import re
from itertools import product
from typing import Annotated, Any

from pydantic import WithJsonSchema

from core.plugin.tool import tool
from core.plugin.tool_context import ToolError
from core.plugin.tool_limits import check_length
from core.tools.calculator.arithmetic import format_number
from core.tools.calculator.parser import evaluate
from core.tools.units import Reading, quantity, readings

_DIGITS = 7
_MAX_CHARACTERS = 100
_PART = re.compile(r"""((?:^-)?\d[\d.,/ ]*)([^\W\d]+|['"′″’”]+)\.?[ ,]*(?:and )?""")
_FEET_AND_INCHES = re.compile(r"(?:feet|foot|ft)(?: and | ?[&+/,-] ?| )(?:inch(?:es)?|in)", re.I)
_CURRENCIES = re.compile(
    r"[$€£¥₹]|\b(?:usd|eur|gbp|jpy|cad|aud|chf|cny|inr|btc|dollars?|euros?|yen|rupees?)\b", re.I
)


@tool(gives="figure", status="Converting")
def unit_converter(
    # Models are asked for a number, and forgiven "1 1/2" or "5 ft 11 in".
    value: Annotated[str, WithJsonSchema({"type": "number"})],
    from_unit: str,
    to_unit: str,
) -> str:
    """Convert a value between units of measure, temperatures included. Not currencies."""
    for argument in (value, from_unit, to_unit):
        check_length("value or unit", argument, _MAX_CHARACTERS)
    if _CURRENCIES.search(f"{from_unit} {to_unit}"):
        raise ToolError("Currencies are not units. Look up the rate, then use the calculator.")
    in_feet = _FEET_AND_INCHES.fullmatch(to_unit.strip())
    try:
        parts = [
            _convert(amount, unit, "inch" if in_feet else to_unit)
            for amount, unit in _amounts(value.strip(), from_unit)
        ]
        total = sum(amount for amount, _, _ in parts)
        if in_feet:
            feet, inches = divmod(round(abs(total), 2), 12)
            return f"{'-' * (total < 0)}{feet:.0f} ft {inches:.4g} in"
        _, source, target = parts[0]
        # A whole part is never rounded: 1 GiB is 1073741824 bytes.
        digits = min(15, max(_DIGITS, len(str(int(abs(total))))))
        assumed = ", ".join(dict.fromkeys(side.note for side in (source, target) if side.note))
        answer = f"{format_number(total, digits)} {to_unit.strip()}"
    except (OverflowError, ZeroDivisionError):
        raise ToolError("The result is too large to convert.") from None
    except (TypeError, ValueError):  # from logarithmic units, such as decibels
        raise ToolError(f"Can't convert {value} {from_unit} to {to_unit}.") from None
    return f"{answer} ({assumed})" if assumed else answer


def _amounts(value: str, unit: str) -> list[tuple[float, str]]:
    """One amount with its unit, or several for a value such as 5 ft 11 in."""
    value = re.sub(r"""((?:['′’]|ft|f[eo]+t) ?[\d.]+)$""", r'\1"', value)
    try:
        return [(float(evaluate(value)), unit)]
    except ToolError as error:
        parts = _PART.findall(value)
        if not parts or _PART.sub("", value):
            raise ToolError(f"The value {value!r} is not a usable number. {error}") from None
        sign = -1 if value.startswith("-") else 1
        return [(sign * abs(float(evaluate(amount))), name) for amount, name in parts]


def _convert(amount: float, from_unit: str, to_unit: str) -> tuple[float, Reading, Reading]:
    """Take the likeliest readings that fit each other: "oz" is a volume next to "ml"."""
    sources, targets = readings(from_unit), readings(to_unit)
    pairs = list(product(sources, targets))
    for source, target in pairs:
        if source.kind == target.kind:
            return _in_units(quantity(amount * source.scale, source.unit), target), source, target
    for source, target in pairs:
        # Litres per 100 km cancel down to an area, and are the inverse of miles per gallon.
        is_per_100 = 100 in (round(1 / source.scale), round(1 / target.scale))
        if is_per_100 and {source.kind, target.kind} == {"fuel economy", "area"}:
            inverse = 1 / quantity(amount * source.scale, source.unit)
            return _in_units(inverse, target), source, target
    kinds = {sources[0].kind, targets[0].kind}
    hint = " That needs the substance's density." if kinds == {"mass", "volume"} else ""
    raise ToolError(
        f"Can't convert {from_unit} ({sources[0].kind}) to {to_unit} ({targets[0].kind}).{hint}"
    )


def _in_units(measure: Any, target: Reading) -> float:
    if target.kind != "temperature":
        return float(measure.to(target.unit).magnitude / target.scale)
    if measure.to("kelvin").magnitude < -1e-9:
        raise ToolError("That temperature is below absolute zero.")
    # The scales' offsets leave rounding noise where the answer is zero.
    return round(float(measure.to(target.unit).magnitude), 9)
