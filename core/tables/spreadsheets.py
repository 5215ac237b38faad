"""Rows as a CSV or XLSX file. No cell of it is a formula, whatever its text."""

import csv
import io
import math
import re
from collections.abc import Sequence
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from core.base.errors import CorvidError
from core.text.cells import as_shown, never_a_formula

Rows = Sequence[Sequence[Any]]

_EXACT_DIGITS = 15  # a spreadsheet rounds a longer number
_LONGEST_CELL = 32_767
_MEASURED_ROWS = 200
_FIRST_YEAR = 1900


def written(suffix: str, rows: Rows) -> bytes:
    """The first row is the header."""
    return _xlsx(rows) if suffix == ".xlsx" else _csv(rows, "\t" if suffix == ".tsv" else ",")


def from_text(suffix: str, text: str) -> bytes:
    """For a table that the model typed."""
    separator = max(",\t;", key=text.lstrip().partition("\n")[0].count)
    try:
        rows = list(csv.reader(io.StringIO(text.strip("\ufeff\n")), delimiter=separator))
    except csv.Error as error:
        raise CorvidError(f"The text is not CSV: {error}.") from None
    return written(suffix, [rows[0], *([*map(_typed, row)] for row in rows[1:])])


def _typed(text: str) -> Decimal | str | None:
    return Decimal(text) if re.fullmatch(r"-?(?:0|[1-9]\d*)(?:\.\d+)?", text) else text or None


def _csv(rows: Rows, separator: str) -> bytes:
    def cell(value: object) -> object:
        if isinstance(value, int | Decimal) and not isinstance(value, bool):
            return value
        if isinstance(value, float):
            return float(as_shown(value))
        return never_a_formula(as_shown(value))

    # Text is quoted, so that a spreadsheet that splits at semicolons finds no formula behind one.
    writer = csv.writer(out := io.StringIO(), delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(cell, row) for row in rows)
    return out.getvalue().encode("utf-8-sig", "replace")  # without the mark, Excel guesses


def _xlsx(rows: Rows) -> bytes:
    import xlsxwriter

    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True, "remove_timezone": True}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True, "bottom": 1})
        shapes = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss"}
        formats = {kind: book.add_format({"num_format": shape}) for kind, shape in shapes.items()}
        for number, row in enumerate(rows):
            for column, value in enumerate(row):
                if value is None:
                    continue
                if isinstance(value, bool):
                    sheet.write_boolean(number, column, value)
                elif _is_exact_number(value):
                    sheet.write_number(number, column, value)
                elif type(value) in formats and getattr(value, "year", _FIRST_YEAR) >= _FIRST_YEAR:
                    sheet.write_datetime(number, column, value, formats[type(value)])
                else:
                    sheet.write_string(number, column, _whole(value), None if number else bold)
        for column in range(len(rows[0])):
            texts = (as_shown(row[column]) for row in rows[:_MEASURED_ROWS] if column < len(row))
            sheet.set_column(column, column, min(max(map(len, texts)), 60) + 4)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(rows) - 1, len(rows[0]) - 1)
    return out.getvalue()


def _is_exact_number(value: object) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, int | Decimal) and -(10**_EXACT_DIGITS) < value < 10**_EXACT_DIGITS


def _whole(value: object) -> str:
    if len(text := as_shown(value)) > _LONGEST_CELL:
        raise CorvidError(f"An XLSX cell holds at most {_LONGEST_CELL:,} characters. Send a CSV.")
    return text
