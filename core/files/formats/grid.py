"""A sheet's cells as tables that start at their header, whatever was typed above it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import zip_longest

from core.files.passage import MAX_TEXT_CHARACTERS, Outline

# A table that is too long to search is still worth adding, to be computed on.
WHOLE_CHARACTERS = MAX_TEXT_CHARACTERS * 9 // 10
OPENING_CHARACTERS = 500_000
TOO_MANY_ROWS = "too many to search as text"
TOO_LONG = f"rows after {{:,}} ({TOO_MANY_ROWS})"

_NUMBER = re.compile(r"\W*\d[\d\W]*")
_SAMPLE_ROWS = 100
_MAX_ROWS_ABOVE = 30

Grid = list[list[str]]


def add_grid(outline: Outline, rows: Grid) -> None:
    for table in _tables(rows):
        header = header_index(table)
        for top in (header - 1, header):
            if top >= 0 and has_two_header_rows(table[top : top + 3]):
                table[top : top + 2] = [joined_header(table[top], table[top + 1])]
                header = top
                break
        for row in table[:header]:
            outline.add_text(" ".join(cell.strip() for cell in row if cell.strip()))
        width = max(map(_reach, table[header:]), default=0)
        outline.add_table((row + [""] * width)[:width] for row in table[header:])


def leading_rows(rows: Iterable[list[str]], characters: int) -> tuple[Grid, bool]:
    """As many as fit in that much text, and whether there are more."""
    kept: Grid = []
    for row in rows:
        if characters < 0:
            return kept, True
        characters -= sum(map(len, row)) + 3 * len(row) + 2
        kept.append(row)
    return kept, False


def has_two_header_rows(rows: Grid) -> bool:
    """Names of groups, with gaps between them, over a name for each column."""
    if len(rows) < 3:
        return False
    groups, names, first = rows
    between = "".join("x" if cell.strip() else " " for cell in groups).strip()
    is_fuller = _filled(names) > _filled(groups)
    return " " in between and is_fuller and not _has_number(names) and _has_number(first)


def joined_header(groups: list[str], names: list[str]) -> list[str]:
    header, group = [], ""
    for own, name in zip_longest(groups, names, fillvalue=""):
        group = own.strip() or group
        header.append(f"{group} {name}".strip() if name.strip() else own)
    return header


def _tables(rows: Grid) -> Iterator[Grid]:
    """Another table starts after an empty row, with a row of words over one that has numbers."""
    table: Grid = []
    after_gap = None  # where the rows since the last empty one start, while they are only titles
    for row, below in zip(rows, [*rows[1:], []], strict=False):
        if not _reach(row):
            after_gap = len(table)
            continue
        if after_gap is not None and _filled(row) > 1:
            if after_gap and not _has_number(row) and _has_number(below):
                yield table[:after_gap]
                table = table[after_gap:]
            after_gap = None
        table.append(row)
    yield table


def header_index(rows: Grid) -> int:
    """The first row that is as wide as those below it. Notes are narrower, or are labelled."""
    reaches = Counter(_reach(row) for row in rows[:_SAMPLE_ROWS] if _filled(row) > 1)
    if not reaches:
        return 0 if len(rows) > _MAX_ROWS_ABOVE else len(rows)
    usual = max(reaches, key=lambda reach: (reaches[reach] * reach, reach))
    for index, row in enumerate(rows[:_MAX_ROWS_ABOVE]):
        is_labelled = _filled(row) == 2 and row[0].strip().endswith(":")
        if _reach(row) >= usual and _filled(row) > 1 and not is_labelled:
            return index
    return 0 if len(rows) > _MAX_ROWS_ABOVE else len(rows)


def _reach(row: list[str]) -> int:
    """The number of the last column that is filled."""
    return next((number for number in range(len(row), 0, -1) if row[number - 1].strip()), 0)


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _has_number(row: list[str]) -> bool:
    return any(map(_NUMBER.fullmatch, row))
