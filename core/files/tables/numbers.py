"""Numbers as people write them: grouped, with either decimal mark, a currency or a percent sign."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Mark = Literal[".", ","]

_CURRENCY = (
    r"(?:[A-Z]{0,3}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|RMB|CAD|AUD|NZD|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK"
    r"|HUF|RON|TRY|RUB|UAH|ZAR|SGD|HKD|KRW|AED|ILS|kr\.?|Fr\.|Rs\.?|Rp|TL|zł|Kč|Ft|lei|руб\.?"
    r"|грн|円|元|원)"
)
_DIGITS = r"[\d.,](?:[\d.,' ]*\d)?(?:[eE][-+]?\d{1,2})?"
_SHAPE = rf"^[-+(]? ?(?:{_CURRENCY} ?)?[-+(%]? ?{_DIGITS}(?:[.,]-)?\)? ?(?:{_CURRENCY}|%)?[-)]?$"
_BARE = r"^-?[\d.,]+$"
_WRITTEN_WITH: dict[Mark, str] = {
    ".": r"^(?:(?:\d+|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?|\.\d+)",
    ",": r"^(?:(?:\d+|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d+)?|,\d+)",
}
_EXPONENT = r"(?:[eE][-+]?\d+)?$"
# Postcodes, telephone numbers and long ids, which lose digits as numbers.
_CODE = r"^(?:0\d+|\+\d{9,}|\d{16,})$"
_MOST_DECIMALS = 6


@dataclass(frozen=True)
class Numbers:
    """A column's cells, read with each decimal mark. One that is no number is null."""

    texts: pa.Array
    by_mark: dict[Mark, pa.Array]
    is_bare: bool  # no cell has a unit

    @property
    def count(self) -> int:
        return _count(self.read("."))

    @property
    def marks(self) -> set[Mark]:
        """Those that some cell cannot be read without."""
        return {mark for mark in self.by_mark if _count(self.by_mark[_other(mark)]) < self.count}

    def read(self, mark: Mark) -> pa.Array:
        return pc.coalesce(self.by_mark[mark], self.by_mark[_other(mark)])

    def first_ambiguous(self) -> int | None:
        """The position of a cell such as 1,234."""
        at: int = pc.index(pc.not_equal(*self.by_mark.values()), True).as_py()
        return at if at >= 0 else None

    def units(self) -> pa.Array:
        """Each cell's currency or percent sign."""
        if self.is_bare:
            return pa.nulls(len(self.texts), pa.string())
        found = pc.struct_field(pc.extract_regex(self.texts, f"(?P<unit>{_CURRENCY}|%)"), [0])
        return pc.if_else(pc.is_valid(self.read(".")), found, None)


def read_numbers(texts: pa.Array, is_stored_as_number: pa.Array | None = None) -> Numbers:
    """A workbook's own numbers are written with a point, whatever its text cells have."""
    texts = pc.replace_substring(pc.replace_substring(texts, "−", "-"), "’", "'")
    if is_bare := _all(pc.match_substring_regex(texts, _BARE)):
        digits = pc.utf8_ltrim(texts, "-")
        factors = pc.if_else(pc.starts_with(texts, "-"), -1.0, 1.0)
    else:
        shaped = pc.if_else(pc.match_substring_regex(texts, _SHAPE), texts, None)
        digits = pc.replace_substring_regex(shaped, r"^(?:\D*\pL\.)?[^\d.,]*|\D+$", "")
        is_negative = pc.match_substring_regex(shaped, r"^\D*[-(]|[^.,]-$")
        factors = pc.if_else(is_negative, -1.0, 1.0)
        factors = pc.if_else(pc.match_substring(shaped, "%"), pc.divide(factors, 100), factors)
    with_point, with_comma = (pc.multiply(_values(digits, mark), factors) for mark in (".", ","))
    if is_stored_as_number is not None:
        own = pc.cast(pc.if_else(is_stored_as_number, texts, None), pa.float64())
        with_point, with_comma = pc.coalesce(own, with_point), pc.coalesce(own, with_comma)
    return Numbers(texts, {".": with_point, ",": with_comma}, is_bare)


def has_codes(texts: pa.Array) -> bool:
    return bool(pc.any(pc.match_substring_regex(texts, _CODE)).as_py())


def narrowed(values: pa.Array) -> pa.Array:
    """As integers or decimals where they are, so that sums of money are exact."""
    present = np.abs(values.drop_null().to_numpy())
    largest = present.max(initial=0)
    if largest < 2**53 and np.array_equal(present, np.rint(present)):
        return pc.cast(values, pa.int64())
    for decimals in range(1, _MOST_DECIMALS + 1):
        scaled = present * 10**decimals
        if largest * 10**decimals < 1e14 and np.allclose(scaled, np.rint(scaled), 1e-15, 0):
            return pc.cast(values, pa.decimal128(24, decimals), safe=False)
    return values


def _values(digits: pa.Array, mark: Mark) -> pa.Array:
    is_valid = pc.match_substring_regex(digits, _WRITTEN_WITH[mark] + _EXPONENT)
    plain = pc.if_else(is_valid, digits, None)
    for separator in (_other(mark), "'", " "):
        plain = pc.replace_substring(plain, separator, "")
    return pc.cast(pc.replace_substring(plain, ",", "."), pa.float64())


def _other(mark: Mark) -> Mark:
    return "," if mark == "." else "."


def _count(values: pa.Array) -> int:
    return len(values) - int(values.null_count)


def _all(flags: pa.Array) -> bool:
    return bool(pc.all(flags).as_py())
