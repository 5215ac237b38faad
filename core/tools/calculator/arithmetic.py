"""The calculator's operations: exact where they can be, and bounded before they start."""

import math
import operator
import statistics
from collections.abc import Callable
from decimal import Context, Decimal
from fractions import Fraction
from functools import reduce
from typing import Any

from core.plugin.tool_context import ToolError

Number = Fraction | float

MAX_DIGITS = 3900
_MAX_BITS = int(MAX_DIGITS * math.log2(10))
_PRECISE = Context(prec=40)


class Percent(Fraction):
    """A percentage, which `+` and `-` take as a share of their left side: 200 + 10% is 220."""


def _too_large() -> ToolError:
    return ToolError(f"The result is too large: the limit is {MAX_DIGITS:,} digits.")


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _decimal(value: Number, context: Context = _PRECISE) -> Decimal:
    return context.divide(*value.as_integer_ratio())


def _log10(value: Number) -> float:
    return float(_PRECISE.log10(_decimal(value).copy_abs()))


def bounded(value: Number | int) -> Number:
    """Every intermediate result passes through here, so no later step can be slow."""
    if isinstance(value, int):
        value = Fraction(value)
    if isinstance(value, float):
        if not math.isfinite(value):
            raise OverflowError
    elif _bits(value) > _MAX_BITS:
        magnitude = _log10(value)
        if magnitude > MAX_DIGITS - 1:
            raise _too_large()
        return Fraction(_decimal(value)) if abs(magnitude) < 15 else float(value)
    return value


def _whole(value: Number) -> int:
    if value != int(value):
        raise ToolError(f"A whole number is needed, not {format_number(value)}.")
    return int(value)


def power(base: Number, exponent: Number) -> Number:
    if base and _log10(base) * exponent > MAX_DIGITS:
        raise _too_large()
    if isinstance(base, Fraction) and isinstance(exponent, Fraction):
        if exponent.denominator == 1 and _bits(base) * abs(exponent) <= 4 * _MAX_BITS:
            return base**exponent.numerator
        if base < 0 and exponent.denominator % 2:  # An odd root of a negative number is real.
            return power(-base, exponent) * (-1 if exponent.numerator % 2 else 1)
    if base > 0:  # A float's error in the base would grow with the exponent.
        return float(_PRECISE.power(_decimal(base), _decimal(exponent)))
    return math.pow(base, exponent)


def _root(value: Number, degree: Number = Fraction(2)) -> Number:
    approximate = power(value, 1 / degree)
    nearest = Fraction(round(approximate))
    return nearest if degree > 1 and power(nearest, degree) == value else approximate


def _permutations(total: Number, chosen: Number | None = None) -> int:
    count = _whole(total if chosen is None else chosen)
    if 0 < count <= total and count * (_log10(total) - math.log10(math.e)) > MAX_DIGITS:
        raise _too_large()
    return math.perm(_whole(total), count)


def _combinations(total: Number, chosen: Number) -> int:
    fewer = min(_whole(chosen), _whole(total - chosen))
    if fewer > 0 and fewer * _log10(total / fewer) > MAX_DIGITS:
        raise _too_large()
    return math.comb(_whole(total), _whole(chosen))


def _round(value: Number, places: Number = Fraction(0)) -> Number:
    """Halves go away from zero, as at school and in spreadsheets."""
    scale = Fraction(10) ** max(-MAX_DIGITS, min(_whole(places), MAX_DIGITS))
    rounded = math.floor(abs(Fraction(str(value))) * scale + Fraction(1, 2)) / scale
    return -rounded if value < 0 else rounded


def _logarithm(value: Number, base: Number = 10) -> float:
    if value <= 0 or base <= 0:
        raise ValueError
    if _decimal(base) == 1:
        raise ZeroDivisionError
    # Dividing two floats would put log(125, 5) just under 3.
    return float(_PRECISE.divide(_PRECISE.ln(_decimal(value)), _PRECISE.ln(_decimal(base))))


