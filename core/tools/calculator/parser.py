"""The calculator's grammar, from the loosest binding (sums) to the tightest (a number)."""

from collections import deque
from fractions import Fraction

from core.plugin.tool_context import ToolError
from core.plugin.tool_limits import check_length
from core.text.number_words import SCALES
from core.tools.calculator.arithmetic import (
    CONSTANTS,
    FUNCTIONS,
    LIST_FUNCTIONS,
    PRODUCTS,
    SUFFIXES,
    SUMS,
    Number,
    bounded,
    power,
)
from core.tools.calculator.notation import tokens

MAX_CHARACTERS = 2000
_SCALES = SCALES | {"k": 10**3, "bn": 10**9}


def evaluate(expression: str) -> Number:
    check_length("expression", expression, MAX_CHARACTERS)
    try:
        return _Parser(tokens(expression)).whole()
    except ZeroDivisionError:
        raise ToolError("Division by zero: the result is undefined.") from None
    except OverflowError:
        raise ToolError("The result is too large to calculate.") from None
    except ValueError:
        raise ToolError("The result is undefined, or not a real number.") from None
    except RecursionError:
        raise ToolError("The expression is nested too deeply.") from None


class _Parser:
    def __init__(self, found: list[str]) -> None:
        self._tokens = deque(found)

    @property
    def _next(self) -> str:
        return self._tokens[0] if self._tokens else ""

    def _take(self, token: str) -> bool:
        return self._next == token and bool(self._tokens.popleft())

    def whole(self) -> Number:
        if not self._tokens:
            raise ToolError("The expression is empty.")
        value = self._sum()
        if self._tokens:
            raise self._unexpected()
        return value

    def _sum(self) -> Number:
        value = self._product()
        while self._next in SUMS:
            value = bounded(SUMS[self._tokens.popleft()](value, self._product()))
        return value

    def _product(self) -> Number:
        value = self._signed()
        while True:
            if self._next in PRODUCTS:
                value = bounded(PRODUCTS[self._tokens.popleft()](value, self._signed()))
            elif self._next == "(" or self._next in CONSTANTS or self._next in FUNCTIONS:
                value = bounded(value * self._signed())  # 2(3+4) and 2pi
            else:
                return value

    def _signed(self) -> Number:
        if self._take("-"):
            value = self._signed()
            return type(value)(-value)  # -10% is still a percentage
        if self._take("+"):
            return self._signed()
        base = self._suffixed()
        return bounded(power(base, self._signed())) if self._take("^") else base

    def _suffixed(self) -> Number:
        value = self._operand()
        while self._next in SUFFIXES or self._next in _SCALES:
            suffix = self._tokens.popleft()
            if suffix == self._next == "!":
                raise self._unexpected()  # 5!! is not (5!)!
            value = bounded(
                value * _SCALES[suffix] if suffix in _SCALES else SUFFIXES[suffix](value)
            )
        return value

    def _operand(self) -> Number:
        if self._take("("):
            value = self._sum()
            self._close()
            return value
        if self._next in CONSTANTS:
            return CONSTANTS[self._tokens.popleft()]
        if self._next in FUNCTIONS or self._next in LIST_FUNCTIONS:
            return self._call(self._tokens.popleft())
        if self._next.lstrip(".")[:1].isdecimal():
            return _literal(self._tokens.popleft())
        raise self._unexpected()

    def _call(self, name: str) -> Number:
        arguments = self._arguments() if self._next == "(" else [self._suffixed()]
        try:
            if name in LIST_FUNCTIONS:
                return bounded(LIST_FUNCTIONS[name](arguments))
            return bounded(FUNCTIONS[name](*arguments))
        except TypeError:
            raise ToolError(f"{name} does not take {len(arguments)} argument(s).") from None

    def _arguments(self) -> list[Number]:
        self._take("(")
        if self._opens_list():
            values = self._arguments()
        else:
            values = [self._sum()]
            while self._take(","):
                values.append(self._sum())
        self._close()
        return values

    def _opens_list(self) -> bool:
        """Whether the bracket that comes next holds commas of its own, as in mean([1, 2])."""
        depth = 0
        for token in self._tokens:
            depth += (token == "(") - (token == ")")
            if depth <= 0 or (depth == 1 and token == ","):
                return depth == 1
        return False

    def _close(self) -> None:
        if not self._take(")"):
            raise self._unexpected() if self._tokens else ToolError("A bracket is not closed.")

    def _unexpected(self) -> ToolError:
        if not self._tokens:
            return ToolError("The expression ends too soon: a number is missing.")
        return ToolError(
            f"Unexpected {self._next[:40]!r} in the expression. Use numbers, + - * / ^ % and "
            "functions such as sqrt, with no units or variables."
        )


def _literal(token: str) -> Number:
    if token[:2] in ("0x", "0b", "0o"):
        return bounded(int(token, 0))
    digits, _, exponent = token.partition("e")
    return bounded(Fraction(digits) * power(Fraction(10), Fraction(exponent or 0)))
