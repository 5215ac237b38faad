"""CSV and its kin as a table, so that each of its chunks can name the columns."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from core.base.errors import CorvidError
from core.files.formats import text as plain_text
from core.files.formats.grid import (
    OPENING_CHARACTERS,
    TOO_LONG,
    WHOLE_CHARACTERS,
    add_grid,
    leading_rows,
)
from core.files.passage import MAX_TEXT_CHARACTERS, Outline
from core.files.reading import File, Reading, Sheet

# Commas come last, since they also stand inside the numbers of a file that has semicolons.
_SEPARATORS = "\t;|,"
_SAMPLE_ROWS = 100
_EXCEL_HINT = re.compile(r"\Asep=.?\n")
_DECIMAL_COMMAS = re.compile(r"[^,;\t|\n]+(?:\n-?[\d.]*(?:,\d*)?)+")  # under a header

csv.field_size_limit(MAX_TEXT_CHARACTERS)


def read(file: File) -> Reading:
    """What is not a well-formed table is better read as it was typed."""
    text = _text(file)
    if not (separator := _separator(text)):
        return plain_text.read(file)
    is_long = len(text) + 2 * text.count(separator) + 4 * text.count("\n") > WHOLE_CHARACTERS
    try:
        room = OPENING_CHARACTERS if is_long else MAX_TEXT_CHARACTERS
        rows, is_cut = leading_rows(_rows(text, separator), room)
    except csv.Error:
        return plain_text.read(file)
    outline = Outline()
    add_grid(outline, rows)
    return Reading(outline.finish(), [TOO_LONG.format(len(rows))] * is_cut)


def sheets(file: File) -> list[Sheet]:
    text = _text(file)
    is_one_column = _DECIMAL_COMMAS.fullmatch(text[:5000].rstrip())
    separator = ";" if is_one_column else _separator(text) or "\t"
    try:
        return [Sheet("", list(_rows(text, separator)), separator)]  # type: ignore[arg-type]
    except csv.Error as error:
        raise CorvidError("a quotation mark in it is never closed, or is out of place") from error


def _text(file: File) -> str:
    return _EXCEL_HINT.sub("", file.text.lstrip("\n"))


def _separator(text: str) -> str | None:
    sample = text[:1_000_000]
    separator = max(_SEPARATORS, key=lambda one: _even_rows(sample, one))
    return separator if _even_rows(sample, separator) > 1 else None


def _rows(text: str, separator: str, strict: bool = True) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)


def _even_rows(text: str, separator: str) -> int:
    """How many of the first rows this separator cuts into the same number of cells."""
    widths = Counter(map(len, islice(_rows(text, separator, strict=False), _SAMPLE_ROWS)))
    most = max((count for width, count in widths.items() if width > 1), default=0)
    return most if most >= widths[1] else 0  # a single column, with the odd comma in it
