"""A table's columns, each with the type that its cells share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from core.files.tables import dates, numbers
from core.files.tables.dates import Dates, Order
from core.files.tables.numbers import Mark, Numbers

NO_VALUE = r"(?i)^(?:[-–—?.]+|n/?a|n\.a\.|null|none|nan|tb[dc]|#[A-Z/0]+[!?]?)$"

_TYPED_SHARE = 0.75  # of its cells, for a column to take their type
_SAMPLE_CELLS = 300
_HOLDS_CODES = re.compile(r"(?i)\b(?:version|release|zip|post(?:al)? ?code|(?:tele)?phone|isbn)$")
_HOLDS_DATES = re.compile(r"(?i)(?:^|[\W_])(?:date|datum|fecha)(?:$|[\W_])")
_SERIAL_DAYS = (25_569, 73_051)  # a spreadsheet's numbers for 1970 and 2100
_FULL_WIDTH = str.maketrans("０１２３４５６７８９，．－％／：￥", "0123456789,.-%/:¥")
_ZERO_IN_ACCOUNTS = r"^(?:\p{Sc} ?-+|-+ ?\p{Sc})$"


class StoredNumber(str):
    """A cell that a workbook holds as a number, and not as text."""

    __slots__ = ()


@dataclass
class Column:
    name: str
    values: pa.Array
    note: str = ""  # how it was converted
    doubt: str = ""  # what could be read in another way


@dataclass
class Cells:
    """One column as it was written, and what it can be read as."""

    name: str
    written: pa.Array  # trimmed, and null where empty
    filled: pa.Array  # also null for "n/a" and its kin
    typed: Numbers | Dates | None = None
    doubts: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, name: str, cells: Sequence[str], is_workbook: bool) -> "Cells":
        texts = pa.array(cells, pa.string())
        for space in "\u00a0\u202f\u2009":
            texts = pc.replace_substring(texts, space, " ")
        texts = pc.utf8_trim(texts, " \t\n\r\u200b\u200e\u200f")
        if pc.any(pc.starts_with(texts, '="')).as_py():  # how exports keep leading zeros
            texts = pc.replace_substring_regex(texts, '^="([^"]*)"$', r"\1")
        written = pc.if_else(pc.equal(texts, ""), None, texts)
        is_nothing = pc.match_substring_regex(written, f"{NO_VALUE}|{_ZERO_IN_ACCOUNTS}")
        filled = pc.if_else(is_nothing, None, written)
        stored = pa.array([type(one) is StoredNumber for one in cells]) if is_workbook else None
        if pc.any(pc.match_substring_regex(filled, "[０-９]")).as_py():
            narrow = (text and text.translate(_FULL_WIDTH) for text in filled.to_pylist())
            filled = pa.array(narrow, pa.string())
        return cls(name, written, filled, _typed(name, filled, stored))


def typed_columns(table: Sequence[Cells], has_semicolons: bool) -> list[Column]:
    """A column that does not show its decimal mark or date order takes that of the others."""
    marks = {mark for one in table if isinstance(one.typed, Numbers) for mark in one.typed.marks}
    orders = {order for one in table if isinstance(one.typed, Dates) for order in one.typed.orders}
    likely_mark: Mark = "," if marks == {","} or (has_semicolons and not marks) else "."
    likely_order: Order = "day" if likely_mark == "," or has_semicolons else "month"
    columns = []
    for cells in table:
        match cells.typed:
            case Numbers() as read:
                columns += _number_columns(cells, read, read.marks or marks, likely_mark)
            case Dates() as read:
                columns += _date_columns(cells, read, read.orders or orders, likely_order)
            case None:
                columns.append(Column(cells.name, _text_or_truth(cells.written)))
    return columns


def _typed(name: str, filled: pa.Array, stored: pa.Array | None) -> Numbers | Dates | None:
    present = filled.drop_null()
    if not len(present) or _HOLDS_CODES.search(name.replace("_", " ")):
        return None
    sample = present[:: len(present) // _SAMPLE_CELLS + 1]
    if (stored is not None and pc.any(stored).as_py()) or _is_most(
        numbers.read_numbers(sample), sample, 0.5
    ):
        read = numbers.read_numbers(filled, stored)
        if _is_most(read, present) and not numbers.has_codes(present):
            return read
    if _is_most(dates.read_dates(sample), sample, 0.5):
        return days if _is_most(days := dates.read_dates(filled), present) else None
    return None


def _is_most(read: Numbers | Dates, cells: pa.Array, share: float = _TYPED_SHARE) -> bool:
    return read.count >= share * len(cells)


def _number_columns(cells: Cells, read: Numbers, shown: set[Mark], likely: Mark) -> list[Column]:
    mark = next(iter(shown)) if len(shown) == 1 else likely
    values = read.read(mark)
    if len(shown) != 1 and (at := read.first_ambiguous()) is not None:
        other = read.read("," if mark == "." else ".")[at].as_py()
        cells.doubts.append(
            f"{cells.written[at]} is ambiguous: it was read as {values[at].as_py():.15g}, "
            f"and could mean {other:.15g}"
        )
    least, most = pc.min_max(values).as_py().values()
    if _HOLDS_DATES.search(cells.name) and _SERIAL_DAYS[0] < least <= most < _SERIAL_DAYS[1]:
        seconds = pc.round(pc.multiply(pc.subtract(values, _SERIAL_DAYS[0]), 86_400))
        moments = pc.cast(pc.cast(seconds, pa.int64()), pa.timestamp("s"))
        cells.doubts.append(f"numbers such as {least:g} were read as a spreadsheet's dates")
        return _with_original(cells, Column(cells.name, dates.narrowed(moments)), "dates")
    units = read.units()
    kinds = units.drop_null().unique().to_pylist()
    column, more = Column(cells.name, numbers.narrowed(values)), []
    if len(kinds) > 1:
        cells.doubts.append(f"the units are mixed ({', '.join(kinds[:8])}), and were not converted")
        more.append(Column(f"{cells.name} unit", units))
    elif kinds == ["%"]:
        column.note = "percentages, as fractions: 0.15 is 15%"
        if (without := units.null_count - values.null_count) > 0:
            cells.doubts.append(f"{without} of the percentages lack a % sign, and were not divided")
    elif kinds:
        column.note = f"in {kinds[0]}"
    return [*_with_original(cells, column, "numbers"), *more]


def _date_columns(cells: Cells, read: Dates, shown: set[Order], likely: Order) -> list[Column]:
    order = next(iter(shown)) if len(shown) == 1 else likely
    values = read.read(order)
    if len(shown) != 1 and (at := read.first_ambiguous()) is not None:
        day, other = values[at].as_py(), read.read("month" if order == "day" else "day")[at].as_py()
        cells.doubts.append(
            f"{cells.written[at]} is ambiguous: it was read {order} first, as {day.day} "
            f"{day:%B %Y}, and could mean {other.day} {other:%B %Y}"
        )
    column = Column(cells.name, dates.narrowed(values), "in UTC" * read.has_zones)
    return _with_original(cells, column, "dates")


def _with_original(cells: Cells, column: Column, kind: str) -> list[Column]:
    """Where the reading is in doubt, a query can still get at what was written."""
    strays = cells.filled.filter(pc.is_null(column.values)).drop_null()
    if len(strays):
        examples = ", ".join(f"“{text[:30]}”" for text in strays.unique()[:3].to_pylist())
        cells.doubts.append(f"cells that are not {kind} count as empty ({len(strays)}: {examples})")
    if errors := pc.sum(pc.match_substring_regex(cells.written, "^#[A-Z]")).as_py():
        cells.doubts.append(f"cells that hold a formula's error count as empty ({errors})")
    if not cells.doubts:
        return [column]
    column.doubt = f"In the column “{cells.name}”, {'; '.join(cells.doubts)}."
    return [column, Column(f"{cells.name} as written", cells.written)]


def _text_or_truth(texts: pa.Array) -> pa.Array:
    if pc.all(pc.match_substring_regex(texts, "(?i)^(?:true|false)$")).as_py():
        return pc.equal(pc.utf8_lower(texts), "true")
    return texts
