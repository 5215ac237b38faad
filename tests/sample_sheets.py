"""Sheets for tests, and what their tables hold."""

import io

import pyarrow as pa
import xlsxwriter

from core.files import read_file

TEAMS = ("Billing", "Support", "Platform")


def tickets(count=1000):
    """Of the first 1,000, 84 of Billing's are open, and 83 of each other team's."""
    rows = (
        f"{n + 1},{TEAMS[n % 3]},{'closed' if n % 4 else 'open'},2026-03-{n % 28 + 1:02},{n % 7}.5"
        for n in range(count)
    )
    return "\n".join(["id,team,status,opened,hours", *rows]).encode()


def workbook(edit=lambda book, sheet: None, **sheets):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
            edit(book, sheet)
    return out.getvalue()


def tables_in(data, name="sheet.csv"):
    return read_file(name, data.encode() if isinstance(data, str) else data, tables=True).tables


def columns_of(table):
    """Decimals as floats, and dates as text."""

    def plain(value):
        is_decimal = type(value).__name__ == "Decimal"
        return float(value) if is_decimal else str(value) if hasattr(value, "year") else value

    found = pa.ipc.open_stream(table.data).read_all().to_pydict()
    return {name: list(map(plain, values)) for name, values in found.items()}