def _wave(function: Callable[[Number], float]) -> Callable[[Number], float]:
    """Pi is inexact, which would leave sin(pi) at 1.2e-16."""

    def snapped(angle: Number) -> float:
        value = function(angle)
        return 0.0 if abs(value) < min(math.fabs(angle) * 1e-15, 1e-9) else value

    return snapped


def _without_noise(total: Number, part: Number) -> Number:
    """Floats that cancel leave a trace: sqrt(2)^2 - 2 would be 4.4e-16."""
    return 0.0 if isinstance(total, float) and abs(total) < math.fabs(part) * 1e-15 else total


def _share(combine: Callable[[Any, Any], Number]) -> Callable[[Number, Number], Number]:
    def apply(left: Number, right: Number) -> Number:
        if not isinstance(right, Percent):
            return _without_noise(combine(left, right), left)
        if isinstance(left, Percent):
            return Percent(combine(left, right))
        return combine(left, left * right)

    return apply


def _fold(combine: Callable[[Any, Any], Any]) -> Callable[[list[Number]], Number]:
    return lambda values: reduce(lambda left, right: bounded(combine(left, right)), values)


_sine, _cosine = _wave(math.sin), _wave(math.cos)

CONSTANTS = {"pi": math.pi, "tau": math.tau, "e": math.e}
SUMS: dict[str, Callable[..., Any]] = {"+": _share(operator.add), "-": _share(operator.sub)}
PRODUCTS: dict[str, Callable[..., Any]] = {
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "mod": operator.mod,
    "off": lambda discount, price: price * (1 - discount),
    "choose": _combinations,
}
SUFFIXES: dict[str, Callable[..., Any]] = {
    "!": _permutations,
    "%": lambda value: Percent(value / 100),
    "°": math.radians,
}
# These take any number of arguments.
LIST_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "min": min,
    "max": max,
    "sum": _fold(operator.add),
    "prod": _fold(operator.mul),
    "median": statistics.median,
    **dict.fromkeys(
        ("mean", "avg", "average"), lambda values: _fold(operator.add)(values) / len(values)
    ),
    **dict.fromkeys(("stdev", "std"), lambda values: statistics.stdev(map(float, values))),
    "variance": lambda values: statistics.variance(map(float, values)),
    "hypot": lambda values: math.hypot(*values),
    "gcd": lambda values: math.gcd(*map(_whole, values)),
    "lcm": _fold(lambda left, right: math.lcm(_whole(left), _whole(right))),
}
PAIR_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "pow": power,
    "mod": operator.mod,
    "root": _root,
    "atan2": math.atan2,
    **dict.fromkeys(("comb", "ncr"), _combinations),
    **dict.fromkeys(("perm", "npr"), _permutations),
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sqrt": lambda value: _root(value),
    "cbrt": lambda value: _root(value, Fraction(3)),
    "abs": abs,
    "round": _round,
    "int": math.trunc,
    "factorial": lambda value: _permutations(value),
    "ln": lambda value: _logarithm(value, math.e),
    "log": _logarithm,
    "log10": lambda value: _logarithm(value),
    "log2": lambda value: _logarithm(value, 2),
    "sin": _sine,
    "cos": _cosine,
    "tan": lambda angle: _sine(angle) / _cosine(angle),
    **{name: getattr(math, name) for name in ("floor", "ceil", "trunc", "exp", "degrees")},
    **{name: getattr(math, name) for name in ("radians", "sinh", "cosh", "tanh")},
    **{
        f"{arc}{name}": getattr(math, f"a{name}")
        for arc in ("a", "arc")
        for name in ("sin", "cos", "tan")
    },
    **PAIR_FUNCTIONS,
}


def format_number(value: Number, digits: int = 15) -> str:
    """Exact whole numbers and short decimals in full; the rest to so many significant digits."""
    if isinstance(value, Fraction) and value.denominator == 1:
        return str(value.numerator)
    is_short_decimal = isinstance(value, Fraction) and 10**20 % value.denominator == 0
    context = Context(prec=_PRECISE.prec if is_short_decimal else digits)
    rounded = context.normalize(_decimal(value, context))
    return f"{rounded:f}" if -10 < rounded.adjusted() < max(context.prec, 15) else f"{rounded:e}"
