"""CSV and TSV files as a table, so that each of its chunks can name the columns."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from core.files.passage import Outline, Passage

# Commas come last, since they also stand inside the numbers of a file that has semicolons.
_SEPARATORS = "\t;,"
_SAMPLE_ROWS = 100
_EXCEL_HINT = re.compile(r"\Asep=.?\n")


def read_table(text: str) -> list[Passage]:
    """Nothing if it is not a well-formed table, which is then better read as it was typed."""
    text = _EXCEL_HINT.sub("", text.lstrip("\n"))
    separator = max(_SEPARATORS, key=lambda one: _even_rows(text, one))
    if _even_rows(text, separator) < 2:
        return []
    outline, rows = Outline(), _rows(text, separator)
    try:
        for row in rows:
            if sum(map(bool, row)) > 1:
                outline.add_table(chain([row], rows))
            else:
                outline.add_text("".join(row))  # a title or a note above the header
    except csv.Error:
        return []
    return outline.finish()


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)


def _even_rows(text: str, separator: str) -> int:
    """How many of the first rows this separator cuts into the same number of cells."""
    try:
        widths = Counter(map(len, islice(_rows(text, separator), _SAMPLE_ROWS)))
    except csv.Error:
        return 0
    most = max((count for width, count in widths.items() if width > 1), default=0)
    return most if most >= widths[1] else 0  # a single column, with the odd comma in it
