"""A table's cells as text."""

from datetime import date, datetime
from decimal import Decimal

_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def as_shown(cell: object) -> str:
    match cell:
        case None:
            return ""
        case bool():
            return str(cell).upper()
        case float():
            return f"{cell:.15g}"
        case Decimal():
            return f"{cell:f}"
        case datetime():
            return cell.isoformat(" ")
        case date():
            return cell.isoformat()
    return str(cell)


def never_a_formula(text: str) -> str:
    """With an apostrophe in front, if a spreadsheet that opens a CSV file would run it."""
    would_run = text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r"))
    return f"'{text}" if would_run else text
